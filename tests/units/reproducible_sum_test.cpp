#include "plugin/base/reproducible_sum.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>
#include <vector>

namespace fieldfold::plugin {
namespace {

double sum_of(const std::vector<double>& terms) {
  ReproducibleSum sum;
  for (const double term : terms) sum.add(term);
  return sum.value();
}

TEST(ReproducibleSum, HasTheSameBitsInAnyOrderAndGrouping) {
  std::mt19937_64 random(2);
  std::normal_distribution<double> normal;
  for (const int orders : {1, 60, 200, 1900}) {
    std::vector<double> terms(500);
    for (double& term : terms) term = std::ldexp(normal(random), static_cast<int>(random() % orders) - orders / 2);
    const double expected = sum_of(terms);
    for (int trial = 0; trial < 20; ++trial) {
      std::ranges::shuffle(terms, random);
      std::vector<ReproducibleSum> groups(1 + trial);
      for (const double term : terms) groups[random() % groups.size()].add(term);
      ReproducibleSum all;
      for (const ReproducibleSum& group : groups) all.add(group);
      EXPECT_EQ(all.value(), expected) << orders;
    }
  }
}

TEST(ReproducibleSum, MatchesTheExactSumOfScaledIntegers) {
  std::mt19937_64 random(4);
  for (const int scale : {-1074, -300, -20, 0, 37, 900}) {
    std::vector<double> terms;
    __int128_t exact = 0;
    for (int i = 0; i < 2000; ++i) {
      const std::int64_t whole = static_cast<std::int64_t>(random()) >> 11;
      terms.push_back(std::ldexp(static_cast<double>(whole), scale));
      exact += whole;
    }
    EXPECT_DOUBLE_EQ(sum_of(terms), std::ldexp(static_cast<double>(exact), scale)) << scale;
  }
}

TEST(ReproducibleSum, KeepsWhatAPlainSumCancels) {
  EXPECT_EQ(sum_of({1e18, 1, -1e18}), 1);
  EXPECT_EQ(sum_of({}), 0);
}

TEST(ReproducibleSum, PassesOnWhatIsNotFinite) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(sum_of({1, -infinity}), -infinity);
  EXPECT_TRUE(std::isnan(sum_of({infinity, 1, -infinity})));
}

}  // namespace
}  // namespace fieldfold::plugin
