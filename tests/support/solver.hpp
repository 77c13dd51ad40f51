// Plays a Problem to an averager, from arrays laid out as some solver might have them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/averager.hpp"
#include "tests/support/problem.hpp"

namespace fieldfold::test {

/// The cells from `lo` up to, but without, `hi`. It holds the nodes on all its faces.
struct Box {
  Index lo{};
  Index hi{1, 1, 1};
};

/// Cuts each axis into about that many unequal parts.
std::vector<Box> split(const Grid& grid, const Index& parts);

enum class Order {
  c,
  fortran,
  gapped,    ///< The values are every third element of a larger array.
  reversed,  ///< All strides are negative.
};

struct Storage {
  Order order = Order::c;
  int ghosts = 0;
  std::optional<std::vector<Box>> boxes;            ///< The boxes; by default there is one array.
  std::optional<std::vector<std::int64_t>> listed;  ///< The cells it holds of a flat list; by default all, in order.
  bool with_ids = false;
  bool lent = false;  ///< Whether the solver computes into memory that the averager lends.
};

/// A solver that poisons its ghosts and gaps, and after each step its arrays too.
class Solver : public Averager {
 public:
  Solver(Problem problem, const std::string& yaml, Device& device, Storage storage = {}, Hooks hooks = {});

  /// Takes those steps of the problem, both included.
  Solver& advance(int first, int last);
  Solver& run() { return advance(1, problem_.steps()); }
  /// The arrays of that step, for a test that passes them by itself.
  std::vector<fieldfold_array> compute(int step);
  /// Uses these boxes from the next step on.
  void move_to(std::vector<Box> boxes);

 private:
  struct Allocation {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes = 0;
  };

  void describe_problem();
  fieldfold_array compute(const Field& field, const Box& box, int step, Allocation& allocation);

  Problem problem_;
  Device& device_;
  Storage storage_;
  std::vector<Allocation> allocations_;
  bool moved_ = false;
};

}  // namespace fieldfold::test
