#include "plugin/checkpoint/plane_files.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <numeric>
#include <unordered_map>

#include "kernels/math/rules.hpp"
#include "plugin/base/checksum.hpp"
#include "plugin/checkpoint/migration.hpp"

namespace fieldfold::plugin {
namespace {

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

template <class T>
std::vector<T> read_values(const output::Path& path, std::int64_t first, std::int64_t count) {
  std::vector<T> values(count);
  std::ifstream file(path, std::ios::binary);
  file.seekg(first * static_cast<std::int64_t>(sizeof(T)));
  if (!file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(count * sizeof(T)))) {
    fail(FIELDFOLD_ERROR_CHECKPOINT, "{} cannot be read", path.string());
  }
  return values;
}

struct SavedPlane {
  const SavedState* state;
  std::int64_t index;
};

std::optional<SavedPlane> find_plane(const SavedAverage& saved, const StateShape& shape, const std::string& plane) {
  std::vector<StatePlan::Alias> places{{plane, shape.name, plane}};
  std::ranges::copy_if(shape.aliases, std::back_inserter(places),
                       [&](const auto& alias) { return alias.plane == plane; });
  for (const StatePlan::Alias& place : places) {
    const auto state = std::ranges::find(saved.states, place.state, &SavedState::name);
    if (state == saved.states.end()) continue;
    const auto found = std::ranges::find(state->planes, place.its_plane);
    if (found != state->planes.end()) return SavedPlane{&*state, found - state->planes.begin()};
  }
  return std::nullopt;
}

/// For each saved file, where each cell of its flat list is in this rank's list, or -1. A file with none of this rank's
/// cells has no entries.
using Matching = std::vector<std::vector<std::int64_t>>;

class PlaneReader {
 public:
  PlaneReader(const output::Path& checkpoint, std::size_t index, const SavedAverage& saved, const Average& average,
              const Ranks& ranks)
      : checkpoint_(checkpoint),
        index_(index),
        saved_(saved),
        shapes_(average.shapes()),
        list_(average.mesh().numbering()) {
    if (list_) match_lists(*list_, ranks);
  }

  void operator()(const PlaneId& id, std::span<double> values) const {
    const StateShape& shape = shapes_[id.state];
    const std::vector<kernels::PlaneInfo> planes = shape.planes();
    const std::string name = planes[id.plane].name();
    if (const std::optional<SavedPlane> found = find_plane(saved_, shape, name)) {
      const auto earlier = std::span(saved_.contents.books).first(id.accumulator);
      const auto filled = id.accumulator - std::ranges::count_if(earlier, &Bookkeeping::empty);
      for (std::size_t file = 0; file < saved_.files.size(); ++file) {
        copy(file, locate(saved_.files[file], filled, *found), shape, values);
      }
    } else if (shape.rule == kernels::rule_of<kernels::Harmonic> && (name == "sum2" || name == "sum3")) {
      std::ranges::fill(values, planes[shape.weights_plane()].blank);
      (*this)({id.accumulator, id.state, shape.weights_plane()}, values);
      migrate_harmonic(values, saved_.contents.books[id.accumulator].weight);
    }
  }

 private:
  [[nodiscard]] output::Path path(std::size_t file) const { return plane_file(checkpoint_, index_, file); }

  [[nodiscard]] std::vector<std::int64_t> ids_of(std::size_t file) const {
    return read_values<std::int64_t>(path(file), 0, saved_.files[file].has_ids ? saved_.files[file].list_count : 0);
  }

  /// Where only one of the two runs gave ids, they must be the cells' places in the list.
  [[nodiscard]] bool is_same_list(const Numbering& list, std::size_t file) const {
    const std::vector<std::int64_t> ids = ids_of(file);
    if (ids.empty() && list.ids.empty()) return true;
    for (std::int64_t cell = 0; cell < list.count; ++cell) {
      const std::int64_t saved = ids.empty() ? saved_.files[file].list_first + cell : ids[cell];
      if (saved != (list.ids.empty() ? list.first + cell : list.ids[cell])) return false;
    }
    return true;
  }

  void match_lists(const Numbering& list, const Ranks& ranks) {
    matching_.resize(saved_.files.size());
    const auto rank = static_cast<std::size_t>(ranks.rank());
    const bool has_ids =
        std::ssize(list.ids) == list.count &&
        std::ranges::all_of(saved_.files, [](const SavedFile& file) { return file.has_ids || file.list_count == 0; });
    if (std::ssize(saved_.files) == ranks.count() && saved_.files[rank].list_count == list.count &&
        is_same_list(list, rank)) {
      matching_[rank].resize(list.count);
      std::iota(matching_[rank].begin(), matching_[rank].end(), 0);
      return;
    }
    if (!has_ids) {
      fail(FIELDFOLD_ERROR_CHECKPOINT,
           "the flat list of cells has another length, order or decomposition than in {}; for that both runs must give "
           "the cells' global ids",
           checkpoint_.string());
    }
    std::unordered_map<std::int64_t, std::int64_t> unmatched;
    for (std::int64_t cell = 0; cell < list.count; ++cell) unmatched[list.ids[cell]] = cell;
    for (std::size_t file = 0; file < saved_.files.size() && !unmatched.empty(); ++file) {
      const std::size_t before = unmatched.size();
      std::vector<std::int64_t> places = ids_of(file);
      for (std::int64_t& place : places) {
        const auto mine = unmatched.extract(place);
        place = mine ? mine.mapped() : -1;
      }
      if (unmatched.size() < before) matching_[file] = std::move(places);
    }
    if (!unmatched.empty()) {
      fail(FIELDFOLD_ERROR_CHECKPOINT, "{} has no cell with the id {}", checkpoint_.string(), unmatched.begin()->first);
    }
  }

