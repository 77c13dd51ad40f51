#include <clocale>
#include <cmath>
#include <locale>
#include <stdexcept>
#include <vector>

#include "support.hpp"

namespace {

using namespace fieldfold;
using Values = std::vector<double>;

const std::string mean_of_u = "averages: {a: {fields: [u]}}\n";
const ResultName mean{"a", "u", "mean"};

TEST(Wrapper, AveragesOverUnevenSteps) {
  Averager averager(quiet("averages: {a: {fields: [u], statistics: [mean, variance]}}\ndiagnostics: {u: [max, sum]}"));
  const std::int32_t first[] = {0, 4}, second[] = {4, 8};
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_NO_RESULT, "", [&] { averager.result(mean); }));
  averager.step(1, 1, field("u", first, {2}));
  averager.step(Step(4).number(7), field("u", second, {2}));
  EXPECT_EQ(averager.result(mean), (Values{3, 7}));
  EXPECT_EQ(averager.result({"a", "u", "variance"}), (Values{3, 3}));
  EXPECT_EQ(averager.describe(mean).end, 4);
  EXPECT_EQ(averager.diagnostics().at("u_max").value, 8);
  EXPECT_EQ(averager.diagnostics().at("u_sum").integer, 12);
  EXPECT_EQ(averager.diagnostics().at("u_sum").total, 16);
  EXPECT_EQ(averager.steps_in_flight(), 0);
  EXPECT_FALSE(averager.converged());
}

TEST(Wrapper, TakesBoxesWithGhostsAndComponents) {
  Averager averager(quiet(mean_of_u));
  averager.grid(Grid({3}).origin({1}).spacing({0.5}).periodic({true}));
  averager.declare(Declaration("u").components(2).ghosts({1}));
  const float left[] = {-1, -1, 1, 2, -1, -1};
  const float right[] = {-1, 3, 5, -1, -1, 4, 6, -1};
  averager.step(Step(1, 1), {field("u", right, {4, 2}).fortran_order().at({1}), field("u", left, {3, 2}).at({0})});
  EXPECT_EQ(averager.result(mean), (Values{1, 2, 3, 4, 5, 6}));

  float last[2] = {};
  averager.read(mean, Array("u", last, {1, 2}).at({2}));
  EXPECT_EQ(last[1], 6);
}

TEST(Wrapper, TakesSizesOfAnyIntegerType) {
  const Values u{0, 1, 2, 0};
  const unsigned char one = 1;
  Averager averager(quiet(mean_of_u));
  averager.grid(Grid({u.size() - 2, one}));
  averager.declare(Declaration("u").ghosts({u.size() / 4, 0}));
  averager.step(1, 1, field("u", u.data(), {u.size(), one}));
  EXPECT_EQ(averager.result(mean), (Values{1, 2}));
}

TEST(Wrapper, DescribesStretchedGridsAndLists) {
  const double edges[] = {0, 1, 4}, volumes[] = {1, 3}, u[] = {10, 100};
  for (const Grid& grid : {Grid({2}).edges({edges}).axes("z"), Grid::list(2, volumes)}) {
    Averager averager(quiet("diagnostics: {u: [integral]}"));
    averager.grid(grid);
    averager.step(1, 1, field("u", u + 1, {2}).byte_strides({-8}));
    EXPECT_EQ(averager.diagnostics().at("u_integral").value, 130);
  }
}

TEST(Wrapper, LendsMemory) {
  Averager averager(quiet(mean_of_u));
  for (int step = 1; step <= 20; ++step) {
    const Array lent = averager.lend(field<float>("u", nullptr, {2}));
    EXPECT_TRUE(fails(FIELDFOLD_ERROR_ARGUMENT, "type", [&] { lent.data<double>(); }));
    lent.data<float>()[0] = 1;
    lent.data<float>()[1] = step;
    averager.step(step, 1, lent);
  }
  EXPECT_NEAR(averager.result(mean)[1], 10.5, 1e-13);
}

TEST(Wrapper, SaysWhatTheYamlAsksFor) {
  Averager averager(quiet("averages: {late: {fields: [u], start: 10, phase: {period: 1, bins: 3}}}"));
  EXPECT_EQ(averager.fields(), std::vector<std::string>{"u"});
  const double u[] = {1};
  EXPECT_TRUE(averager.needs(Step(1, 1), "u")) << "the first step shows every field's shape";
  averager.step(1, 1, field("u", u, {1}));
  EXPECT_FALSE(averager.needs(Step(2, 1), "u"));
  EXPECT_TRUE(averager.needs(Step(11, 1), "u"));
  const auto& results = averager.results();
  EXPECT_NE(averager.explain<float>().find("late"), std::string::npos);
  ASSERT_EQ(results.size(), 3U);
  EXPECT_STREQ(results[2].average, "late");
  EXPECT_EQ(results[2].bin, 2);
  EXPECT_EQ(averager.output().directory, nullptr);
}

