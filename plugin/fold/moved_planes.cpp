#include "plugin/fold/moved_planes.hpp"

namespace fieldfold::plugin {

PlaneSource moved_planes(const Average& from, const Average& to, Ranks& ranks) {
  std::vector<Routes> routes;
  for (std::size_t state = 0; state < to.shapes().size(); ++state) {
    routes.emplace_back(*from.shapes()[state].layout, to.shapes()[state].layout->all, ranks.rank());
  }
  return [&, routes = std::move(routes)](const PlaneId& id, std::span<double> values) {
    const Layout& before = *from.shapes()[id.state].layout;
    const Layout& after = *to.shapes()[id.state].layout;
    const std::vector<double> held = from.read(id);
    const std::array sent{held.data()};
    const auto deliveries = routes[id.state].exchange(before, sent, ranks);
    for (const Layout::Patch& patch : after.patches) {
      Routes::fill(before, sent, deliveries, 0, after.block(patch, values.data()));
    }
  };
}

}  // namespace fieldfold::plugin
