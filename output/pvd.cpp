#include "output/pvd.hpp"

#include <expat.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <memory>

#include "output/posix.hpp"
#include "output/text.hpp"

namespace fieldfold::output::pvd {
namespace {

constexpr std::size_t page = 4096;  // Linux has no smaller page size.
constexpr std::string_view opening =
    "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
constexpr std::string_view closing = "\n</Collection>\n</VTKFile>\n";

/// The size depends on the entries alone, so that a restarted run has an unbroken run's bytes.
std::size_t file_size(std::size_t end) {
  const std::size_t needed = end + closing.size();
  return needed <= page ? needed : std::bit_ceil(needed);
}

/// Formats the entries as lines that will stand at `offset` in the file.
std::string lines(std::size_t offset, std::span<const Entry> entries) {
  std::string text;
  for (const Entry& entry : entries) {
    const std::string bin = entry.bin < 0 ? "" : fmt::format(R"( bin="{}" phase="{}")", entry.bin, entry.phase);
    const std::string line = fmt::format("<DataSet timestep=\"{}\" part=\"{}\"{} file=\"{}\"/>\n", entry.time,
                                         entry.part, bin, escape_xml(entry.file));
    const std::size_t room = page - (offset + text.size()) % page;
    if (line.size() > room) text.append(room - 1, ' ') += '\n';
    text += line;
  }
  return text;
}

/// Looks up `key` in expat's list of alternating names and values.
std::string_view attribute(const char** attributes, std::string_view key, std::string_view otherwise = "") {
  for (; *attributes != nullptr; attributes += 2) {
    if (attributes[0] == key) return attributes[1];
  }
  return otherwise;
}

/// The state of one parse, and expat's callbacks.
struct Reader {
  XML_Parser parser;
  std::string folder;
  std::vector<Entry> entries;
  bool has_collection = false;

  static void on_start(void* self, const char* element, const char** attributes) {
    if (std::string_view(element) != "DataSet") return;
    Reader& reader = *static_cast<Reader*>(self);
    const auto time = parse<double>(attribute(attributes, "timestep"));
    const auto part = parse<int>(attribute(attributes, "part", "0"));
    const auto bin = parse<int>(attribute(attributes, "bin", "-1"));
    const auto phase = parse<double>(attribute(attributes, "phase", "0"));
    const std::string_view file = attribute(attributes, "file");
    if (time && part && bin && phase && file.starts_with(reader.folder)) {
      reader.entries.push_back({*time, *part, *bin, *phase, std::string(file)});
    } else {
      XML_StopParser(reader.parser, XML_FALSE);
    }
  }

  static void on_end(void* self, const char* element) {
    Reader& reader = *static_cast<Reader*>(self);
    // The end of `<Collection/>` takes no bytes, and only other programs write that form.
    reader.has_collection |= std::string_view(element) == "Collection" && XML_GetCurrentByteCount(reader.parser) > 0;
  }
};

void remove_file(const Path& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) fail("remove", path, error.value());
}

}  // namespace

Path main_file(const Path& directory, const std::string& name) { return directory / (name + ".pvd"); }

Path history_file(const Path& directory, const std::string& name) { return directory / (name + ".history.pvd"); }

std::optional<std::vector<Entry>> read(const Path& path, const std::string& name) {
  const MappedFile file(path);
  const std::string_view text = file.text();
  if (text.empty()) return std::vector<Entry>();
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr), XML_ParserFree);
  if (!parser) fail("read", path, ENOMEM);
  Reader reader{parser.get(), name + '/'};
  XML_SetUserData(parser.get(), &reader);
  XML_SetElementHandler(parser.get(), Reader::on_start, Reader::on_end);
  const XML_Status status = XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE);
  if (XML_GetErrorCode(parser.get()) == XML_ERROR_NO_MEMORY) fail("read", path, ENOMEM);
  if (status != XML_STATUS_OK || !reader.has_collection) return std::nullopt;
  return std::move(reader.entries);
}

std::size_t write(const Path& path, std::span<const Entry> entries) {
  std::string text = std::string(opening) + lines(opening.size(), entries);
  const std::size_t end = text.size();
  text.resize(file_size(end) - closing.size(), ' ');
  write_file(path, text += closing);
  return end;
}

std::optional<std::size_t> append(const Path& path, std::size_t end, std::span<const Entry> entries) {
  const std::string text = lines(end, entries);
  std::error_code missing;
  const std::size_t size = std::filesystem::file_size(path, missing);
  if (size != file_size(end) || size != file_size(end + text.size())) return std::nullopt;
  OldFile file(path);
  try {
    file.write(end, text);
  } catch (const Error&) {
    file.write(end, std::string(text.size(), ' '));  // The blanks reach as far as the failed write did.
    throw;
  }
  file.close();
  return end + text.size();
}

void write_cycle(const Path& path, std::span<const Entry> result) {
  std::vector<Entry> cycle;
  for (const Entry& entry : result) cycle.push_back({.time = entry.phase, .part = entry.part, .file = entry.file});
  std::stable_sort(cycle.begin(), cycle.end(), [](const Entry& a, const Entry& b) { return a.time < b.time; });
  write(path, cycle);
}

bool has_bins(std::span<const Entry> entries) {
  return std::any_of(entries.begin(), entries.end(), [](const Entry& entry) { return entry.bin >= 0; });
}

std::vector<Entry> load(const Path& directory, const std::string& name) {
  for (const Path& path : {history_file(directory, name), main_file(directory, name)}) {
    std::optional<std::vector<Entry>> entries = read(path, name);
    if (!entries) throw Error(fmt::format("cannot add to {}: it is not a list of fieldfold's results", path.string()));
    if (!entries->empty()) return std::move(*entries);
  }
  return {};
}

// The history is what `load` believes, so it is the first to be written and the last to be removed.
std::size_t store(const Path& directory, const std::string& name, std::span<const Entry> entries) {
  const Path main = main_file(directory, name);
  const Path history = history_file(directory, name);
  if (entries.empty()) {
    remove_file(main);
    remove_file(history);
    return 0;
  }
  if (!has_bins(entries)) {
    const std::size_t end = write(main, entries);
    remove_file(history);
    return end;
  }
  const std::size_t end = write(history, entries);
  // A run may have gained or lost its phase bins at a restart. Its latest result decides.
  const Entry& last = entries.back();
  std::vector<Entry> shown;
  std::copy_if(entries.begin(), entries.end(), std::back_inserter(shown), [&](const Entry& entry) {
    return last.bin < 0 ? entry.bin < 0 : entry.bin >= 0 && entry.time == last.time;
  });
  if (last.bin < 0) {
    write(main, shown);
  } else {
    write_cycle(main, shown);
  }
  return end;
}

}  // namespace fieldfold::output::pvd
