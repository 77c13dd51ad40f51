// Which of an average's outputs share their files.
#pragma once

#include <vector>

#include "plugin/plan/plan.hpp"

namespace fieldfold::plugin {

/// The outputs that lie on one VTK mesh, or in one table. It refers to nothing in the plan, and may outlive that.
struct ResultPart {
  /// The outputs of one ring.
  struct Member {
    std::vector<Output> outputs;
    std::shared_ptr<const Mesh> mesh;
    Layout layout;  ///< The layout of their finished values.
    FileLayout files;
    Routes routes;  ///< The routes from the layout to the files.
  };

  std::vector<Member> members;

  [[nodiscard]] const FileLayout& files() const { return members.front().files; }
};

std::vector<ResultPart> plan_parts(const Plan& plan, const AveragePlan& average);

}  // namespace fieldfold::plugin