  /// How many values come before the plane in the file. `filled` counts the earlier accumulators that have samples.
  [[nodiscard]] std::int64_t locate(const SavedFile& file, std::int64_t filled, const SavedPlane& plane) const {
    std::int64_t within = 0;
    std::int64_t accumulator = 0;
    for (const SavedState& each : saved_.states) {
      const std::int64_t count = file.layout(each.layout).count();
      if (&each == plane.state) within = accumulator + plane.index * count;
      accumulator += std::ssize(each.planes) * count;
    }
    return (file.has_ids ? file.list_count : 0) + filled * accumulator + within;
  }

  void copy(std::size_t file, std::int64_t first, const StateShape& shape, std::span<double> values) const {
    const SavedLayout& saved = saved_.files[file].layout(shape.layout_name);
    const Layout& layout = *shape.layout;
    const bool is_matched = list_ && !shape.is_pooled;
    if (is_matched && matching_[file].empty()) return;
    for (const Box& box : saved.boxes) {
      const auto touches = [&](const Layout::Patch& patch) { return !intersect(patch.box, box).empty(); };
      if (is_matched) {
        copy_list(file, box, read_values<double>(path(file), first, box.size()), layout, values);
      } else if (std::ranges::any_of(layout.patches, touches)) {
        const std::vector<double> held = read_values<double>(path(file), first, box.size());
        for (const Layout::Patch& patch : layout.patches) {
          copy_overlap({box, box.strides(saved.order), held.data()}, layout.block(patch, values.data()));
        }
      }
      first += box.size();
    }
  }

  void copy_list(std::size_t file, const Box& box, const std::vector<double>& held, const Layout& layout,
                 std::span<double> values) const {
    for (std::int64_t i = 0; i < box.extent(0); ++i) {
      const std::int64_t saved_place = box.lo[0] + i - saved_.files[file].list_first;
      if (saved_place < 0 || saved_place >= std::ssize(matching_[file]) || matching_[file][saved_place] < 0) continue;
      const std::int64_t at = list_->first + matching_[file][saved_place];
      const auto patch = std::ranges::find_if(
          layout.patches, [&](const auto& each) { return each.box.lo[0] <= at && at < each.box.hi[0]; });
      if (patch != layout.patches.end()) values[patch->offset + at - patch->box.lo[0]] = held[i];
    }
  }

  const output::Path& checkpoint_;
  std::size_t index_;
  const SavedAverage& saved_;
  std::span<const StateShape> shapes_;
  std::optional<Numbering> list_;
  Matching matching_;
};

}  // namespace

output::Path plane_file(const output::Path& checkpoint, std::size_t average, std::size_t rank) {
  return checkpoint / fmt::format("average{}-rank{}.bin", average, rank);
}

SavedFile save_planes(const output::Path& path, const Average& average, bool is_root) {
  const Numbering list = average.mesh().numbering().value_or(Numbering{});
  SavedFile saved{.list_first = list.first, .list_count = list.count, .has_ids = !list.ids.empty()};
  const auto is_mine = [&](const StateShape& shape) { return is_root || !shape.is_pooled; };
  for (const StateShape& shape : average.shapes()) {
    if (std::ranges::count(saved.layouts, shape.layout_name, &SavedLayout::name) > 0) continue;
    SavedLayout& layout = saved.layouts.emplace_back(SavedLayout{shape.layout_name, shape.layout->order});
    for (const Layout::Patch& patch : shape.layout->patches) {
      if (is_mine(shape)) layout.boxes.push_back(patch.box);
    }
  }

  output::NewFile file(path);
  Checksum checksum;
  const auto write = [&](const auto& values) {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
    file.write(bytes);
    checksum.add(bytes);
    saved.bytes += bytes.size();
  };
  write(list.ids);
  for (const PlaneId& plane : average.filled_planes()) {
    if (is_mine(average.shapes()[plane.state])) write(average.read(plane));
  }
  file.commit(true);
  saved.checksum = checksum.value();
  return saved;
}

void verify_planes(const output::Path& path, const SavedFile& file) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw Damaged(fmt::format("{} is missing", path.filename().string()));
  Checksum checksum;
  std::uint64_t bytes = 0;
  std::string chunk(std::size_t{1} << 20, '\0');
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    checksum.add(std::string_view(chunk).substr(0, stream.gcount()));
    bytes += stream.gcount();
  }
  if (bytes != file.bytes)
    throw Damaged(fmt::format("{} has {} of its {} bytes", path.filename().string(), bytes, file.bytes));
  if (checksum.value() != file.checksum)
    throw Damaged(fmt::format("{} does not match its checksum", path.filename().string()));
}

bool has_plane(const SavedAverage& saved, const StateShape& shape, const std::string& plane) {
  return find_plane(saved, shape, plane).has_value();
}

PlaneSource saved_planes(const output::Path& checkpoint, std::size_t index, const SavedAverage& saved,
                         const Average& average, const Ranks& ranks) {
  return PlaneReader(checkpoint, index, saved, average, ranks);
}

}  // namespace fieldfold::plugin
