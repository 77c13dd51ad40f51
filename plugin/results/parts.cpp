#include "plugin/results/parts.hpp"

#include <algorithm>

namespace fieldfold::plugin {

std::vector<ResultPart> plan_parts(const Plan& plan, const AveragePlan& average) {
  std::vector<ResultPart> parts;
  for (const int ring : average.rings) {
    ResultPart::Member member{.mesh = plan.field_of(ring).mesh};
    std::ranges::copy_if(average.outputs, std::back_inserter(member.outputs),
                         [&](const Output& output) { return average.state_of(output).ring() == ring; });
    if (member.outputs.empty()) continue;
    const StatePlan& state = average.state_of(member.outputs.front());
    member.layout = state.shown;
    member.files = plan.files_of(state);
    if (!average.is_collapsed) member.routes = Routes(member.layout, member.files.boxes, plan.rank);

    const auto same =
        std::ranges::find_if(parts, [&](const ResultPart& part) { return part.files().can_share(member.files); });
    (same != parts.end() ? *same : parts.emplace_back()).members.push_back(std::move(member));
  }
  return parts;
}

}  // namespace fieldfold::plugin
