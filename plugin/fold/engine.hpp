// Stash now, fold later: the rings and the state for one set of boxes.
#pragma once

#include <memory>
#include <vector>

#include "plugin/base/context.hpp"
#include "plugin/fold/average.hpp"
#include "plugin/fold/ring.hpp"
#include "plugin/plan/budget.hpp"
#include "plugin/plan/plan.hpp"
#include "plugin/time/time_state.hpp"

namespace fieldfold::plugin {

class Engine {
 public:
  /// `step` is the one that `fields` were surveyed from. It allocates the state. Collective.
  Engine(Context& context, Fields fields, const fieldfold_step& step, double old_state);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::shared_ptr<const Plan> shared_plan() const { return shared_plan_; }
  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] const Views& views() const { return reader_.views(); }
  [[nodiscard]] std::span<Ring> rings() { return rings_; }
  [[nodiscard]] std::span<Average> averages() { return averages_; }

  /// A ring that there is no memory for after all gets a smaller depth, unless the YAML sets that.
  void allocate_rings();
  /// Frees the empty rings. A step would allocate them again.
  void free_rings();

  [[nodiscard]] bool needs(const StepActions& due, int field) const;
  /// Checks the arrays and makes room. Changes no result.
  void load(const fieldfold_step& step, const StepActions& due);
  /// Queues the loaded step, and returns its slot. Between this and `end_step` the averages take their events.
  int begin_step();
  void end_step();
  /// Folds all tapes, which empties the rings.
  void flush();

  /// Reduces those fields of a step and keeps nothing of it. All steps before it have been folded and gathered.
  void probe(const fieldfold_step& step, std::span<const char> fields);

  /// How many buffers the field's loans should go round.
  [[nodiscard]] int loan_count(int field) const;
  /// Whether a step that is not folded yet lies in that lent buffer.
  [[nodiscard]] bool refers_to(const std::byte* buffer) const;

  /// Takes over the state of an engine with other boxes. Collective.
  void inherit(Engine& old);

 private:
  [[nodiscard]] bool folds(const StepActions& due, int ring) const;

  Context& context_;
  std::shared_ptr<const Plan> shared_plan_;
  const Plan& plan_;
  ArrayReader reader_;
  std::vector<char> needed_;
  std::vector<char> is_always_needed_;
  std::vector<Intake> intakes_;
  Allowance allowance_;
  Budget budget_;
  std::vector<Ring> rings_;
  std::vector<Average> averages_;
  int held_ = 0;  ///< Steps in the rings.
  bool step_folds_ = false;
  bool step_flushes_ = false;
};

}  // namespace fieldfold::plugin