TEST(Wrapper, ErrorsCarryStatusAndCause) {
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_CONFIG, "averags", [] { const Averager wrong(quiet("averags: {}")); }));
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_CONFIG, "absent.yaml", [] { const Averager wrong("absent.yaml"); }));
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_ARGUMENT, "the most is 3", [] { const Grid wrong({1, 2, 3, 4}); }));
  const double u[] = {NAN};
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_ARGUMENT, "stride", [&] { field("u", u, {1, 1}).byte_strides({8}); }));
  Averager averager(quiet(mean_of_u));
  EXPECT_TRUE(fails(FIELDFOLD_ERROR_DATA, "NaN", [&] {
    averager.step(1, 1, field("u", u, {1}));
    averager.close();
  }));
}

TEST(Wrapper, TheDestructorClosesUnlessAnExceptionIsPassing) {
  const double u[] = {1};
  for (const bool throwing : {false, true}) {
    const Options options = writing(mean_of_u);
    try {
      Averager first(options);
      first.step(1, 1, field("u", u, {1}));
      const Averager second = std::move(first);
      if (throwing) throw std::runtime_error("the solver diverged");
    } catch (const std::runtime_error&) {
      EXPECT_TRUE(throwing);
    }
    EXPECT_EQ(std::filesystem::exists(options.base_directory + "/a.csv"), !throwing);
  }
}

TEST(Wrapper, ACheckpointResumes) {
  const Options options = writing(mean_of_u);
  const double u[] = {1, 3};
  for (int step = 1; step <= 2; ++step) {
    Averager averager(options);
    averager.step(step, 1, field("u", u + step - 1, {1}));
    averager.checkpoint();
    EXPECT_EQ(averager.result(mean)[0], step);
  }
}

TEST(Wrapper, ACallbackMayReadResultsAndThrow) {
  Options options = writing("averages: {a: {fields: [u], window: {length: 1}}}");
  Averager* self = nullptr;
  Values seen;
  options.on_result = [&](const char* average) {
    seen.push_back(self->result({average, "u", "mean"})[0]);
    if (seen.size() == 1) throw std::domain_error("the solver's own");
  };
  Averager averager(options);
  self = &averager;
  const double u[] = {5, 6};
  EXPECT_THROW(averager.step(1, 1, field("u", u, {1})), std::domain_error);
  averager.step(2, 1, field("u", u + 1, {1}));
  EXPECT_EQ(seen, (Values{5, 6}));
}

/// Every file that a run writes, but for the checkpoint.
std::map<std::string, std::string> files_of_a_run() {
  const Options options = writing(
      "checkpoint: false\n"
      "averages: {line: {fields: [u], start: 0.25, region: {y: centre}}, all: {fields: [u]}}\n"
      "diagnostics: {u: [mean, count]}\n");
  const Values u(1200 * 2, 1234.5);
  Averager averager(options);
  averager.grid(Grid({1200, 2}).spacing({0.125, 0.5}));
  averager.step(Step(0.5, 0.5).number(1000), field("u", u.data(), {1200, 2}));
  EXPECT_EQ(averager.describe({"line", "u", "mean"}).begin, 0.25);
  averager.close();
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(options.base_directory)) {
    if (entry.is_regular_file()) files[entry.path()] = contents(entry.path());
  }
  return files;
}

TEST(Wrapper, ACommaDecimalLocaleChangesNoFile) {
  const auto expected = files_of_a_run();
  ASSERT_GE(expected.size(), 5U);
  if (!std::setlocale(LC_ALL, "de_DE.UTF-8")) GTEST_SKIP() << "there is no German locale";
  std::locale::global(std::locale("de_DE.UTF-8"));
  const auto found = files_of_a_run();
  EXPECT_EQ(std::to_string(0.5), "0,500000");
  EXPECT_EQ(std::locale().name(), "de_DE.UTF-8");
  std::locale::global(std::locale::classic());
  EXPECT_TRUE(found == expected);
}

}  // namespace
