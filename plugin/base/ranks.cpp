#include "plugin/base/ranks.hpp"

#include <algorithm>
#include <cstdint>

namespace fieldfold::plugin {
namespace {

constexpr std::size_t max_message = std::size_t{1} << 30;
/// A body goes in pieces of this size, so that a rank with no memory for it can still receive it.
constexpr std::size_t max_piece = std::size_t{256} << 10;

struct Header {
  std::uint64_t bytes = 0;
  std::int32_t status = FIELDFOLD_OK;  ///< With any other status, the body is the text of a failure.
  std::int32_t is_agreed = 0;          ///< The failure has come down from the root, so every rank gets it.
  std::uint64_t call = 0;
};

}  // namespace

Ranks::Ranks(const fieldfold_ranks& callbacks) : callbacks_(callbacks) {
  callbacks_.count = callbacks.count == 0 ? 1 : callbacks.count;
  if (rank() < 0 || rank() >= count()) refuse("rank {} is not one of {} ranks", rank(), count());
  if (!alone() && (callbacks.send == nullptr || callbacks.receive == nullptr))
    refuse("ranks need `send` and `receive`");
  if (!alone()) piece_.resize(max_piece);
}

void Ranks::note_failure() {
  if (!failure_.empty()) return;
  const Error error = current_error();
  failure_ = fmt::format("rank {}: {}", rank(), error.what());
  cause_ = error.status;
}

std::string Ranks::first_of(std::string mine) {
  return all_reduce(std::move(mine), [](std::string& into, const std::string& later) {
    if (into.empty()) into = later;
  });
}

void Ranks::agree() {
  if (alone()) return;
  const auto nothing = [](const std::string&, const std::string&) { return std::string(); };
  exchange({}, nothing, false);
}

// Whatever fails here, the walk is completed, since other ranks wait for each of its messages.
std::string Ranks::exchange(std::string payload, const MergeBytes& merge, bool share) {
  int reach = 1;
  for (; reach < count() && (rank() & reach) == 0; reach *= 2) {
    if (rank() + reach >= count()) continue;
    const std::string later = receive_message(rank() + reach);
    try {
      if (failure_.empty()) payload = merge(payload, later);
    } catch (...) {
      note_failure();
    }
  }
  if (is_root()) {
    stopped_ = !failure_.empty();
  } else {
    send_message(rank() - reach, payload);
    failure_.clear();  // The root's word counts, so that all ranks name the same failure.
    payload = receive_message(rank() - reach);
  }
  const std::string none;
  for (reach /= 2; reach > 0; reach /= 2) {
    if (rank() + reach < count()) send_message(rank() + reach, share ? payload : none);
  }
  // The root knows nothing of a failure on the way down. It is kept for the next collective, like any other.
  if (!failure_.empty()) throw Error(FIELDFOLD_ERROR_RANK, failure_);
  return payload;
}

void Ranks::send_message(int to, const std::string& payload) {
  const std::string& body = failure_.empty() ? payload : failure_;
  const Header header{body.size(), failure_.empty() ? FIELDFOLD_OK : cause_, stopped_ ? 1 : 0, call_};
  send(to, &header, sizeof header);
  for (std::size_t done = 0; done < body.size(); done += max_piece) {
    send(to, &body[done], std::min(body.size() - done, max_piece));
  }
}

std::string Ranks::receive_message(int from) {
  Header header;
  receive(from, &header, sizeof header);
  std::string body;
  try {
    body.resize(header.bytes);
  } catch (...) {
    note_failure();
  }
  for (std::size_t done = 0; done < header.bytes; done += max_piece) {
    receive(from, body.empty() ? piece_.data() : &body[done], std::min<std::size_t>(header.bytes - done, max_piece));
  }
  stopped_ = header.is_agreed != 0;
  if (header.status != FIELDFOLD_OK && failure_.empty()) {
    failure_ = std::exchange(body, {});
    cause_ = header.status;
  }
  if (header.call != call_ && failure_.empty()) {
    failure_ = fmt::format("ranks {} and {} are out of step: all ranks make the same calls, with the same times",
                           rank(), from);
  }
  return body;
}

void Ranks::send(int to, const void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += max_message) {
    if (callbacks_.send(callbacks_.context, to, static_cast<const char*>(data) + done,
                        std::min(bytes - done, max_message)) != 0) {
      stopped_ = true;
      failure_ = fmt::format("rank {} could not send to rank {}", rank(), to);
      throw Error(FIELDFOLD_ERROR_RANK, failure_);
    }
  }
}

void Ranks::receive(int from, void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += max_message) {
    if (callbacks_.receive(callbacks_.context, from, static_cast<char*>(data) + done,
                           std::min(bytes - done, max_message)) != 0) {
      stopped_ = true;
      failure_ = fmt::format("rank {} could not receive from rank {}", rank(), from);
      throw Error(FIELDFOLD_ERROR_RANK, failure_);
    }
  }
}

}  // namespace fieldfold::plugin
