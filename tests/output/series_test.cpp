// These tests cover series as they grow, and as a restart rewinds them.
#include "output/series.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cmath>
#include <random>

#include "output/last_run.hpp"
#include "output/pvd.hpp"
#include "output/rewind.hpp"
#include "output/table.hpp"
#include "tests/output/scratch.hpp"

namespace fieldfold::output {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class Results : public Scratch {
 protected:
  static Entry entry(int number) { return {.time = number + 1.0, .file = result_stem("a", number) + ".vti"}; }

  /// Writes results `first` to `last`, each stamped with its number plus one, with a row each in two tables.
  void run(int first, int last, int bins = 0) {
    Series series(out, "a");
    for (int number = first; number <= last; ++number) {
      std::vector<Entry> entries;
      if (bins == 0) entries.push_back(entry(number));
      for (int bin = 0; bin < bins; ++bin) {
        entries.push_back(
            {number + 1.0, 0, bin, bin + 0.5, fmt::format("{}_bin{:02}.vti", result_stem("a", number), bin)});
      }
      for (const Entry& each : entries) write_file(out / each.file, "grid");
      series.add(entries);
      for (const char* table : {"a.csv", "a/rank1.csv"}) {
        Table(out / table, {"x", "time"}).append(std::vector<Number>{7.0, number + 1.0});
      }
    }
  }

  void close_at(double time, bool cut_short) {
    write_last_run(out, {{.has_closed = true}, {{"a", {time, cut_short}}}});
  }

  Rewound rewind_to(double time, bool resumed = true) {
    return rewind(out, {{{"a", time, resumed ? std::optional(time) : std::nullopt}}, !resumed});
  }

