// Messages and the progress bar, on stderr.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace fieldfold::files {

/// Prints one line, and leaves no bar half drawn.
void tell(std::string_view text);
void warn(std::string_view text);

/// A progress bar, redrawn in place on a terminal. In a log it is a line for each tenth.
class Progress {
 public:
  Progress(std::string label, std::size_t total);

  void advance();

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::size_t total_;
  std::size_t done_ = 0;
  Clock::time_point began_ = Clock::now();
};

}  // namespace fieldfold::files
