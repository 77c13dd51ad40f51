#include "plugin/base/node.hpp"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <limits>

#include "plugin/base/checksum.hpp"

namespace fieldfold::plugin {
namespace {

/// Returns a number that is the same on just those ranks that name the same thing on the same node.
std::uint64_t key_on_node(std::string_view thing) {
  utsname system{};
  uname(&system);
  return Checksum().add(system.nodename).add("/").add(thing).value();
}

}  // namespace

double share_of_cores(Ranks& ranks) {
  if (ranks.alone()) return 1;
  struct Binding {
    std::uint64_t node;
    cpu_set_t cores;
  };
  Binding mine{key_on_node("cores")};
  sched_getaffinity(0, sizeof mine.cores, &mine.cores);
  std::vector<Binding> neighbours = ranks.all_gather<Binding>({mine});
  std::erase_if(neighbours, [&](const Binding& other) { return other.node != mine.node; });

  // On a node with more cores than the set can name, none is known.
  if (CPU_COUNT(&mine.cores) == 0) return 1 / static_cast<double>(neighbours.size());
  double cores = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    const auto has_it = [core](const Binding& binding) { return CPU_ISSET(core, &binding.cores) != 0; };
    if (has_it(mine)) cores += 1 / static_cast<double>(std::ranges::count_if(neighbours, has_it));
  }
  return cores / CPU_COUNT(&mine.cores);
}

double share_of_memory(std::span<const kernels::Headroom> pools, double need, Ranks& ranks) {
  struct Claim {
    std::uint64_t pool;
    double need;
  };
  need = std::max(need, 1.0);
  std::vector<Claim> claims;
  for (const kernels::Headroom& each : pools) {
    if (!each.pool.empty()) claims.push_back({key_on_node(each.pool), need});
  }
  claims = ranks.all_gather(std::move(claims));

  double least = std::numeric_limits<double>::infinity();
  for (const kernels::Headroom& each : pools) {
    const std::uint64_t key = key_on_node(each.pool);
    double needs = 0;
    for (const Claim& claim : claims) needs += claim.pool == key ? claim.need : 0;
    least = std::min(least, static_cast<double>(each.bytes) * need / std::max(needs, need));
  }
  return least;
}

}  // namespace fieldfold::plugin
