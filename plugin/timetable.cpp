#include "plugin/timetable.hpp"

#include <algorithm>

namespace fieldfold::plugin {

bool Agenda::adds_to(std::size_t average) const {
  return std::ranges::count(events[average], Event::Kind::add, &Event::kind) > 0;
}

void Timetable::advance(const input::Config& config, const fieldfold_step& step, Agenda& agenda) {
  const Interval earlier = clock.last;
  agenda.interval = clock.advance(step);
  schedules.resize(config.averages.size());
  agenda.events.resize(config.averages.size());
  for (auto& events : agenda.events) events.clear();
  agenda.writes = agenda.checkpoints = agenda.exchanges = agenda.reads_state = false;
  agenda.repeats = !agenda.interval && !only_sets_clock(step) && clock.last.count > 0;
  if (!agenda.interval) return;

  agenda.writes = clock.has_ticked(config.output.every, earlier);
  agenda.checkpoints = config.checkpoint.enabled && clock.has_ticked(config.checkpoint.every, earlier);
  agenda.exchanges = agenda.interval->count % exchange_period == 0;
  agenda.reads_state = agenda.writes || agenda.checkpoints;

  for (std::size_t i = 0; i < schedules.size(); ++i) schedules[i].check_edges(config.averages[i], *agenda.interval);
  const std::optional<double> spacing = sampler.advance(config.sample, *agenda.interval);
  for (std::size_t i = 0; i < schedules.size(); ++i) {
    std::vector<Event>& events = agenda.events[i];
    schedules[i].advance(config.averages[i], *agenda.interval, spacing, events);
    if (has_error_bars(config.averages[i])) end_batches(schedules[i], events);
    agenda.reads_state |=
        std::ranges::any_of(events, [](const Event& event) { return event.kind != Event::Kind::add; });
  }
}

}  // namespace fieldfold::plugin
