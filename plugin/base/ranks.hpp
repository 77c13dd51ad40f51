// Collective operations over the solver's two callbacks.
#pragma once

#include <functional>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "plugin/base/error.hpp"
#include "plugin/base/wire.hpp"

namespace fieldfold::plugin {

/// Every collective is the same walk up and down a binomial tree, and carries the first failure of any rank. So a rank
/// that has failed can answer whichever one the others call next, and they all throw there.
class Ranks {
 public:
  explicit Ranks(const fieldfold_ranks& callbacks);

  [[nodiscard]] int rank() const { return callbacks_.rank; }
  [[nodiscard]] int count() const { return callbacks_.count; }
  [[nodiscard]] bool is_root() const { return rank() == 0; }
  [[nodiscard]] bool alone() const { return count() == 1; }
  /// Whether a failure has been thrown on all ranks. No collective may follow.
  [[nodiscard]] bool stopped() const { return stopped_; }
  [[nodiscard]] const std::string& failure() const { return failure_; }
  /// The status that the failure had on the rank that failed.
  [[nodiscard]] fieldfold_status cause() const { return cause_; }

  /// Names the call that the next collectives belong to. Ranks that meet in different calls fail instead of mixing
  /// them.
  void set_call(std::uint64_t call) { call_ = call; }

  /// `merge(into, later)` sees the ranks in their order.
  template <class T, class Merge>
  T all_reduce(T mine, Merge merge) {
    return combine(std::move(mine), merge, true);
  }

  /// The result is the root's; the others get an empty value.
  template <class T, class Merge>
  T reduce(T mine, Merge merge) {
    return combine(std::move(mine), merge, false);
  }

  template <class T>
  T broadcast(T value) {
    return all_reduce(is_root() ? std::move(value) : T{}, [](T&, const T&) {});
  }

  template <class T>
  std::vector<T> all_gather(std::vector<T> mine) {
    return all_reduce(std::move(mine), append<T>);
  }

  template <class T>
  std::vector<T> gather(std::vector<T> mine) {
    return reduce(std::move(mine), append<T>);
  }

  /// The lowest rank's text that is not empty.
  std::string first_of(std::string mine);

  /// Throws everywhere if any rank has failed.
  void agree();

  /// Runs work that the other ranks do not wait for. With other ranks a failure is kept for the next collective, and
  /// no more work runs here.
  template <class Work>
  void attempt(Work work) {
    if (alone()) return work();
    if (!failure_.empty()) return;
    try {
      work();
    } catch (...) {
      if (stopped_) throw;
      note_failure();
    }
  }

  /// Runs work that may hold collectives. If it fails on one rank, it throws on all.
  template <class Work>
  void together(Work work) {
    attempt(work);
    agree();
  }

  void send(int to, const void* data, std::size_t bytes);
  void receive(int from, void* data, std::size_t bytes);

 private:
  using MergeBytes = std::function<std::string(const std::string&, const std::string&)>;

  template <class T>
  static void append(std::vector<T>& into, std::vector<T>& later) {
    into.insert(into.end(), std::make_move_iterator(later.begin()), std::make_move_iterator(later.end()));
  }

  template <class T, class Merge>
  T combine(T mine, Merge merge, bool share) {
    if (alone()) return mine;
    const auto merge_bytes = [&](const std::string& first, const std::string& second) {
      T into = wire::unpack<T>(first);
      T later = wire::unpack<T>(second);
      merge(into, later);
      return wire::pack(std::move(into));
    };
    const std::string all = exchange(wire::pack(std::move(mine)), merge_bytes, share);
    return share || is_root() ? wire::unpack<T>(all) : T{};
  }

  /// Keeps the exception being handled, unless there is an earlier failure.
  void note_failure();
  std::string exchange(std::string payload, const MergeBytes& merge, bool share);
  void send_message(int to, const std::string& payload);
  std::string receive_message(int from);

  fieldfold_ranks callbacks_;
  std::vector<char> piece_;  ///< Room for the pieces of a message that there is no memory for.
  std::string failure_;
  fieldfold_status cause_ = FIELDFOLD_ERROR_RANK;
  std::uint64_t call_ = 0;
  bool stopped_ = false;
};

}  // namespace fieldfold::plugin
