#include "plugin/time/time_state.hpp"

#include <algorithm>

namespace fieldfold::plugin {

bool StepActions::adds_to(std::size_t average) const {
  return std::ranges::count(actions[average], Action::Kind::add, &Action::kind) > 0;
}

void TimeState::advance(const input::Config& config, const fieldfold_step& step, StepActions& due) {
  const Interval earlier = clock.last;
  due.interval = clock.advance(step);
  windows.resize(config.averages.size());
  due.actions.resize(config.averages.size());
  for (auto& actions : due.actions) actions.clear();
  due.writes = due.checkpoints = due.exchanges = due.reads_state = false;
  due.repeats = !due.interval && !only_sets_clock(step) && clock.last.count > 0;
  if (!due.interval) return;

  due.writes = clock.has_ticked(config.output.every, earlier);
  due.checkpoints = config.checkpoint.enabled && clock.has_ticked(config.checkpoint.every, earlier);
  due.exchanges = due.interval->count % exchange_period == 0;
  due.reads_state = due.writes || due.checkpoints;

  for (std::size_t i = 0; i < windows.size(); ++i) windows[i].check_edges(config.averages[i], *due.interval);
  const std::optional<double> spacing = sampler.advance(config.sample, *due.interval);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    std::vector<Action>& actions = due.actions[i];
    windows[i].advance(config.averages[i], *due.interval, spacing, actions);
    if (config.averages[i].has_error_bars) end_batches(windows[i], actions);
    due.reads_state |=
        std::ranges::any_of(actions, [](const Action& action) { return action.kind != Action::Kind::add; });
  }
}

}  // namespace fieldfold::plugin
