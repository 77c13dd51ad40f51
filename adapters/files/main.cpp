// The command line of `fieldfold`.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>

#include "average.hpp"
#include "check.hpp"
#include "console.hpp"

namespace fieldfold::files {
namespace {

constexpr int usage_error = 2;

/// The library that was built or installed with this program, unless FIELDFOLD_LIBRARY names another.
std::string library_path() {
  if (const char* named = std::getenv("FIELDFOLD_LIBRARY"); named && *named) return {};
  const std::filesystem::path bin = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::filesystem::path installed = bin / FIELDFOLD_BIN_TO_LIB / "libfieldfold.so";
  return std::filesystem::exists(installed) ? installed : bin.parent_path() / "lib/libfieldfold.so";
}

CLI::App* add_command(CLI::App& app, const char* name, const char* help, Options& options) {
  CLI::App* command = app.add_subcommand(name, help);
  command->add_option("CONFIG", options.config_path, "The YAML file")->required();
  return command;
}

int run(int argc, char** argv) {
  Options options;
  options.library = library_path();
  options.log = [](int level, const char* text) { level == FIELDFOLD_LOG_WARNING ? warn(text) : tell(text); };

  CLI::App app("Time averages of VTK files, and checks of fieldfold's configuration.", "fieldfold");
  app.set_version_flag("--version", [&] { return "fieldfold " + Library(options.library).version(); });
  app.require_subcommand(0, 1);

  AverageRequest series;
  CLI::App* averaging = add_command(app, "average", "Average a series of VTK files", options);
  averaging->add_option("SERIES", series.series, "A .pvd, a .series, or VTK files")->required();
  averaging->add_flag("--ignore-times", series.ignore_times, "Count every file equally, the first too");
  averaging->add_flag("--points", series.prefer_points, "Of an array on both cells and points, take the points");
  CLI::Option* continuing = averaging->add_flag("--continue", series.continues, "Add these files to the saved average");
  averaging->add_flag("--moving", series.is_moving, "The mesh has moved since the saved average")->needs(continuing);

  CheckRequest grid;
  CLI::App* checking = add_command(app, "check", "Validate a configuration and say what it will compute", options);
  CLI::Option* cells =
      checking->add_option("--cells", grid.cells, "The grid's size, such as 512x512x256, for the memory")
          ->delimiter('x')
          ->expected(1, 3);
  checking->add_option("--origin", grid.origin, "The grid's corner, for regions (default 0)")->needs(cells);
  checking->add_option("--spacing", grid.spacing, "The size of a cell, for regions (default 1)")->needs(cells);
  checking->add_option("--type", grid.type, "Of the fields (default float64)")
      ->check(CLI::IsMember({"float32", "float64"}));
  checking->add_option("--vectors", grid.vectors, "The fields that have three components");
  checking->add_option("--particles", grid.particles, "The fields that are lists of particles");

  const CLI::App* schema = app.add_subcommand("schema", "Print the JSON Schema of the configuration");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : usage_error;
  }
  if (*averaging) return average(options, series) ? EXIT_SUCCESS : EXIT_FAILURE;
  if (*checking) {
    const std::string text = check(options, grid);
    fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  } else if (*schema) {
    fmt::print("{}\n", Library(options.library).schema());
  } else {
    fmt::print(stderr, "{}", app.help());
    return usage_error;
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace fieldfold::files

int main(int argc, char** argv) {
  try {
    return fieldfold::files::run(argc, argv);
  } catch (const std::exception& error) {
    fieldfold::files::tell(fmt::format("error: {}", error.what()));
    return EXIT_FAILURE;
  }
}
