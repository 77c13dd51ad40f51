// Failures and messages, as the solver will see them.
#pragma once

#include <fmt/format.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "fieldfold/fieldfold.h"

namespace fieldfold::plugin {

struct Error : std::runtime_error {
  Error(fieldfold_status status, const std::string& message) : std::runtime_error(message), status(status) {}
  fieldfold_status status;
};

template <class... Args>
[[noreturn]] void fail(fieldfold_status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(status, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(FIELDFOLD_ERROR_ARGUMENT, format, std::forward<Args>(args)...);
}

/// The exception being handled, with the status that its layer stands for.
Error current_error();

/// Errors that are found after their call has returned, or that must not interrupt it.
class DeferredErrors {
 public:
  void add(fieldfold_status status, const std::string& text);
  /// Throws all the errors that have gathered as one error, and forgets them.
  void raise();

 private:
  std::vector<Error> first_;
  std::int64_t more_ = 0;
};

/// The log speaks on the first rank only, since all ranks know the same.
class Log {
 public:
  Log(const fieldfold_options& options, bool speaks) : sink_(options.log), context_(options.context), speaks_(speaks) {}

  void info(const std::string& text) const { say(FIELDFOLD_LOG_INFO, text); }
  void warn(const std::string& text) const { say(FIELDFOLD_LOG_WARNING, text); }

 private:
  void say(std::int32_t level, const std::string& text) const;

  void (*sink_)(void*, std::int32_t, const char*);
  void* context_;
  bool speaks_;
};

}  // namespace fieldfold::plugin
