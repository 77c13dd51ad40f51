#include "output/writer.hpp"

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <iterator>
#include <optional>
#include <utility>

namespace fieldfold::output {
namespace {

// A job counts from when it is admitted until it has run. One of more than `max_small_bytes` is big. Big jobs are
// counted apart, so that a row of diagnostics never waits for a grid, and one grid can be queued while another is
// written.
constexpr std::size_t max_small_bytes = std::size_t{64} << 20;
constexpr std::size_t max_big_jobs = 2;
constexpr std::size_t max_jobs = 1024;

/// While this guard lives, its thread and those that it starts take no signal that is meant for the solver.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Returns why the job failed.
std::optional<std::string> attempt(const std::function<void()>& job) {
  try {
    job();
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return "out of memory while writing the output";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

Writer::Load Writer::Load::with(const Job& job) const {
  const bool is_big = job.bytes > max_small_bytes;
  return {jobs + 1, small_bytes + (is_big ? 0 : job.bytes), big_jobs + (is_big ? 1 : 0)};
}

void Writer::Load::remove(const Job& job) {
  const Load its = Load().with(job);
  *this = {jobs - its.jobs, small_bytes - its.small_bytes, big_jobs - its.big_jobs};
}

bool Writer::Load::fits() const {
  return jobs <= max_jobs && small_bytes <= max_small_bytes && big_jobs <= max_big_jobs;
}

bool Writer::submit(Job job) {
  std::unique_lock lock(mutex_);
  if (job.supersedes && failures_.erase(job.series) > 0) {
    for (const Job& old : held_) {
      if (old.series == job.series) load_.remove(old);
    }
    std::erase_if(held_, [&](const Job& old) { return old.series == job.series; });
  }
  // A series that has not failed gets its turn, even if held jobs fill the queue.
  const auto has_room = [&] { return load_.with(job).fits() || (is_idle() && !failures_.contains(job.series)); };
  if (!wait_for(lock, has_room)) return false;
  load_ = load_.with(job);
  queued_.push_back(std::move(job));
  wake();
  return true;
}

bool Writer::wait_for(const std::function<bool()>& has_room) {
  std::unique_lock lock(mutex_);
  return wait_for(lock, has_room);
}

bool Writer::wait_for(std::unique_lock<std::mutex>& lock, const std::function<bool()>& has_room) {
  const auto wait = [&] {
    room_.wait(lock, [&] { return has_room() || is_idle(); });
    return has_room();
  };
  if (wait()) return true;
  requeue();
  return wait();
}

void Writer::drain() {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return is_idle(); });
}

std::string Writer::failure() {
  const std::lock_guard lock(mutex_);
  return held_.empty() ? std::string() : failures_.at(held_.front().series);
}

bool Writer::holds_results() {
  const std::lock_guard lock(mutex_);
  return !std::ranges::all_of(held_, &Job::supersedes);
}

void Writer::retry() {
  const std::lock_guard lock(mutex_);
  requeue();
}

void Writer::requeue() {
  if (held_.empty()) return;
  queued_.insert(queued_.begin(), std::make_move_iterator(held_.begin()), std::make_move_iterator(held_.end()));
  held_.clear();
  failures_.clear();
  wake();
}

void Writer::wake() {
  if (!thread_.joinable()) {
    const BlockedSignals blocked;
    thread_ = std::thread([this] { serve(); });
  }
  work_.notify_one();
}

void Writer::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  work_.notify_one();
  thread_.join();
  is_stopping_ = false;
}

void Writer::serve() {
  std::fesetenv(FE_DFL_ENV);
  std::unique_lock lock(mutex_);
  while (true) {
    work_.wait(lock, [&] { return is_stopping_ || !queued_.empty(); });
    if (queued_.empty()) return;
    Job job = std::move(queued_.front());
    queued_.pop_front();
    if (!failures_.contains(job.series)) {
      is_busy_ = true;
      lock.unlock();
      std::optional<std::string> failure = attempt(job.run);
      if (!failure) job.run = nullptr;  // The job's memory is freed before the next job is admitted.
      lock.lock();
      is_busy_ = false;
      if (failure) failures_.emplace(job.series, std::move(*failure));
    }
    if (job.run) {
      held_.push_back(std::move(job));
    } else {
      load_.remove(job);
    }
    room_.notify_all();
  }
}

}  // namespace fieldfold::output
