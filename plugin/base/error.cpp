#include "plugin/base/error.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <new>

#include "input/config.hpp"
#include "kernels/backend.hpp"
#include "output/files.hpp"

namespace fieldfold::plugin {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const input::Error& error) {
    return {FIELDFOLD_ERROR_CONFIG, error.what()};
  } catch (const output::Error& error) {
    return {FIELDFOLD_ERROR_FILE, error.what()};
  } catch (const std::filesystem::filesystem_error& error) {
    return {FIELDFOLD_ERROR_FILE, error.what()};
  } catch (const kernels::OutOfMemory& error) {
    return {FIELDFOLD_ERROR_MEMORY, error.what()};
  } catch (const std::bad_alloc&) {
    return {FIELDFOLD_ERROR_MEMORY, "out of host memory"};
  } catch (const kernels::DeviceError& error) {
    return {FIELDFOLD_ERROR_DEVICE, error.what()};
  } catch (const std::invalid_argument& error) {
    return {FIELDFOLD_ERROR_ARGUMENT, error.what()};
  } catch (const std::exception& error) {
    return {FIELDFOLD_ERROR_INTERNAL, error.what()};
  } catch (...) {
    return {FIELDFOLD_ERROR_INTERNAL, "a callback threw an exception"};
  }
}

void DeferredErrors::add(fieldfold_status status, const std::string& text) {
  // A blow-up brings an error at every step; the first of each kind tells the story.
  if (std::ranges::count(first_, status, &Error::status) == 0) {
    first_.emplace_back(status, text);
  } else {
    ++more_;
  }
}

void DeferredErrors::raise() {
  if (first_.empty()) return;
  const std::vector<Error> errors = std::exchange(first_, {});
  std::string text = errors[0].what();
  for (std::size_t i = 1; i < errors.size(); ++i) text += fmt::format("; also, {}", errors[i].what());
  if (const std::int64_t more = std::exchange(more_, 0); more > 0) text += fmt::format(" (and {} more like it)", more);
  throw Error(errors[0].status, text);
}

void Log::say(std::int32_t level, const std::string& text) const {
  if (!speaks_) return;
  if (sink_ != nullptr) {
    sink_(context_, level, text.c_str());
  } else {
    std::fprintf(stderr, "fieldfold: %s%s\n", level == FIELDFOLD_LOG_WARNING ? "warning: " : "", text.c_str());
  }
}

}  // namespace fieldfold::plugin
