// Helpers that the tests of the output share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "output/files.hpp"

namespace fieldfold::output {

namespace fs = std::filesystem;

inline std::string text_of(const Path& path) {
  std::string text(fs::file_size(path), ' ');
  std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text));
  return text;
}

/// Reads every file below a folder, by its relative name.
inline std::map<std::string, std::string> tree(const Path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = text_of(entry);
  }
  return files;
}

/// Returns the message of the Error that `action` throws.
std::string error_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// A test with an empty directory.
class Scratch : public testing::Test {
 protected:
  Scratch() {
    std::string pattern = fs::temp_directory_path() / "fieldfold-XXXXXX";
    out = ::mkdtemp(pattern.data());
  }
  ~Scratch() override { fs::remove_all(out); }

  std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& [name, text] : tree(out)) names.push_back(name);
    return names;
  }

  Path out;
};

/// While this guard lives, no file can be written beyond the given size.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

/// Forks a child that exits with 0 if `action` returns true.
pid_t spawn(const auto& action) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  try {
    ::_exit(action() ? 0 : 1);
  } catch (...) {
    ::_exit(2);
  }
}

/// Waits for a child, and returns true if it ended well or by SIGKILL.
inline bool ended_well(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/// Runs `action` in a child, and kills the child some time after it has begun.
bool kill_after(std::chrono::microseconds delay, const auto& action) {
  const pid_t child = spawn([&] {
    std::raise(SIGSTOP);
    action();
    return true;
  });
  ::waitpid(child, nullptr, WUNTRACED);
  ::kill(child, SIGCONT);
  std::this_thread::sleep_for(delay);
  ::kill(child, SIGKILL);
  return ended_well(child);
}

}  // namespace fieldfold::output
