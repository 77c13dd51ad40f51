// Carries out the start of a run: restores its checkpoint, follows a replay, and readies the output directory.
#pragma once

#include <optional>

#include "plugin/checkpoint/checkpoints.hpp"
#include "plugin/checkpoint/start.hpp"
#include "plugin/pipeline.hpp"

namespace fieldfold::plugin {

/// A restart touches no file until it knows that the checkpoint led to the solver's state. Every function that is not
/// const is collective.
class Restart {
 public:
  Restart(Context& context, Checkpoints& checkpoints) : context_(context), checkpoints_(checkpoints) {}

  /// Chooses and reads the checkpoint. Returns the time state as it is before the call, which is `fresh` unless the run
  /// resumes, or nothing if the call only sets the clock.
  std::optional<TimeState> decide(const FirstStep& first_step, const TimeState& fresh);
  /// Whether the checkpoint has the arriving step already.
  [[nodiscard]] bool has_the_step() const;
  /// Refuses what the first interval's samples cannot give. A saved average has grown into that, and goes on.
  void check_sampling(const Interval& first) const;
  /// Gives the new pipeline its state and, unless the run replays, claims the directory. `clock` has advanced by the
  /// first step.
  void carry_out(Pipeline& pipeline, const Clock& clock);

  [[nodiscard]] bool is_replaying() const { return is_replaying_; }
  /// Whether a replay has to look at the step, and may need its fields. If not, `pass_over` it.
  [[nodiscard]] bool is_decisive(const fieldfold_step& step) const;
  void pass_over(const fieldfold_step& step) { replayed_until_ = end_of(step, replayed_until_.length); }
  /// Checks a decisive step, which may end the replay or change its checkpoint. Returns whether the step is a new one.
  bool follow(const fieldfold_step& step, Pipeline& pipeline, TimeState& time);

 private:
  [[nodiscard]] const Clock& saved_clock() const { return checkpoint_->manifest.clock; }
  [[nodiscard]] bool is_checked() const { return context_.config.checkpoint.resume != input::Resume::latest; }
  [[nodiscard]] Place end_against(const Mark& mark, const fieldfold_step& step) const;
  void begin_replay();
  /// Goes on from the newest checkpoint before the replay. The gap ends at `resumption`.
  void fall_back(const std::string& reason, const Mark& resumption, Pipeline& pipeline, TimeState& time);
  void claim_directory(Pipeline& pipeline, const Clock& clock, std::optional<double> gap_end);
  [[nodiscard]] output::Rewind plan_rewind(bool has_gap) const;
  void note_gap(Pipeline& pipeline, double begin, double end) const;

  Context& context_;
  Checkpoints& checkpoints_;
  FirstStep first_step_;
  Start::Kind kind_ = Start::Kind::fresh;
  std::optional<Checkpoint> checkpoint_;

  bool is_replaying_ = false;
  Fingerprints unchecked_;  ///< The fingerprints of the steps that the replay has yet to reach.
  Mark replayed_until_;
};

}  // namespace fieldfold::plugin