  /// Returns the times in a .pvd, all of whose files must be there.
  std::vector<double> times(const Path& list = "a.pvd") const {
    std::vector<double> found;
    const std::vector<Entry> entries = pvd::read(out / list, "a").value();
    for (const Entry& each : entries) {
      EXPECT_TRUE(fs::exists((out / list).parent_path() / each.file)) << each.file;
      found.push_back(each.time);
    }
    return found;
  }
};

TEST_F(Results, AreListedAsXml) {
  Series(out, "<&>").add({{0.1, 0, -1, 0, "<&>/000000_part0.vti"}});
  Series(out, "<&>").add({{1e-7, 1, -1, 0, "<&>/000001_part1.vti"}});
  EXPECT_EQ(text_of(out / "<&>.pvd"), R"(<?xml version="1.0"?>
<VTKFile type="Collection" version="1.0">
<Collection>
<DataSet timestep="0.1" part="0" file="&#60;&#38;&#62;/000000_part0.vti"/>
<DataSet timestep="1e-07" part="1" file="&#60;&#38;&#62;/000001_part1.vti"/>

</Collection>
</VTKFile>
)");
}

TEST_F(Results, OnlyAWholeListOfOurOwnFilesIsRead) {
  const auto read = [&](const std::string& text) {
    write_file(out / "a.pvd", text);
    return pvd::read(out / "a.pvd", "a");
  };
  const std::string entry = R"(<DataSet timestep="1" file="a/000000.vti"/>)";
  EXPECT_EQ(read("<VTKFile><Collection>" + entry + "</Collection></VTKFile>").value_or(std::vector<Entry>()).size(), 1);
  EXPECT_FALSE(read("<VTKFile><Collection>" + entry));
  EXPECT_FALSE(read("<VTKFile>" + entry + "</VTKFile>"));
  EXPECT_FALSE(read("<VTKFile><Collection/></VTKFile>"));
  EXPECT_FALSE(read(R"(<Collection><DataSet timestep="0,5" file="a/000000.vti"/></Collection>)"));
  EXPECT_FALSE(read("notes"));
}

TEST_F(Results, ALongSeriesGrowsInPlaceAndHasTheBytesOfOneWrittenAtOnce) {
  Series series(out, "a");
  std::vector<Entry> all;
  int rewrites = 0;
  struct stat before {};
  for (int number = 0; number < 5000; ++number) {
    series.add({all.emplace_back(entry(number))});
    struct stat after {};
    ::stat((out / "a.pvd").c_str(), &after);
    rewrites += after.st_size > 4096 && after.st_ino != before.st_ino;
    before = after;
  }
  EXPECT_LE(rewrites, 7);
  Series(out / "other", "a").add(all);
  const std::string text = text_of(out / "a.pvd");
  EXPECT_TRUE(text == text_of(out / "other/a.pvd"));
  // A kill can end a write at any of these places.
  for (std::size_t page = 4096; page < text.size(); page += 4096) EXPECT_LE(text[page - 1], ' ');
}

TEST_F(Results, AFullDiskLeavesTheListAsItWas) {
  Series series(out, "a");
  for (int number = 0; number < 80; ++number) series.add({entry(number)});
  const std::string before = text_of(out / "a.pvd");
  const std::string error = error_of([&] {
    const FullDisk full(before.rfind("/>") + 20);
    series.add({entry(80)});
  });
  EXPECT_THAT(error, HasSubstr("a.pvd"));
  EXPECT_EQ(text_of(out / "a.pvd"), before);
  series.add({entry(81)});
  EXPECT_EQ(pvd::load(out, "a").size(), 81);
}

TEST_F(Results, PhaseBinsPlayTheLatestAsOneCycle) {
  run(0, 49, 2);
  EXPECT_THAT(times(), ElementsAre(0.5, 1.5));
  EXPECT_THAT(text_of(out / "a.pvd"), HasSubstr("a/000049_bin01.vti"));
  EXPECT_EQ(times("a.history.pvd").size(), 100);
  rewind_to(2);
  EXPECT_THAT(times("a.history.pvd"), ElementsAre(1, 1, 2, 2));
  EXPECT_THAT(text_of(out / "a.pvd"), HasSubstr("a/000001_bin01.vti"));
  EXPECT_THAT(times("previous/1/a.pvd"), ElementsAre(0.5, 1.5));
  EXPECT_EQ(times("previous/1/a.history.pvd").size(), 96);
}

TEST_F(Results, NothingToRewindMakesNothing) {
  const Rewound rewound = rewind_to(-HUGE_VAL, false);
  EXPECT_EQ(rewound.ends.at(0).next_number, 0);
  EXPECT_TRUE(rewound.previous.empty());
  EXPECT_TRUE(fs::is_empty(out));
}

TEST_F(Results, LaterOnesMoveToPrevious) {
  run(0, 3);
  const Rewound rewound = rewind_to(2);
  EXPECT_EQ(rewound.ends.at(0).next_number, 2);
  EXPECT_EQ(rewound.ends.at(0).time, 2);
  EXPECT_EQ(rewound.previous, out / "previous/1");
  EXPECT_THAT(times(), ElementsAre(1, 2));
  EXPECT_THAT(times("previous/1/a.pvd"), ElementsAre(3, 4));
  for (const char* table : {"a.csv", "a/rank1.csv"}) {
    EXPECT_EQ(text_of(out / table), "x,time\n7,1\n7,2\n");
    EXPECT_EQ(text_of(out / "previous/1" / table), "x,time\n7,3\n7,4\n");
  }
  const auto once = tree(out);
  EXPECT_TRUE(rewind_to(2).previous.empty());
  EXPECT_EQ(tree(out), once);
}

TEST_F(Results, ARerunMovesAllOfOursAndNothingElse) {
  for (const char* folder : {"previous/1", "previous/2"}) {
    run(0, 1);
    close_at(2, true);
    write_file(out / "checkpoint/state", "state");
    auto ours = tree(out);
    std::erase_if(ours, [](const auto& file) { return file.first.starts_with("previous") || file.second == "mine"; });
    const auto users = {"notes.txt", "b.pvd", "a/000000.png", "a/000000_copy.vti", "a/1.vti", "a/parts.csv"};
    for (const char* name : users) write_file(out / name, "mine");
    EXPECT_EQ(rewind_to(-HUGE_VAL, false).previous, out / folder);
    EXPECT_EQ(tree(out / folder), ours);
    for (const auto& [name, text] : ours) EXPECT_FALSE(fs::exists(out / name)) << name;
    for (const char* name : users) EXPECT_EQ(text_of(out / name), "mine");
  }
}

TEST_F(Results, ResumingDeletesWhatOnlyCloseCausedAndOnlyOnce) {
  run(0, 2);
  close_at(3, false);
  const Rewound rewound = rewind_to(3);
  EXPECT_EQ(rewound.ends.at(0).next_number, 2);
  EXPECT_THAT(files(), ElementsAre("a.csv", "a.pvd", "a/000000.vti", "a/000001.vti", "a/rank1.csv", "last-run.yaml"));
  EXPECT_THAT(text_of(out / "a.csv"), EndsWith("7,2\n"));
  run(2, 2);
  rewind_to(3);
  EXPECT_THAT(times(), ElementsAre(1, 2, 3));
}

TEST_F(Results, AClosingResultIsDeletedOnlyIfTheCheckpointHasItsSamples) {
  for (const double checkpoint : {3.0, 2.5}) {
    run(checkpoint == 3 ? 0 : 2, 2);
    close_at(3, true);
    const Rewound rewound = rewind(out, {{{"a", 2, checkpoint}}});
    EXPECT_THAT(times(), ElementsAre(1, 2));
    EXPECT_EQ(rewound.previous.empty(), checkpoint == 3);
  }
  EXPECT_THAT(times("previous/1/a.pvd"), ElementsAre(3));
}

TEST_F(Results, AClosingResultThatWasNeverWrittenCostsNoOther) {
  run(0, 1);
  close_at(3, true);
  rewind_to(3);
  EXPECT_THAT(times(), ElementsAre(1, 2));
  EXPECT_THAT(text_of(out / "a.csv"), EndsWith("7,2\n"));
}

TEST_F(Results, WithoutACheckpointOnlyAWindowCutShortLeaves) {
  run(0, 1);
  close_at(2, false);
  rewind_to(2, false);
  EXPECT_THAT(times(), ElementsAre(1, 2));
  close_at(2, true);
  rewind_to(2, false);
  EXPECT_THAT(times(), ElementsAre(1));
  EXPECT_THAT(times("previous/2/a.pvd"), ElementsAre(2));
  EXPECT_EQ(text_of(out / "previous/2/a.csv"), "x,time\n7,2\n");
}

TEST_F(Results, WhatAKillLeftIsClearedAway) {
  run(0, 0);
  const auto clean = tree(out);
  std::ofstream(out / "a.csv", std::ios::app) << "7,0.";
  write_file(out / "a/000002.vti.fieldfold-tmp", "half");
  write_file(out / "a/000001_rank2_0.vti", "never listed");
  EXPECT_EQ(rewind_to(5).ends.at(0).next_number, 1);
  EXPECT_EQ(text_of(out / "previous/1/a/000001_rank2_0.vti"), "never listed");
  fs::remove_all(out / "previous");
  EXPECT_EQ(tree(out), clean);
}

TEST_F(Results, StrangeFilesInTheWayAreSetAsideWhole) {
  write_file(out / "a.pvd", "<Collection><DataSet timestep=\"0\" file=\"mine.vtu\"/></Collection>");
  write_file(out / "a.csv", "name,value\nalpha,1");
  write_file(out / "summary.yaml", "[not: ours");
  const auto before = tree(out);
  rewind_to(5, false);
  EXPECT_THAT(files(), ElementsAre("previous/1/a.csv", "previous/1/a.unrecognised.pvd", "previous/1/summary.yaml"));
  EXPECT_EQ(text_of(out / "previous/1/a.csv"), before.at("a.csv"));
  EXPECT_EQ(text_of(out / "previous/1/a.unrecognised.pvd"), before.at("a.pvd"));
}

TEST_F(Results, AFullDiskInRewindLosesNothing) {
  run(0, 9);
  const auto before = tree(out);
  const std::string error = error_of([&] {
    const FullDisk full(10);
    rewind_to(2);
  });
  EXPECT_THAT(error, HasSubstr("previous"));
  EXPECT_EQ(tree(out), before);
}

TEST_F(Results, AKilledRunLeavesAListThatReads) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const auto next = static_cast<int>(rewind_to(HUGE_VAL).ends.at(0).next_number);
    ASSERT_TRUE(kill_after(std::chrono::microseconds(random() % 10'000), [&] { run(next, next + 300); }));
    const std::vector<double> found = times();
    for (std::size_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i], i + 1);
  }
}

TEST_F(Results, AKilledRewindIsFinishedByTheNext) {
  const auto prepare = [&] {
    fs::remove_all(out);
    run(0, 5, 2);
    close_at(6, true);
    write_file(out / "checkpoint/state", "state");
  };
  prepare();
  rewind_to(2, false);
  const auto expected = tree(out);
  for (int delay = 0; delay < 4000; delay += 80) {
    prepare();
    ASSERT_TRUE(kill_after(std::chrono::microseconds(delay), [&] { rewind_to(2, false); }));
    for (const std::string& name : files()) {
      if (name.ends_with(".pvd")) times(name);
    }
    rewind_to(2, false);
    ASSERT_EQ(tree(out), expected) << "killed after " << delay << " microseconds";
  }
}

}  // namespace
}  // namespace fieldfold::output
