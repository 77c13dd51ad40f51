// The thread that writes files.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace fieldfold::output {

/// Runs jobs in order on a thread of its own, with floating-point traps off and signals blocked. A job that fails is
/// held for another try, and so are the later ones of its series. A forked child has no such thread, and must neither
/// use nor destroy its copy.
class Writer {
 public:
  struct Job {
    std::string series;
    std::function<void()> run;  ///< The job is run again after a failure, and must then write nothing twice.
    std::size_t bytes = 0;      ///< The memory that the job holds until it has run.
    bool supersedes = false;    ///< The job makes the series' held jobs pointless.
  };

  ~Writer() { stop(); }

  /// Waits while the queue is full. Drops the job and returns false if held ones fill it and its series fails again.
  [[nodiscard]] bool submit(Job job);
  /// Waits in the same way until finished jobs have made `has_room` true.
  [[nodiscard]] bool wait_for(const std::function<bool()>& has_room);
  /// Returns once every job has either run or is held.
  void drain();
  /// Returns why the first held job failed, or an empty string.
  [[nodiscard]] std::string failure();
  /// Tells whether a job is held that no later one would supersede.
  [[nodiscard]] bool holds_results();
  /// Queues the held jobs again.
  void retry();
  /// Drains and ends the thread. The next job starts another.
  void stop();

 private:
  /// The load of the jobs that have been admitted and have not yet succeeded.
  struct Load {
    std::size_t jobs = 0;
    std::size_t small_bytes = 0;
    std::size_t big_jobs = 0;

    [[nodiscard]] Load with(const Job& job) const;
    void remove(const Job& job);
    [[nodiscard]] bool fits() const;
  };

  [[nodiscard]] bool is_idle() const { return queued_.empty() && !is_busy_; }
  bool wait_for(std::unique_lock<std::mutex>& lock, const std::function<bool()>& has_room);
  void requeue();
  void wake();
  void serve();

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable room_;
  std::deque<Job> queued_;
  std::deque<Job> held_;
  std::map<std::string, std::string> failures_;  ///< The cause of failure for each series that has held jobs.
  Load load_;
  bool is_busy_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace fieldfold::output
