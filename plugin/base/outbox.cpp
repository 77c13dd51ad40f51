#include "plugin/base/outbox.hpp"

#include <algorithm>

#include "output/last_run.hpp"

namespace fieldfold::plugin {
namespace {

struct News {
  std::string failure;
  std::string loss;
  bool holds_results = false;
  std::vector<Outbox::Progress> progress;

  void members(auto&& visit) {
    visit("failure", failure);
    visit("loss", loss);
    visit("holds_results", holds_results);
    visit("progress", progress);
  }
};

}  // namespace

Outbox::Outbox(output::Path directory, const input::Config& config, Ranks& ranks, DeferredErrors& deferred)
    : directory_(std::move(directory)),
      format_{config.output.single_precision, config.output.raw,
              static_cast<output::Format::Compression>(config.output.compression)},
      must_flush_(config.checkpoint.enabled),
      ranks_(ranks),
      deferred_(deferred) {
  if (ranks.is_root()) lock_.emplace(directory_);
}

output::Path Outbox::claim(const output::Rewind& request) {
  output::Rewound rewound;
  if (ranks_.is_root()) rewound = output::rewind(directory_, request);
  const std::vector<output::SeriesEnd> ends = ranks_.broadcast(rewound.ends);
  for (std::size_t i = 0; i < ends.size(); ++i) ends_[request.series[i].name] = ends[i];
  is_claimed_ = true;
  return rewound.previous;
}

bool Outbox::submit(Job job, const Files& files) {
  if (must_flush_) unflushed_.insert(files.begin(), files.end());
  return note_room(writer_.submit(std::move(job)));
}

bool Outbox::wait_for(const std::function<bool()>& has_room) { return note_room(writer_.wait_for(has_room)); }

bool Outbox::note_room(bool has_room) {
  if (!has_room) note_loss(writer_.failure() + ", and no more results can wait");
  return has_room;
}

void Outbox::note_loss(const std::string& cause) {
  if (own_loss_.empty())
    own_loss_ = cause + ". So a result is lost, until a restart from the last checkpoint writes it";
}

void Outbox::index_when_written(const Ticket& ticket, Job index, Files files) {
  if (ranks_.alone()) {
    if (*ticket != Progress::lost) submit(std::move(index), files);
    return;
  }
  if (*ticket != Progress::lost && !submit({index.series, [ticket] { *ticket = Progress::written; }}, {})) {
    *ticket = Progress::lost;
  }
  waiting_.push_back({ticket, std::move(index), std::move(files)});
}

std::string Outbox::share_news() {
  News news{writer_.failure(), own_loss_, writer_.holds_results()};
  // A series' tickets are written in order. They are read from the last on, so none seems to overtake another.
  news.progress.resize(waiting_.size());
  for (std::size_t i = waiting_.size(); i-- > 0;) news.progress[i] = *waiting_[i].ticket;
  news = ranks_.all_reduce(std::move(news), [](News& into, const News& later) {
    if (into.failure.empty()) into.failure = later.failure;
    if (into.loss.empty()) into.loss = later.loss;
    into.holds_results |= later.holds_results;
    std::ranges::transform(into.progress, later.progress, into.progress.begin(), std::ranges::min);
  });
  holds_results_ = news.holds_results;
  if (loss_.empty() && !news.loss.empty()) deferred_.add(FIELDFOLD_ERROR_FILE, loss_ = news.loss);

  std::vector<Waiting> all = std::exchange(waiting_, {});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (news.progress[i] == Progress::writing) waiting_.push_back(std::move(all[i]));
    if (news.progress[i] == Progress::written && ranks_.is_root()) submit(std::move(all[i].index), all[i].files);
  }
  return news.failure;
}

void Outbox::exchange() {
  const std::string failure = share_news();
  if (failure.empty()) return;
  deferred_.add(FIELDFOLD_ERROR_FILE, failure);
  writer_.retry();
}

bool Outbox::drain() {
  writer_.drain();
  writer_.retry();
  writer_.drain();
  if (!waiting_.empty()) {
    share_news();
    writer_.drain();
  }
  const std::string failure = share_news();
  if (!failure.empty()) deferred_.add(FIELDFOLD_ERROR_FILE, failure);
  return failure.empty();
}

void Outbox::flush() {
  std::set<output::Path> folders;
  for (const output::Path& file : unflushed_) {
    if (!std::filesystem::exists(file)) continue;
    output::sync(file);
    folders.insert(file.parent_path());
  }
  for (const output::Path& folder : folders) output::sync(folder);
  unflushed_.clear();
}

void Outbox::release() {
  if (std::exchange(is_released_, true)) return;
  writer_.stop();
  last_run_at_release_ = output::version_of(directory_ / output::last_run_file);
  lock_.reset();
}

void Outbox::reclaim() {
  if (ranks_.is_root()) {
    lock_.emplace(directory_);
    // Every run writes that file before it writes anything else.
    if (output::version_of(directory_ / output::last_run_file) != last_run_at_release_) {
      lock_.reset();
      fail(FIELDFOLD_ERROR_FILE, "another run has used {} since this one failed to close", directory_.string());
    }
  }
  is_released_ = false;
}

}  // namespace fieldfold::plugin
