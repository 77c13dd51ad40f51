// Each mistake is refused with its line, the offending text and, where there is one, the remedy.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "input/text.hpp"
#include "tests/input/support.hpp"

namespace fieldfold::input::test {
namespace {

template <class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

void refused(const std::string& text, int line, std::initializer_list<const char*> words) {
  const std::string message = message_of([&] { read(text); });
  EXPECT_TRUE(message.starts_with("run.yaml:" + std::to_string(line) + ": ")) << message << "\n" << quote(text);
  for (const char* word : words) EXPECT_NE(message.find(word), std::string::npos) << message << "\nlacks " << word;
}

/// Expects a refusal when the average `a` has these keys.
void refused_keys(const std::string& keys, std::initializer_list<const char*> words) {
  refused("averages:\n  a: {fields: x, " + keys + "}\n", 2, words);
}

TEST(Refused, CheckpointsThatMakeNoSense) {
  refused(good + "checkpoint: {every: 30min}\n", 4, {"'30min'", "{seconds: N}"});
  refused(good + "checkpoint: {every: {steps: 5, seconds: 5}}\n", 4, {"either"});
  refused(good + "checkpoint: {keep: 0}\n", 4, {"at least 1"});
  refused(good + "checkpoint: {resume: newest}\n", 4, {"true, false or latest"});
}

TEST(Refused, UnknownKeysAndWords) {
  refused(good + "    statistcs: [mean]\n", 4, {"'statistcs'", "did you mean 'statistics'"});
  refused(good + "    statistics:\n      - mean\n      - varience\n", 6, {"'varience'", "did you mean 'variance'"});
  refused(good + "    statistics: mean, min\n", 4, {"'mean, min'", "[a, b]"});
  refused(good + "resume: false\n", 4, {"'resume'", "under 'checkpoint'"});
  refused(good + "diagnostics: {x: [median]}\n", 4, {"'median'"});
  refused("averages:\n  fields: [x]\n", 2, {"'fields'", "name"});
  refused_keys("start: {stedy: x}", {"did you mean 'steady'"});
  refused_keys("start: {steps:5}", {"steps:5", "space"});
  refused_keys("region: {y: centr}", {"did you mean 'centre'"});
  refused_keys("collapse: [r]", {"'r'", "x, y, z"});
}

TEST(Refused, DuplicateKeys) {
  refused(good + "    fields: [y]\n", 4, {"duplicate", "'fields'", "line 3"});
  refused(good + "    Fields: [y]\n", 4, {"duplicate", "'Fields'"});
  refused(good + "  a: {fields: y}\n", 4, {"duplicate", "'a'"});
}

TEST(Refused, Values) {
  refused(good + "    start: 0,5\n", 4, {"'0,5'", "decimal point"});
  refused(good + "    start:\n", 4, {"'start'", "empty"});
  refused_keys("start: 0,5", {"decimal point"});
  for (const std::string typed : {"1 s", "1e999", ".nan", ".inf", "0x10", "1_", "+-1", "1/3", "[1]", "{}"}) {
    refused_keys("start: " + typed, {"'start'"});
  }
  for (const std::string typed : {"1.5", "-1", "1e30", ".nan"}) refused_keys("end: {steps: " + typed + "}", {"steps"});
  for (const std::string typed : {"0", "-1 GiB", "8 GiG", "1e30", "lots", "8 iB", ".nan"}) {
    refused(fmt::format("{}memory: {{limit: {}}}", good, typed), 4, {"'limit'", typed.c_str()});
  }
  refused(good + "memory: {depth: 33}", 4, {"'depth'", "32"});
  refused(good + "sample: 5", 4, {"'sample'", "steps"});
  refused(good + "output: results", 4, {"'output'", "'results'", "directory"});
  refused(good + "output: {every: 0}", 4, {"'every'", "positive"});
  refused_keys("phase: {period: 1, bins: 1001}", {"'bins'", "1000"});
  refused_keys("phase: {period: 1}", {"'bins' is missing"});
  refused_keys("harmonics: [1, 0]", {"'harmonics'", "positive"});
  refused_keys("region: {x: [2, 1]}", {"[2, 1]", "[low, high]"});
  refused_keys("region: {x: [0,5, 1,5]}", {"a list of 4"});
  refused_keys("covariances: [[a, b, c]]", {"pairs"});
  refused_keys("converged: {}", {"relative", "absolute"});
  refused("selections: {s: {where: {m: [1, 1]}}}", 1, {"'m'", "strictly"});
}

TEST(Refused, WhatHasNoMeaning) {
  refused(good + "    start: 5\n    end: 2\n", 5, {"'start' (5)", "'end' (2)"});
  for (const std::string name : {"min", "max", "stderr"}) {
    refused_keys("window: {decay: 1}, statistics: " + name, {name.c_str(), "decay"});
  }
  refused_keys("window: {decay: 1}, converged: {relative: 1}", {"converged", "decay"});
  refused_keys("window: {length: 2, every: 1}, statistics: stderr", {"stderr", "sliding"});
  refused_keys("window: {length: 2, every: 1}, converged: {relative: 1}", {"converged", "sliding"});
  refused_keys("window: {length: 5, every: 2}", {"multiple", "every"});
  refused_keys("window: {length: {steps: 2000001}, every: {steps: 1000000}}", {"multiple"});
  refused_keys("window: {length: 1e300, every: 1e-300}", {"1000 times"});
  refused_keys("window: {length: {steps: 2}, every: 2}", {"both"});
  refused_keys("window: {length: 1, decay: 1}", {"either"});
  refused_keys("window: {every: 1}", {"length"});
  refused_keys("region: {y: 0.5}, collapse: y", {"cuts y", "collapse"});
  refused(good + "    start: {steady: x_rsm}\ndiagnostics: {x: rms}", 4, {"'x_rsm'", "did you mean 'x_rms'"});
  refused_keys("start: {steady: x_rms}", {"'x_rms'", "diagnostics"});
}

TEST(Refused, NothingToCompute) {
  refused("", 1, {"empty"});
  refused("output: false\naverages:\n", 1, {"nothing to compute"});
  refused("averages: {a: {}}", 1, {"'fields'"});
  refused("averages: {a: {covariances: [x, y], statistics: mean}}", 1, {"'statistics' needs 'fields'"});
  refused("diagnostics: {x: []}", 1, {"'x'"});
  refused("selections: {s: {limit: 1}}", 1, {"'where'"});
  refused_keys("statistics: []", {"empty"});
}

TEST(Refused, TwoOutputsOfOneName) {
  refused("averages: {a: {fields: [x, x]}}", 1, {"'x'", "twice"});
  refused("averages: {a: {fields: U_T, statistics: covariance, covariances: [U, T]}}", 1, {"'U_T_covariance'"});
  refused("diagnostics: {x: [min, MIN]}", 1, {"'min'", "twice"});
  refused("selections: {s: {keep: [time]}}", 1, {"'time'"});
  refused_keys("statistics: [mean, Mean]", {"'mean'", "twice"});
  refused_keys("harmonics: [1, 1.0]", {"'1'", "twice"});
  refused_keys("covariances: [[a_b, c], [a, b_c]]", {"'a_b_c_covariance'"});
}

TEST(Refused, NamesThatCannotBeFiles) {
  for (const std::string name : {"../a", "b/c", "b\\c", ".", "..", ".hidden", "Summary", "checkpoint", "previous",
                                 "diagnostics.csv", "report", "A", "a.csv", "a.pvd", "a.history", "b.fieldfold-tmp"}) {
    refused(fmt::format("{}  '{}': {{fields: x}}\n", good, name), 4, {name.c_str()});
  }
  refused(good + "  '': {fields: x}\n", 4, {"empty"});
  refused(good + "  " + std::string(201, 'n') + ": {fields: x}\n", 4, {"200 bytes"});
  refused(good + "selections:\n  a: {keep: x}\n", 5, {"line 2"});
}

TEST(Refused, BrokenYaml) {
  refused(good + "\tstart: 1\n", 4, {"tab", "start: 1"});
  refused(good + "    start: 1\n\tend: 2\n", 5, {"tab"});
  refused(good + "    start:\u00a01\n    end: 2\n", 4, {"no-break space"});
  refused(good + "    start: 1\r    end: 2\r", 4, {"carriage return"});
  refused(good + "   start: 1\n", 4, {"indentation", "start: 1"});
  refused(good + "    weight: \"rho\n    end: 2\n", 4, {"quote", "rho"});
  refused(good + "    weight: 'rho", 4, {"quote"});
  refused(good + "    statistics: [mean\n    start: 1\n    end: 2\n", 4, {"'['", "[mean"});
  refused(good + "---\n" + good, 4, {"second document"});
  refused(",", 1, {"stray"});
  refused(good + "    weight: caf\xE9\n", 4, {"UTF-8"});
  refused(good + "    weight: \"a\\0b\"\n", 4, {"control"});
  refused(good + "    weight: !include w\n", 4, {"!include"});
  refused(good + "    <<: 5\n", 4, {"<<"});
  refused(good + "    weight: *nowhere\n", 4, {"*nowhere"});
}

TEST(Refused, OnlyAQuoteThatStaysOpen) {
  for (const std::string open :
       {"\"rho\\\"\n", "\"rho\\\n", "\"rho\"\"\n", "'it''s\n  ", "\"rho\n# caf\xE9\n", "\"rho\r\n    end: 2"}) {
    refused(fmt::format("{}    weight: {}", good, open), 4, {"a quote is never closed"});
  }
  for (const std::string closed : {"'rho ' # it's\n", "\"a\\\" \"\n", "\"a\n      b \"\n", "|\n      'rho\n"}) {
    EXPECT_EQ(message_of([&] { read(fmt::format("{}    weight: {}", good, closed)); }), "accepted");
  }
}

TEST(Refused, ABadEscapeOnOneLine) {
  const std::string message = message_of([] { read("averages: \"\\\x01\""); });
  EXPECT_TRUE(message.starts_with("run.yaml:1: not valid YAML (unknown escape character: )")) << message;
}

TEST(Refused, WhatPassesTheLimits) {
  refused("averages: &loop {a: *loop}\n", 1, {"alias"});
  refused("averages: " + std::string(10000, '['), 1, {"32 levels"});
  refused(good + std::string(1 << 20, '#'), 1, {"1 MiB"});

  std::string wide = "- &n0 x\n", deep = wide, heavy = "- &n0 " + std::string(500000, 'x') + "\n";
  for (int i = 1; i <= 40; ++i) {
    const std::string anchor = "- &n" + std::to_string(i), alias = "*n" + std::to_string(i - 1);
    wide.append(anchor).append(" [").append(alias).append(", ").append(alias).append("]\n");
    deep.append(anchor).append(" [").append(alias).append("]\n");
    heavy += "- *n0\n";
  }
  refused(wide, 16, {"100000 nodes"});
  refused(deep, 33, {"32 levels"});
  refused(heavy, 9, {"MiB of text"});
}

TEST(Refused, FilesThatCannotBeRead) {
  EXPECT_EQ(message_of([] { read_file("no/such.yaml"); }),
            "no/such.yaml: cannot read the configuration: No such file or directory");
  EXPECT_EQ(message_of([] { read_file("."); }), ".: cannot read the configuration: Is a directory");
  EXPECT_EQ(message_of([] { read_file("/dev/zero"); }), "/dev/zero: too large: a configuration has at most 1 MiB");
}

TEST(Refused, DamageGivesOnlyOurErrorInReadableText) {
  std::mt19937 random(1);
  constexpr std::string_view marks = "\t\n \"'[]{}:,&*<-#?!|>\\%.0e\xff\xc3";
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = every_key;
    for (int edit = 0; edit <= trial % 3; ++edit) {
      text.replace(random() % text.size(), random() % 3, random() % 2, marks[random() % marks.size()]);
    }
    const std::string message = message_of([&] { read(text); });
    EXPECT_TRUE(message == "accepted" || message.starts_with("run.yaml:")) << message;
    EXPECT_EQ(utf8_length(message), message.size()) << message;
  }
}

}  // namespace
}  // namespace fieldfold::input::test
