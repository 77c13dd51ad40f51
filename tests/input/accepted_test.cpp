// These tests check what the parser makes of good files.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <locale>
#include <random>

#include "tests/input/support.hpp"

namespace fieldfold::input::test {
namespace {

using Texts = std::vector<std::string>;
using Settings = std::map<std::string, std::string>;

Average average(const std::string& keys) { return read(good + "    " + keys + "\n").averages.at(0); }

TEST(Input, Defaults) {
  const Config config = read(good);
  EXPECT_TRUE(config.output.enabled && config.checkpoint.enabled && config.checkpoint.resume == Resume::matching);
  EXPECT_EQ(config.output.directory, "fieldfold-out");
  EXPECT_EQ(config.sample, 1);
  EXPECT_EQ(config.averages.at(0).where, "run.yaml:2");
  EXPECT_EQ(config.averages.at(0).statistics, Texts{"mean"});
  EXPECT_EQ(settings(config.averages.at(0)), (Settings{{"fields", R"(["x"])"}}));
}

TEST(Input, EveryKeyOutsideTheAverages) {
  const Config config = read(every_key);
  EXPECT_EQ(config.output.directory, "out");
  EXPECT_EQ(config.output.every->value, 500);
  EXPECT_EQ(config.output.every->unit, Unit::steps);
  EXPECT_TRUE(config.output.single_precision && config.output.raw);
  EXPECT_EQ(config.output.compression, Compression::lz4);
  EXPECT_EQ(config.checkpoint.every->value, 1e-6);
  EXPECT_TRUE(config.checkpoint.enabled && config.checkpoint.resume == Resume::never);
  EXPECT_EQ(config.memory_limit, std::int64_t{8} << 30);
  EXPECT_EQ(config.depth, 8);
  EXPECT_EQ(config.sample, 2);
  EXPECT_EQ(config.missing.at("sst"), Missing(std::int64_t{-9999}));
  EXPECT_EQ(config.diagnostics.at(0).field, "phi");
  EXPECT_EQ(config.diagnostics.at(0).names, (Texts{"min", "rms"}));
  const Selection& pions = config.selections.at(0);
  EXPECT_EQ(pions.name, "pions");
  EXPECT_EQ(pions.ranges.at(0).field, "mass");
  EXPECT_EQ(pions.ranges.at(0).low, 0.125);
  EXPECT_EQ(pions.ranges.at(0).high, 0.145);
  EXPECT_EQ(pions.keep, (Texts{"position", "energy"}));
  EXPECT_EQ(pions.limit, 1000000);
}

// Checkpoints hold these spellings, so this test must never need an edit.
TEST(Input, EveryKeyOfAnAverageAndItsSpelling) {
  const std::vector<Average> averages = read(every_key).averages;
  ASSERT_EQ(averages.size(), 4);
  EXPECT_EQ(averages[0].fields, (Texts{"phi", "U"}));
  EXPECT_EQ(settings(averages[1]), (Settings{{"fields", R"(["U", "phi"])"},
                                             {"statistics", "[mean, stderr, variance]"},
                                             {"start", R"({steady: "phi_rms"})"},
                                             {"end", "9e-07"},
                                             {"converged", "{relative: 0.01, absolute: 2}"},
                                             {"region", "{x: [0.25, inf], y: centre, z: -1.5}"}}));
  EXPECT_EQ(settings(averages[2]), (Settings{{"fields", R"(["T", "U"])"},
                                             {"covariances", R"([["U", "T"]])"},
                                             {"collapse", "[x, z]"},
                                             {"weight", R"("rho")"},
                                             {"weighting", "samples"},
                                             {"window", "{decay: 3}"}}));
  EXPECT_EQ(settings(averages[3]), (Settings{{"fields", R"(["phi"])"},
                                             {"start", "{steps: 100}"},
                                             {"window", "{length: 0.3, every: 0.1}"},
                                             {"harmonics", "[13560000, 27120000]"},
                                             {"phase", "{period: {steps: 32}, bins: 16}"}}));
}

TEST(Input, SwitchingOff) {
  const Config silent = read(good + "output: false\ncheckpoint: {every: 1}");
  EXPECT_FALSE(silent.output.enabled || silent.checkpoint.enabled || silent.checkpoint.resume != Resume::never);
  const Config forgetful = read(good + "output: Yes\ncheckpoint: OFF");
  EXPECT_TRUE(forgetful.output.enabled);
  EXPECT_FALSE(forgetful.checkpoint.enabled || forgetful.checkpoint.resume != Resume::never);
}

TEST(Input, CheckpointsByTheWallClock) {
  const Checkpoint checkpoint =
      read(good + "checkpoint: {every: {seconds: 0.5}, keep: All, resume: Latest}").checkpoint;
  EXPECT_EQ(checkpoint.every_seconds, 0.5);
  EXPECT_FALSE(checkpoint.every);
  EXPECT_GT(checkpoint.keep, 1'000'000'000);
  EXPECT_EQ(checkpoint.resume, Resume::latest);
}

TEST(Input, ADirectoryUnderHome) {
  ::setenv("HOME", "/home/someone", 1);
  EXPECT_EQ(read(good + "output: {directory: ~/out}").output.directory, "/home/someone/out");
}

TEST(Input, NumbersAsPeopleTypeThem) {
  const std::map<std::string, double> numbers{{"1e3", 1000},   {"1.0d-3", 1e-3}, {"2D0", 2},
                                              {"010", 10},     {"+.5", 0.5},     {"5.", 5},
                                              {"-1E+2", -100}, {"1_000", 1000},  {"'1e-3'", 1e-3}};
  for (const auto& [typed, value] : numbers) EXPECT_EQ(average("start: " + typed).start->value, value) << typed;
  EXPECT_EQ(average("start: {steps: 1e3}").start->value, 1000);
}

TEST(Input, Sizes) {
  const std::string limited = good + "memory:\n  limit: ";
  const std::map<std::string, std::int64_t> sizes{{"1024", 1024},    {"1e9", 1000000000}, {"12 B", 12},
                                                  {"1.5 KiB", 1536}, {"2kb", 2000},       {"500 MB", 500000000},
                                                  {"2G", 2LL << 30}, {"1 tib", 1LL << 40}};
  for (const auto& [typed, bytes] : sizes) EXPECT_EQ(read(limited + typed).memory_limit, bytes);
}

TEST(Input, FillValuesStayExact) {
  const auto fill = [](const std::string& typed) {
    return read(good + "fields: {x: {missing: " + typed + "}}").missing.at("x");
  };
  EXPECT_EQ(fill("9223372036854775807"), Missing(INT64_MAX));
  EXPECT_EQ(fill("-9999.0"), Missing(std::int64_t{-9999}));
  EXPECT_EQ(fill("9.96921e36"), Missing(9.96921e36));
  for (const char* nan : {".nan", ".NaN", "NaN"}) EXPECT_TRUE(std::isnan(std::get<double>(fill(nan))));
}

TEST(Input, EveryDoubleReadsBackUnderACommaLocale) {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Comma));
  std::mt19937_64 random(1);
  for (int i = 0; i < 100; ++i) {
    Average written;
    written.start = Span{std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random), int(random() % 600) - 300)};
    EXPECT_EQ(average("start: " + settings(written).at("start")).start->value, written.start->value);
  }
  EXPECT_EQ(average("start: 0.001").start->value, 0.001);
  std::locale::global(before);
}

