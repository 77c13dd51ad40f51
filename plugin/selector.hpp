// One selection of the YAML: picks particles on their back end, and brings the kept records to the root.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "plugin/context.hpp"
#include "plugin/fields.hpp"
#include "plugin/monitor.hpp"
#include "plugin/selection_files.hpp"

namespace fieldfold::plugin {

struct SelectionCounts {
  std::string name;
  std::int64_t matched = 0;
  std::int64_t kept = 0;
  std::int64_t dropped = 0;

  void members(auto&& visit) {
    visit("name", name);
    visit("matched", matched);
    visit("kept", kept);
    visit("dropped", dropped);
  }
};

class Selector {
 public:
  Selector(Context& context, const input::Selection& config, const Fields& fields);

  /// Checks the arrays and makes room. Changes no result.
  void load(const Views& views);
  void select(const Row& row);
  /// Counts and writes the steps up to that one. Collective.
  void take(std::int64_t last_step);

  /// The root's are the true ones. A probe counts a step's matches and keeps nothing. It is collective, and all steps
  /// before it have been taken.
  [[nodiscard]] const Fingerprint& fingerprint() const { return fingerprint_; }
  Fingerprint probe(const Views& views);
  /// The fields that it reads.
  [[nodiscard]] const std::vector<int>& fields() const { return read_; }

  /// The latest step's, on every rank. Collective unless `has_latest`.
  const std::vector<kernels::Number>& latest();
  [[nodiscard]] bool has_latest() const { return is_latest_shared_; }
  [[nodiscard]] const std::vector<RecordMember>& members() const { return members_; }
  [[nodiscard]] std::size_t record_length() const { return 1 + job_.keep.size(); }

  SelectionCounts counts;  ///< The root's are the true ones.
  std::optional<SelectionFiles> files;

 private:
  struct Room {
    kernels::Buffer memory;
    std::size_t bytes = 0;
  };
  struct Flight {
    Row row;
    Room room;  ///< Empty once nobody will ask for its records.
    std::int64_t capacity = 0;
    kernels::EventPtr done;
  };
  struct Catch {
    Row row;
    kernels::Matches matches;
    std::vector<kernels::Number> records;

    void members(auto&& visit) {
      visit("row", row);
      visit("matches", matches);
      visit("records", records);
    }
  };

  [[nodiscard]] kernels::Matches* matches_of(const Row& row) const;
  void make_room(Room& room, std::size_t bytes);
  void find_room(std::size_t bytes);
  [[nodiscard]] Fingerprint fingerprint_of(const Catch& step) const;
  void land();
  void join(Catch& into, Catch& later) const;
  void count(const Catch& step);

  Context& context_;
  const input::Selection& config_;
  const Fields& fields_;
  Fingerprint fingerprint_;
  std::vector<int> read_;  ///< Fields: those of the ranges, then the kept ones.
  kernels::Backend* backend_ = nullptr;
  std::vector<RecordMember> members_;
  kernels::Select job_;

  Room workspace_;
  Room next_;
  std::vector<Room> spare_;
  kernels::Buffer matches_;
  std::deque<Flight> flights_;
  std::vector<Catch> landed_;
  std::vector<kernels::Number> latest_;
  bool is_latest_shared_ = false;
};

}  // namespace fieldfold::plugin
