// What is known of the checkpoints in a directory without reading their state.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/last_run.hpp"
#include "plugin/time/clock.hpp"

namespace fieldfold::plugin {

/// The first keys of a manifest.
struct Heading {
  static constexpr const char* live = "live";
  static constexpr const char* saved = "saved";

  Clock clock;
  std::string steps;                  ///< Whether its run was `live` or averaged `saved` steps. Format 1 does not say.
  bool is_automatic = false;          ///< Whether nobody asked for the checkpoint.
  std::vector<std::string> kept_for;  ///< The solver's own files of that step, relative to the output directory.

  void members(auto&& visit) {
    visit("clock", clock);
    visit("steps", steps);
    visit("is_automatic", is_automatic);
    visit("kept_for", kept_for);
  }
};

struct Listing : Heading {
  std::string path;

  void members(auto&& visit) {
    Heading::members(visit);
    visit("path", path);
  }
};

struct Catalogue {
  std::vector<Listing> kept;       ///< The checkpoints that a run can go on from, the oldest first.
  std::vector<Listing> abandoned;  ///< The checkpoints that rollbacks have abandoned.
  std::vector<Listing> replaced;   ///< The checkpoints that were replaced by runs that started afresh.
  std::vector<std::string> damaged;
  std::string damage;  ///< What is wrong with the damaged checkpoints.
  std::optional<output::RunExtent> last_run;

  void members(auto&& visit) {
    visit("kept", kept);
    visit("abandoned", abandoned);
    visit("replaced", replaced);
    visit("damaged", damaged);
    visit("damage", damage);
    visit("last_run", last_run);
  }
};

}  // namespace fieldfold::plugin
