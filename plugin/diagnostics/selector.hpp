// One selection of the YAML: picks particles on their back end, and brings the kept records to the root.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "plugin/base/context.hpp"
#include "plugin/diagnostics/recorder.hpp"
#include "plugin/diagnostics/selection_files.hpp"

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
  Selector(Context& context, const input::Selection& config, const Plan& plan);

  /// Checks the arrays and makes room. It changes no result.
  void load(const Views& views);
  void select(const StepRecord& accepted);
  /// Counts and writes the steps up to that one. Collective.
  void collect_until(std::int64_t last_step);

  /// Gives every rank the latest step's records. Collective unless `has_latest`.
  const std::vector<kernels::Number>& latest();
  [[nodiscard]] bool has_latest() const { return is_latest_shared_; }
  [[nodiscard]] const std::vector<RecordMember>& members() const { return members_; }
  [[nodiscard]] std::size_t record_length() const { return 1 + job_.keep.size(); }

  /// Marks the inputs that the selection reads.
  void mark_inputs(std::span<char> inputs) const;
  /// Counts a step's matches and keeps nothing. All steps before it must have been collected. Collective.
  Fingerprint probe(const Views& views);

  // These two are all that a selector carries over a restart or a move of the boxes. Only the root's are complete.
  [[nodiscard]] const SelectionCounts& counts() const { return counts_; }
  [[nodiscard]] const Fingerprint& fingerprint() const { return fingerprint_; }
  void restore(const std::vector<SelectionCounts>& counts, const Fingerprints& fingerprints);

 private:
  struct SizedBuffer {
    kernels::Buffer memory;
    std::size_t bytes = 0;
  };
  struct Pending {
    StepRecord accepted;
    SizedBuffer room;  ///< The records' buffer, which is empty once nobody will ask for them.
    std::int64_t capacity = 0;
    kernels::EventPtr done;
  };
  struct SelectedRecords {
    StepRecord accepted;
    kernels::Matches matches;
    std::vector<kernels::Number> records;

    void members(auto&& visit) {
      visit("accepted", accepted);
      visit("matches", matches);
      visit("records", records);
    }
  };

  [[nodiscard]] kernels::Matches* matches_of(const StepRecord& accepted) const;
  void make_room(SizedBuffer& room, std::size_t bytes);
  void find_room(std::size_t bytes);
  [[nodiscard]] Fingerprint fingerprint_of(const SelectedRecords& step) const;
  void receive_oldest();
  void join(SelectedRecords& into, SelectedRecords& later) const;
  void count(const SelectedRecords& step);

  Context& context_;
  const input::Selection& config_;
  SelectionCounts counts_;
  std::optional<SelectionFiles> files_;
  Fingerprint fingerprint_;
  std::vector<const Field*> read_;  ///< The fields of the ranges, and then the kept fields.
  kernels::Backend* backend_ = nullptr;
  std::vector<RecordMember> members_;
  kernels::Select job_;

  SizedBuffer workspace_;
  SizedBuffer next_;
  std::vector<SizedBuffer> spare_;
  kernels::Buffer matches_;
  std::deque<Pending> pending_;
  std::vector<SelectedRecords> received_;
  std::vector<kernels::Number> latest_;
  bool is_latest_shared_ = false;
};

}  // namespace fieldfold::plugin
