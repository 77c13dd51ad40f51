// Some or all of the ranks that mpirun started.
#pragma once

#include <fieldfold/mpi.h>

#include <vector>

#include "tests/support/solver.hpp"

namespace fieldfold::test {

int world_size();
int world_rank();

/// The first ranks of the world, which all its ranks must make and destroy together. It serves one averager at a time.
class Team {
 public:
  explicit Team(int count = world_size());
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  /// Waits for the world, so that all see the team's files afterwards.
  ~Team();

  [[nodiscard]] bool has_me() const { return world_rank() < count_; }
  [[nodiscard]] Hooks hooks() const { return {&mpi_.ranks}; }
  /// Returns the hooks for a run that checkpoints, but writes no averages.
  [[nodiscard]] Hooks unwritten() const {
    return {&mpi_.ranks, [](const std::string&) {}};
  }

  /// Returns this rank's boxes. Boxes go in turn to the `holders` ranks from `first` on, by default to all ranks.
  [[nodiscard]] std::vector<Box> deal(const std::vector<Box>& boxes, int first = 0, int holders = 0) const;
  /// Fills each rank's NaNs from the others. Throws if two hold different values for one cell.
  [[nodiscard]] Results assemble(Results results) const;

 private:
  int count_;
  fieldfold_mpi mpi_{};
};

}  // namespace fieldfold::test