TEST(Input, OurWordsInAnyCaseAndNamesAsTyped) {
  const Config config = read(
      "AVERAGES: {Mine: {Fields: Phi, Statistics: RMS, Region: {Y: Center}, Collapse: X, Start: {Steady: U_RMS_X}}}\n"
      "Diagnostics: {U: Rms}");
  EXPECT_EQ(config.averages.at(0).name, "Mine");
  EXPECT_EQ(settings(config.averages.at(0)), (Settings{{"fields", R"(["Phi"])"},
                                                       {"statistics", "[rms]"},
                                                       {"region", "{y: centre}"},
                                                       {"collapse", "[x]"},
                                                       {"start", R"({steady: "U_rms_x"})"}}));
}

TEST(Input, AFieldsNameIsAnyText) {
  const Config config = read(R"({"averages": {"a": {"fields": ["E<\"x\">&\u03c6", no, 1.0, "null", "a, b "]}}})");
  EXPECT_EQ(config.averages.at(0).fields, (Texts{"E<\"x\">&\u03c6", "no", "1.0", "null", "a, b "}));
}

TEST(Input, AQuotedMergeKeyIsAName) { EXPECT_EQ(read("diagnostics: {'<<': [sum]}").diagnostics.at(0).field, "<<"); }

TEST(Input, CovariancesAlone) {
  const Average lone = read("averages: {a: {covariances: [U, T]}}").averages.at(0);
  EXPECT_TRUE(lone.fields.empty() && lone.statistics.empty());
  EXPECT_EQ(settings(lone), (Settings{{"covariances", R"([["U", "T"]])"}}));
}

