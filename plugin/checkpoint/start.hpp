// Decides from its first interval which checkpoint a run goes on from. It sees no file and no array.
#pragma once

#include <optional>
#include <string>

#include "input/config.hpp"
#include "plugin/checkpoint/heading.hpp"

namespace fieldfold::plugin {

enum class Place { before, at, after };

/// Where a step ends, and where one with a dt begins, against a mark of that clock. Times match within half a step.
Place end_against(const Clock& clock, const Mark& mark, const fieldfold_step& step);
Place beginning_against(const Clock& clock, const Mark& mark, const fieldfold_step& step);

/// The call with a run's first interval, whose length is its dt, or the very first call if that has no dt.
struct FirstStep {
  fieldfold_step step{};
  bool is_first_call = true;
};

struct Start {
  enum class Kind {
    fresh,    ///< There is nothing to resume, or that is not wanted.
    rerun,    ///< The run begins where the saved run began.
    foreign,  ///< What is there is an average of saved steps, and is no part of this run.
    resume,   ///< The interval begins at the checkpoint.
    repeat,   ///< The call is the checkpoint's own step.
    replay,   ///< The checkpoint has the call's step, and later ones.
    gap,      ///< Steps since the checkpoint are lost.
  };
  Kind kind = Kind::fresh;
  std::size_t checkpoint = 0;  ///< The checkpoint's position among those kept.

  [[nodiscard]] bool has_checkpoint() const { return kind >= Kind::resume; }
};

/// `steps` is as in fieldfold_options. Throws where it cannot tell.
Start decide_start(const Catalogue& catalogue, const FirstStep& first_step, input::Resume resume, std::int32_t steps);

/// The newest checkpoint that is not after the first step's beginning.
std::optional<std::size_t> newest_before(const Catalogue& catalogue, const FirstStep& first_step);

/// Refuses a start for that reason, with the checkpoints' times and the ways out.
[[noreturn]] void refuse_start(const Catalogue& catalogue, const std::string& reason);

}  // namespace fieldfold::plugin
