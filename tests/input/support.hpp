// A parser with the engine's words, and a configuration that uses every key.
#pragma once

#include <string>
#include <string_view>

#include "input/input.hpp"

namespace fieldfold::input::test {

inline Vocabulary vocabulary() {
  Vocabulary words;
  for (const char* name :
       {"mean", "variance", "std", "rms", "min", "max", "skewness", "kurtosis", "stderr", "coverage", "covariance"}) {
    StatisticWord& word = words.statistics.emplace_back(StatisticWord{{name, "A \"statistic\"."}});
    if (word.name == "min" || word.name == "max") word.limits = {false, true, "an extreme does not fade"};
    word.needs_error_bars = word.name == "stderr";
    if (word.needs_error_bars) word.limits = error_bar_limits;
  }
  for (const char* name : {"min", "max", "argmin", "argmax", "count", "sum", "mean", "rms", "integral"}) {
    words.diagnostics.push_back({name, "A diagnostic."});
  }
  return words;
}

inline Config read(std::string_view text) { return parse(text, "run.yaml", vocabulary()); }

/// Three lines, to which a test adds the keys of the average `a`.
inline const std::string good = "averages:\n  a:\n    fields: [x]\n";

inline const std::string every_key = R"(output:
  directory: out
  every: {steps: 500}
  precision: float32
  encoding: raw
  compression: lz4
checkpoint: {every: 1.0e-6, resume: false}
memory: {limit: 8 GiB, depth: 8}
sample: {steps: 2}
fields:
  sst: {missing: -9999}
averages:
  settled: &settled
    fields: [phi, U]
    statistics: [mean, variance, stderr]
    start: 2.0e-7
    end: 9.0e-7
    converged: {relative: 0.01, absolute: 2}
  line:
    <<: *settled
    start: {steady: phi_rms}
    region: {x: [0.25, .inf], y: centre, z: -1.5}
  profile:
    fields: [U, T]
    collapse: [x, z]
    weight: rho
    weighting: samples
    covariances: [[U, T]]
    window: {decay: 3}
  rf:
    fields: ["phi"]
    start: {steps: 100}
    window: {length: 0.3, every: 0.1}
    harmonics: [13.56e6, 27.12e6]
    phase: {period: {steps: 32}, bins: 16}
diagnostics:
  phi: [min, rms]
selections:
  pions: {where: {mass: [0.125, 0.145]}, keep: [position, energy], limit: 1000000}
)";

}  // namespace fieldfold::input::test
