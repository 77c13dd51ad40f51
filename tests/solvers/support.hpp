#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include <gtest/gtest.h>

#include <fieldfold/fieldfold.hpp>

/// Options that write no file and log nothing.
inline fieldfold::Options quiet(const std::string& yaml) {
  fieldfold::Options options;
  options.config_text = "output: false\n" + yaml;
  options.log = [](int, const char*) {};
  return options;
}

/// Options that write into an empty folder named after the test.
inline fieldfold::Options writing(const std::string& yaml) {
  fieldfold::Options options = quiet("");
  options.config_text = "output: {directory: .}\n" + yaml;
  options.base_directory = std::filesystem::absolute(testing::UnitTest::GetInstance()->current_test_info()->name());
  std::filesystem::remove_all(options.base_directory);
  std::filesystem::create_directory(options.base_directory);
  return options;
}

inline std::string contents(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Whether `action` throws an Error with that status, whose message has those words.
template <class Action>
testing::AssertionResult fails(fieldfold_status status, const std::string& words, Action action) {
  try {
    action();
  } catch (const fieldfold::Error& error) {
    if (error.status() == status && std::string(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "status " << error.status() << ": " << error.what();
  }
  return testing::AssertionFailure() << "it did not throw";
}
