// The C interface with exceptions and containers, and nothing in between that could hide a fault.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/support/platform.hpp"

namespace fieldfold::test {

struct Failure : std::runtime_error {
  Failure(fieldfold_status status, const std::string& message) : std::runtime_error(message), status(status) {}
  fieldfold_status status;
};

/// Throws a Failure unless the status is FIELDFOLD_OK.
void check(fieldfold_status status);

/// The clock of one step.
struct Tick {
  double time = 0;
  double dt = 0;
  std::uint64_t flags = 0;
  std::int64_t number = 0;
};

/// An array's values in C order, the components last.
using Values = std::vector<double>;
/// Results by `result_key`.
using Results = std::map<std::string, Values>;
std::string result_key(const std::string& average, const std::string& field, const std::string& statistic, int bin = 0);

/// A dense array in C order.
fieldfold_array array_of(const char* name, const void* data, std::int32_t type, std::int32_t memory,
                         const std::vector<std::int64_t>& extent);

struct Hooks {
  const fieldfold_ranks* ranks = nullptr;
  std::function<void(const std::string& average)> on_result;
};

/// An averager whose destructor does not close it: leaving the scope is like the solver being killed.
class Averager {
 public:
  explicit Averager(const std::string& yaml, Hooks hooks = {});
  Averager(const Averager&) = delete;
  Averager& operator=(const Averager&) = delete;
  ~Averager();

  [[nodiscard]] fieldfold_averager* handle() const { return handle_; }

  void declare_particles(const char* name, int components = 1);
  void step(const Tick& tick, const std::vector<fieldfold_array>& arrays, void* stream = nullptr);
  bool needs(const Tick& tick, const char* field);

  fieldfold_result describe(const char* average, const char* field, const char* statistic, int bin = 0);
  /// Reads a result into the memory of `into`, and from there into host memory.
  Values read(const char* average, const char* field, const char* statistic, int bin = 0, Device& into = host());
  /// Returns every result that has samples.
  Results results();
  /// Returns the diagnostics by column. Their `name` is null.
  std::map<std::string, fieldfold_diagnostic> diagnostics();
  double diagnostic(const std::string& column) { return diagnostics().at(column).value; }
  std::map<std::string, Values> selection(const char* name);
  bool converged();

  void checkpoint();
  void close();

  /// Every warning so far, a line each.
  [[nodiscard]] const std::string& warnings() const { return warnings_; }

 private:
  Hooks hooks_;
  std::string warnings_;
  fieldfold_averager* handle_ = nullptr;
};

/// Returns where the two first differ, or an empty string if they have the same keys and bits. All NaNs count as one.
std::string bit_difference(const Results& first, const Results& second);

}  // namespace fieldfold::test
