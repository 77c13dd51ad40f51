// The run that the fault tests kill and restart.
#pragma once

#include <string>

#include "tests/support/solver.hpp"

namespace fieldfold::test::doomed {

inline const Problem problem{{{24, 20}}, {{.type = FIELDFOLD_FLOAT32}}, uneven_steps(60)};

/// This run spends nearly all its time on files, so that is where the kills land.
inline const std::string yaml = R"(
output: {every: {steps: 7}}
checkpoint: {every: {steps: 4}}
diagnostics: {x: [min, mean]}
averages:
  whole: {fields: [x], statistics: [mean, variance, stderr]}
  sliding: {fields: [x], window: {length: 9, every: 4.5}}
  phased: {fields: [x], phase: {period: 3, bins: 2}, window: {length: 20}}
  line: {fields: [x], window: {length: 3.3}, region: {y: centre}}
)";

/// After every so many steps the solver asks for a checkpoint itself, and may rely on it once that call has returned.
inline constexpr int relied_on = 6;

}  // namespace fieldfold::test::doomed
