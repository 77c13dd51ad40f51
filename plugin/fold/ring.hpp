// The ring of one region of a field, and the reductions of the steps that pass through it.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "kernels/backend.hpp"
#include "plugin/fold/input_boxes.hpp"
#include "plugin/plan/budget.hpp"
#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

/// Whether a fold could read the ring straight from these arrays.
bool can_fold_in_place(const Plan& plan, int ring, std::span<const View> views);

class Ring {
 public:
  /// What a step wants of the ring.
  struct Use {
    bool is_read = false;
    bool is_folded = false;
    bool stays = false;  ///< The array outlives its fold: it is lent, or the fold is in this step.
    int slot = 0;
  };

  /// What a step has done with the ring.
  struct Visit {
    bool is_read = false;
    std::int64_t capacity = 0;  ///< The length of a particle field's array.
  };

  Ring(const Plan& plan, int index, kernels::Backend& backend, int depth);

  /// Allocates or frees slots of an empty ring. A step allocates any other that it needs.
  void resize(int slots);

  /// Does all that can be refused or run out of memory, and changes no result.
  void load(std::span<const View> views, const Use& use);
  /// Queues the loaded step.
  void stash();

  [[nodiscard]] const std::byte* plane(int slot, int component) const {
    return held_[slot].data + component * held_[slot].component_stride;
  }
  [[nodiscard]] bool refers_to(const std::byte* array, int slots) const;

  /// Lets a fold of the ring alone reduce the slot's step too, if that is still to do.
  void offer_reduction(int slot, kernels::Fold& fold, kernels::Sample& sample);
  /// Queues the reductions that no fold has taken.
  void reduce_rest();

  /// Completes the reductions of the steps since the last call. The previous call's totals are then lost.
  void gather();
  [[nodiscard]] const kernels::Totals& totals(int step, int component) const;
  [[nodiscard]] const Visit& visit(int step) const { return gathered_visits_[step]; }

 private:
  /// Where the step of one slot lies: in the slot itself, or in an array that stays.
  struct Held {
    const std::byte* data = nullptr;
    std::int64_t component_stride = 0;
    std::optional<kernels::Stash> reduction;
  };

  void allocate_slot(int slot);
  void reserve_tiles(std::int64_t tiles);

  const Plan& plan_;
  int index_;
  const Field& field_;
  kernels::Backend& backend_;
  InputBoxes boxes_;
  kernels::WorkList work_;
  std::vector<View> views_;  ///< The arrays that `work_` is for.
  bool is_dense_ = false;
  Use use_;

  std::vector<kernels::Buffer> slots_;
  std::vector<Held> held_;

  kernels::Buffer tiles_;
  std::int64_t tile_capacity_ = 0;
  std::vector<kernels::Buffer> outgrown_;  ///< Tiles that the next gather still reads.
  kernels::Buffer totals_;
  kernels::Gather gather_;
  std::array<Visit, kernels::max_gather> visits_{};
  std::array<Visit, kernels::max_gather> gathered_visits_{};
};

}  // namespace fieldfold::plugin
