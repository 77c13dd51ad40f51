// A selection's table, and its points for ParaView.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/types.hpp"
#include "plugin/base/outbox.hpp"

namespace fieldfold::plugin {

/// The index or one kept field, within a record.
struct RecordMember {
  std::string name;
  int offset = 0;
  int components = 1;
  bool is_integer = false;
};

class SelectionFiles {
 public:
  SelectionFiles(Outbox& outbox, const input::Selection& config, const std::vector<RecordMember>& members);

  void write(std::int64_t step, double time, std::vector<kernels::Number> records);

 private:
  class Target;
  Outbox* outbox_;
  std::shared_ptr<Target> target_;  ///< Only the writer's thread uses it.
};

}  // namespace fieldfold::plugin
