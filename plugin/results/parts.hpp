// How an average's results are shared among meshes, files and ranks.
#pragma once

#include <vector>

#include "output/dataset.hpp"
#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

/// A lone rank writes one file with NaN in the holes, unless the holes are this many times its boxes.
inline constexpr std::int64_t most_sparse = 8;

/// The outputs that lie on one mesh, or in one table.
struct ResultPart {
  enum class Form {
    table,   ///< A line, a probe or a list.
    single,  ///< One file.
    pieces,  ///< Files that cover the mesh.
    blocks,  ///< Files that leave holes.
  };
  /// The outputs of one layout.
  struct Member {
    const StatePlan* state = nullptr;
    bool on_points = false;
    std::vector<int> outputs;
    std::vector<Placed> files;  ///< The values of each file, and the rank that writes it.
    Routes routes;
  };

  Form form = Form::single;
  output::Mesh mesh;
  std::vector<output::Extent> extents;  ///< Of each file.
  std::vector<Member> members;

  int axis = -1;                    ///< Of a table: the one that it runs along, if any.
  std::vector<double> coordinates;  ///< Along it, but for a list.
};

std::vector<ResultPart> plan_parts(const Plan& plan, const AveragePlan& average, const Ranks& ranks);

}  // namespace fieldfold::plugin
