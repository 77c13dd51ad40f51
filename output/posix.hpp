// The system calls behind the files, with errors that name the path.
#pragma once

#include <cerrno>
#include <cstddef>
#include <string_view>

#include "output/files.hpp"

namespace fieldfold::output {

/// The suffix of a NewFile's name until it is committed.
inline constexpr std::string_view temporary_suffix = ".fieldfold-tmp";

/// Throws "cannot <action> <path>: <cause>".
[[noreturn]] void fail(std::string_view action, const Path& path, int cause = errno);

void write_at(int descriptor, std::size_t offset, std::string_view bytes, const Path& path);

/// A file that is changed in place.
class OldFile {
 public:
  explicit OldFile(Path path);
  OldFile(const OldFile&) = delete;
  OldFile& operator=(const OldFile&) = delete;
  ~OldFile();

  void write(std::size_t offset, std::string_view bytes) { write_at(descriptor_, offset, bytes, path_); }
  void truncate(std::size_t size);
  /// Network file systems report a failed write only here.
  void close();

 private:
  Path path_;
  int descriptor_;
};

/// The text of a file, of which only the pages looked at are read. A missing file is empty.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view text() const { return {static_cast<const char*>(data_), size_}; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace fieldfold::output
