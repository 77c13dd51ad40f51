// The output directory, and the order in which files appear in it.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "input/config.hpp"
#include "output/dataset.hpp"
#include "output/files.hpp"
#include "output/rewind.hpp"
#include "output/writer.hpp"
#include "plugin/base/ranks.hpp"

namespace fieldfold::plugin {

class Outbox {
 public:
  using Job = output::Writer::Job;
  using Files = std::vector<output::Path>;
  enum class Progress : std::int8_t { lost, writing, written };
  /// The progress of this rank's files of one result.
  using Ticket = std::shared_ptr<std::atomic<Progress>>;

  /// The root locks the directory.
  Outbox(output::Path directory, const input::Config& config, Ranks& ranks, DeferredErrors& deferred);

  [[nodiscard]] const output::Path& directory() const { return directory_; }
  [[nodiscard]] const output::Format& format() const { return format_; }

  /// Whether the directory has been readied for this run. Until then the run touches no file.
  [[nodiscard]] bool is_claimed() const { return is_claimed_; }
  /// Readies the directory for this run, and returns where what it replaces has gone. Collective.
  output::Path claim(const output::Rewind& request);
  /// How far the series of that name has come. Whoever adds to the series advances this.
  output::SeriesEnd& end_of(const std::string& series) { return ends_[series]; }

  /// Queues a job that may write `files`. Returns false if failed jobs leave it no room, and then the job is lost.
  bool submit(Job job, const Files& files);
  /// Waits for finished jobs to free memory. If failed ones hold it, the job that wanted it counts as lost.
  bool wait_for(const std::function<bool()>& has_room);

  static Ticket new_ticket() { return std::make_shared<std::atomic<Progress>>(Progress::writing); }
  /// The root runs `index`, which names the ticket's files, once every rank has written its own. All ranks call this,
  /// after they have submitted those files in the same series.
  void index_when_written(const Ticket& ticket, Job index, Files files);

  /// Passes failed writes on as deferred errors and tries them again, and starts the indices that are due. Collective.
  void exchange();
  /// Tries all that is left to write, and returns whether that has succeeded. If not, it defers an error. Collective.
  bool drain();
  /// Whether all but the summary was written at the last drain, and nothing is lost. All ranks give the same answer.
  [[nodiscard]] bool has_all_results() const { return !holds_results_ && loss_.empty(); }
  /// Puts what this rank has written on the disk. The outbox must have been drained.
  void flush();
  void note_loss(const std::string& cause);
  /// Why a result is lost for good, or nothing. All ranks give the same answer.
  [[nodiscard]] const std::string& loss() const { return loss_; }

  /// Ends the writer's thread and gives up the directory. Failed writes stay for `reclaim`.
  void release();
  /// Takes the directory again, unless another run has used it meanwhile.
  void reclaim();
  [[nodiscard]] bool is_released() const { return is_released_; }

 private:
  struct Waiting {
    Ticket ticket;
    Job index;
    Files files;
  };

  /// Starts the indices that are due, and returns why a write has failed on some rank. Collective.
  std::string share_news();
  bool note_room(bool has_room);

  output::Path directory_;
  output::Format format_;
  bool must_flush_;
  Ranks& ranks_;
  DeferredErrors& deferred_;
  std::optional<output::DirectoryLock> lock_;
  bool is_claimed_ = false;
  std::map<std::string, output::SeriesEnd> ends_;
  bool is_released_ = false;
  output::FileVersion last_run_at_release_{};
  std::vector<Waiting> waiting_;
  std::set<output::Path> unflushed_;
  bool holds_results_ = false;
  std::string own_loss_;
  std::string loss_;
  output::Writer writer_;  ///< The writer comes last, so that its jobs end while the lock is held.
};

}  // namespace fieldfold::plugin
