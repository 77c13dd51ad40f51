// The fields that the configuration names, as the first step shows them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "input/config.hpp"
#include "plugin/base/devices.hpp"
#include "plugin/base/ranks.hpp"
#include "plugin/space/array.hpp"
#include "plugin/space/grid.hpp"

namespace fieldfold::plugin {

using Declarations = std::map<std::string, Declaration>;

struct Field : Declaration {
  std::string name;
  kernels::Type type = kernels::Type::float64;
  bool on_device = false;
  std::optional<kernels::Number> missing;
  std::vector<Box> boxes;   ///< This rank's, in the order of its arrays.
  std::vector<Placed> all;  ///< Every rank's, in rank order.
  std::size_t first = 0;    ///< Where this rank's begin among those.

  /// The part of one of `boxes` that counts: without the nodes that an earlier box holds too, and without the last
  /// node of each axis in `wrapped`, which is the first again.
  [[nodiscard]] std::vector<Box> owned(std::size_t box, const Grid& grid, const Axes& wrapped) const;
};

struct Fields {
  Grid grid;
  Order order = c_order;
  std::vector<Field> list;

  [[nodiscard]] int find(std::string_view name) const;
};

/// One step's arrays: for each field, its boxes.
using Views = std::vector<std::vector<View>>;

/// Each once, in the order of the file.
std::vector<std::string> field_names(const input::Config& config);

/// What is known before any array has come.
Fields declared_fields(const input::Config& config, const Grid& grid, const Declarations& declarations);

/// As if one rank held each field whole.
void assume_arrays(Fields& fields, kernels::Type type);

/// Learns types and boxes, and the grid if need be. Collective.
void survey_arrays(Fields& fields, const input::Config& config, const Declarations& declarations,
                   const fieldfold_step& step, Devices& devices, Ranks& ranks);

/// Checks the step's arrays of the needed fields against what the survey found.
class ArrayReader {
 public:
  void read(const Fields& fields, const fieldfold_step& step, std::span<const char> needed, Devices& devices);
  [[nodiscard]] const Views& views() const { return views_; }

 private:
  Views views_;
  Views previous_;
};

}  // namespace fieldfold::plugin
