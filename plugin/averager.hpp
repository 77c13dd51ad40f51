// What a handle stands for. It decides what is allowed when, and keeps the ranks together; the pipeline does the work.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fieldfold/fieldfold.h"
#include "plugin/base/context.hpp"
#include "plugin/checkpoint/retention.hpp"
#include "plugin/pipeline.hpp"
#include "plugin/restart.hpp"

namespace fieldfold::plugin {

class Averager {
 public:
  explicit Averager(const fieldfold_options& options);
  Averager(const Averager&) = delete;
  Averager& operator=(const Averager&) = delete;

  [[nodiscard]] const input::Config& config() const { return context_.config; }
  /// The output directory, which is absolute. It is empty with `output: false`.
  [[nodiscard]] const output::Path& directory() const { return directory_; }
  /// Whether the averager uses anything that a forked child cannot: files, a GPU or other ranks.
  [[nodiscard]] bool is_tied_to_process() const;

  void set_grid(const fieldfold_grid& grid);
  void declare(const fieldfold_field& field);

  bool needs(const fieldfold_step& step, const std::string& field);
  void lend(fieldfold_array& array, void* stream);
  void step(const fieldfold_step& step);
  std::int64_t steps_in_flight() { return context_.devices.steps_in_flight(); }

  void describe(fieldfold_result& result);
  void read(const fieldfold_result& result, const fieldfold_array& into, void* stream);
  const DiagnosticsRecorder& diagnostics();
  Selector& selection(const std::string& name);
  /// The answer is false during a replay, whose checkpoint may turn out not to be this run's.
  [[nodiscard]] bool has_converged() const {
    return pipeline_ && !restart_.is_replaying() && pipeline_->has_converged(time_.clock);
  }
  [[nodiscard]] std::string explain(kernels::Type type) const;

  /// `kept_for` are the solver's own files of this step.
  void checkpoint(std::span<const output::Path> kept_for);
  void close();

 private:
  enum class Call : std::uint64_t { step, query, checkpoint, close };

  void require_sound() const;
  void require_open() const;
  void name_call(Call call, const Clock& clock);
  /// Runs collective work on the pipeline.
  template <class Work>
  void together(Call call, Work work, Devices::Stream stream = std::nullopt);

  /// Learns the inputs from a step. Without a mesh, their shapes give one. Collective.
  Inputs survey(std::shared_ptr<const Mesh> mesh, const fieldfold_step& step);
  // These two return whether the step is a new one, or else has been dealt with.
  bool begin(const fieldfold_step& step);
  bool follow_replay(const fieldfold_step& step);
  void announce() const;
  void move_boxes(const fieldfold_step& step);
  void check_repeat(const fieldfold_step& step);
  void check_loans(const fieldfold_step& step);
  void accept(const fieldfold_step& step);
  void settle();
  Average& shown_average(const fieldfold_result& request);
  /// Returns whether the state is safe, or is not to be saved.
  bool save(bool is_automatic = false, std::span<const output::Path> kept_for = {});
  void save_by_the_clock();
  /// The wall-clock time since the first step.
  [[nodiscard]] double seconds() const;
  /// Returns whether nothing is left to write.
  bool finish();

  Context context_;
  output::Path directory_;
  std::shared_ptr<Mesh> mesh_;  ///< The mesh, once the solver has described one.
  Loans loans_;
  Declarations declarations_;

  Checkpoints checkpoints_{context_};
  Restart restart_{context_, checkpoints_};
  CheckpointTimer timer_;
  std::chrono::steady_clock::time_point began_;
  TimeState time_;
  TimeState trial_;
  StepActions due_;
  std::unique_ptr<Pipeline> pipeline_;

  bool is_settled_ = true;
  bool is_in_callback_ = false;
  bool is_closed_ = false;
  bool is_finished_ = false;  ///< Closing again would write nothing.
  bool is_saved_for_good_ = false;
  std::string breakdown_;  ///< Why the state can no longer be trusted.
};

}  // namespace fieldfold::plugin
