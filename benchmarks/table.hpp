// Timing, and the table that the benchmark prints.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// Does step number n, counted from 0. It need not have finished when it returns.
using Stepper = std::function<void(std::int64_t n)>;

struct Timing {
  /// The steps in a round. A multiple of 32 holds the same number of folds and exchanges in every round.
  int steps = 64;
  int rounds = 5;
  int warm_up = 64;
};

/// Returns the seconds a step in the median round, by the wall clock. Each round ends with `finish`.
double time_steps(
    const Stepper& step, const Timing& timing, const std::function<void()>& finish = [] {});

/// A Markdown table that prints its rows as they come.
class Table {
 public:
  /// Makes a table of the cases whose names contain one of `filters` or, with no filters, of all cases.
  explicit Table(std::vector<std::string> filters);

  /// Begins a case, if it is wanted.
  [[nodiscard]] bool begin(const std::string& name);
  /// Adds the copy's row, which is the unit that the rest of the case is measured in.
  void add_copy(double seconds);
  void add(const std::string& who, double seconds, std::optional<double> bytes_a_cell = std::nullopt);

 private:
  std::vector<std::string> filters_;
  std::string name_;
  std::optional<double> copy_;
};

void run_grid_cases(Table& table);
void run_particle_cases(Table& table);
void run_cpu_cases(Table& table);

}  // namespace bench
