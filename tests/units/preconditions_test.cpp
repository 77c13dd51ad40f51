#include <gtest/gtest.h>

#include "kernels/backend.hpp"
#include "kernels/math/rules.hpp"

namespace fieldfold::kernels {
namespace {

TEST(PreconditionsDeathTest, StopAJobThatBreaksThem) {
#ifdef NDEBUG
  GTEST_SKIP() << "This build has no assertions.";
#endif
  const auto backend = make_cpu_backend();
  const Buffer memory = backend->allocate(state_bytes(rule_of<Variance>, Type::float64, 4), Placement::state, "a test");
  const State state = lay_out_state(rule_of<Variance>, Type::float64, 4, memory.get());
  Fold fold{.state = state, .count = 1, .tape = {Sample{.inputs = {state.weights}, .weight = 1}}};
  check_preconditions(fold);

  fold.tape[0].inputs[0] = state.weights + 1;
  EXPECT_DEATH(backend->run(fold), "is_plane");
  EXPECT_DEATH(backend->run(Merge{state, 1, view_as(rule_of<Mean>, state), 1}), "rule");
}

}  // namespace
}  // namespace fieldfold::kernels