TEST(Input, Windows) {
  EXPECT_EQ(average("window: {length: 2}").window->every.value, 2);
  EXPECT_EQ(average("window: {length: 0.7, every: 3}").window->length.value, 0.7);
  EXPECT_EQ(average("window: {length: 1, every: 0.3333333}").window->length.value, 1);
  // A length that is `every` but for rounding does not slide.
  EXPECT_EQ(average("window: {length: 0.30000000000000004, every: 0.3}\n    statistics: stderr").window->length.value,
            0.3);
}

TEST(Input, OwnKeysThenEarlierMergesWin) {
  const Config config = read(
      "averages:\n  b: &b {fields: x, start: 1, End: 5}\n  c: &c {fields: y, start: 2, weight: w}\n"
      "  a: {<<: [*b, *c], end: 9}\n");
  EXPECT_EQ(settings(config.averages.at(2)),
            (Settings{{"fields", R"(["x"])"}, {"start", "1"}, {"end", "9"}, {"weight", R"("w")"}}));
}

TEST(Input, FilesAsEditorsSaveThem) {
  const std::u16string wide = u"\uFEFF# \u03c6 in V\r\naverages:\r\n  a:\r\n    fields: \u03c6\r\n";
  std::string little, big;
  for (const char16_t unit : wide) {
    little += {char(unit & 0xff), char(unit >> 8)};
    big += {char(unit >> 8), char(unit & 0xff)};
  }
  const std::string plain = "averages:\n  a:\n    fields: \u03c6";
  for (const std::string& bytes : {little, big, "\xEF\xBB\xBF" + plain, "# caf\xE9\n" + plain,
                                   "---\n" + plain + "\n...\n", plain + "\n---\n", plain + "\ndiagnostics:\n"}) {
    EXPECT_EQ(read(bytes).averages.at(0).fields, Texts{"\u03c6"});
  }
}

TEST(Input, ReadsAFileWhole) {
  const std::string path = testing::TempDir() + "fieldfold-input-" + std::to_string(std::random_device()());
  std::ofstream(path) << every_key;
  EXPECT_EQ(read_file(path), every_key);
  std::remove(path.c_str());
}

TEST(Input, Suggestions) {
  const Texts words{"mean", "variance", "min"};
  EXPECT_EQ(suggest("maen", words), "; did you mean 'mean'?");
  EXPECT_EQ(suggest("VAR", words), "; did you mean 'variance'?");
  EXPECT_EQ(suggest("spread", words), "; the choices are mean, variance, min");
  EXPECT_EQ(suggest("spread", {}), "");
}

}  // namespace
}  // namespace fieldfold::input::test
