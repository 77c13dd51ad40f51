#include "tests/support/files.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace fieldfold::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> cut(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::vector<std::string> list_results(const std::string& directory) {
  std::vector<std::string> files = list_files(directory);
  std::erase_if(files,
                [](const auto& file) { return file.starts_with("checkpoint/") || file.starts_with("previous/"); });
  return files;
}

}  // namespace

ScratchDirectory::ScratchDirectory()
    : before_(fs::current_path()), path_(fs::temp_directory_path() / "fieldfold-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  fs::current_path(path_);
}

ScratchDirectory::~ScratchDirectory() {
  fs::current_path(before_);
  fs::remove_all(path_);
}

std::string read_file(const std::string& path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void write_file(const std::string& path, const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }

std::vector<std::string> list_files(const std::string& directory) {
  std::vector<std::string> files;
  if (!fs::exists(directory)) return files;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file() && entry.path().filename() != ".lock")
      files.push_back(entry.path().lexically_relative(directory));
  }
  std::sort(files.begin(), files.end());
  return files;
}

void move_directory(const std::string& from, const std::string& to) { fs::rename(from, to); }

void copy_directory(const std::string& from, const std::string& to) { fs::copy(from, to, fs::copy_options::recursive); }

void remove_directory(const std::string& path) { fs::remove_all(path); }

std::map<std::string, Values> read_table(const std::string& path) {
  const std::vector<std::string> rows = cut(read_file(path), '\n');
  const std::vector<std::string> names = cut(rows.at(0), ',');
  std::map<std::string, Values> columns;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const std::vector<std::string> cells = cut(rows[row], ',');
    if (cells.size() != names.size()) throw std::runtime_error(path + " has a broken row: " + rows[row]);
    for (std::size_t n = 0; n < names.size(); ++n) columns[names[n]].push_back(std::stod(cells[n]));
  }
  return columns;
}

std::string summary(const std::vector<std::string>& keys) {
  YAML::Node node = YAML::LoadFile(out + "/summary.yaml");
  for (const std::string& key : keys) node.reset(node[key]);
  return node.Scalar();
}

std::vector<Values> summary_gaps() { return YAML::LoadFile(out + "/summary.yaml")["gaps"].as<std::vector<Values>>(); }

std::vector<Frame> read_series(const std::string& path, const std::string& array) {
  const std::string command = "'" FIELDFOLD_READ_SERIES "' " + path + " " + array + " > series.txt";
  if (std::system(command.c_str()) != 0) throw std::runtime_error("VTK cannot read " + array + " from " + path);
  std::vector<Frame> frames;
  for (const std::string& line : cut(read_file("series.txt"), '\n')) {
    const std::vector<std::string> words = cut(line, ' ');
    Frame& frame = frames.emplace_back(Frame{std::stod(words.at(0)), words.at(1)});
    for (std::size_t n = 2; n < words.size(); ++n) (n < 8 ? frame.bounds : frame.values).push_back(std::stod(words[n]));
  }
  return frames;
}

std::string file_difference(const std::string& first, const std::string& second) {
  const std::vector<std::string> files = list_results(first);
  const std::vector<std::string> others = list_results(second);
  std::vector<std::string> unmatched;
  std::set_symmetric_difference(files.begin(), files.end(), others.begin(), others.end(),
                                std::back_inserter(unmatched));
  if (!unmatched.empty()) return "only one directory has " + unmatched[0];
  if (files.empty()) return "there are no files";

  for (const std::string& file : files) {
    const std::string bytes = read_file(fs::path(first) / file);
    const std::string other = read_file(fs::path(second) / file);
    if (bytes == other) continue;
    const auto at = std::mismatch(bytes.begin(), bytes.end(), other.begin(), other.end()).first - bytes.begin();
    const auto from = std::max<std::ptrdiff_t>(at - 60, 0);
    return file + " differs:\n" + bytes.substr(from, 160) + "\n  and\n" + other.substr(from, 160);
  }
  return {};
}

}  // namespace fieldfold::test
