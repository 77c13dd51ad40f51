#include "plugin/results/result_files.hpp"

namespace fieldfold::plugin {

ResultFiles::ResultFiles(Context& context, const Plan& plan, const Budget& budget)
    : outbox_(*context.outbox), ranks_(context.ranks) {
  if (const auto& limit = context.config.memory_limit) {
    memory_.set_capacity(static_cast<std::size_t>(static_cast<double>(*limit) - budget.peak() + budget.snapshot));
  }
  for (const AveragePlan& average : plan.averages) {
    writers_.push_back(std::make_shared<SheetWriter>(outbox_.directory(), outbox_.format(), average.config->name,
                                                     plan_parts(plan, average)));
    if (!writers_.back()->parts().front().files().is_table()) output::require_vtk();
  }
}

void ResultFiles::write(std::size_t position, Average& average) {
  const std::shared_ptr<SheetWriter>& writer = writers_[position];
  output::SeriesEnd& written = outbox_.end_of(writer->name());
  const std::optional<output::Stamp> whole = average.stamp();
  if (!whole || whole->end <= written.time) return;
  average.show();
  const std::string stem = output::result_stem(writer->name(), written.next_number++);
  written.time = whole->end;

  const Outbox::Ticket ticket = Outbox::new_ticket();
  std::vector<Sheet> listed;
  for (int bin = 0; bin < bin_count(average.config()); ++bin) {
    const std::optional<output::Stamp> stamp = average.stamp(bin);
    for (int part = 0; stamp && part < std::ssize(writer->parts()); ++part) {
      Sheet sheet{part, *stamp, stem};
      if (average.config().phase) sheet.stem += fmt::format("_bin{:02}", bin);
      if (part > 0) sheet.stem += fmt::format("_part{}", part);
      if (!submit(writer, sheet, average.shown(bin))) *ticket = Outbox::Progress::lost;
      const FileLayout& files = writer->parts()[part].files();
      if (!files.is_table() && !files.boxes.empty()) listed.push_back(std::move(sheet));
    }
  }
  if (listed.empty()) return;
  outbox_.index_when_written(ticket, {writer->name(), [writer, listed] { writer->write_index(listed); }},
                             writer->index_paths(listed));
}

bool ResultFiles::submit(const std::shared_ptr<SheetWriter>& writer, const Sheet& sheet,
                         const Accumulator& accumulator) {
  const ResultPart& part = writer->parts()[sheet.part];
  std::size_t bytes = 0;
  for (const ResultPart::Member& member : part.members) bytes += Snapshot::bytes(member);
  const bool has_room = outbox_.wait_for([&] { return memory_.has_room(bytes); });
  // Other ranks may need values of this one, so the snapshots are taken even so.
  std::vector<Snapshot> snapshots;
  snapshots.reserve(part.members.size());
  for (const ResultPart::Member& member : part.members) snapshots.emplace_back(member, accumulator, memory_, ranks_);

  std::vector<std::size_t> left;
  Outbox::Files paths;
  for (std::size_t file = part.files().boxes.size(); file-- > 0;) {
    if (part.files().boxes[file].rank != ranks_.rank()) continue;
    left.push_back(file);
    paths.push_back(writer->file_path(sheet, file));
  }
  auto write = [writer, sheet, snapshots = std::move(snapshots), left = std::move(left)]() mutable {
    for (; !left.empty(); left.pop_back()) writer->write_file(sheet, snapshots, left.back());
  };
  return has_room && outbox_.submit({writer->name(), std::move(write), bytes}, paths);
}

}  // namespace fieldfold::plugin
