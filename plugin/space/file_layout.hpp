// How a mesh shares the values of a result among files and ranks.
#pragma once

#include <string>
#include <vector>

#include "output/dataset.hpp"
#include "plugin/space/box.hpp"

namespace fieldfold::plugin {

struct FileLayout {
  enum class Form {
    table,        ///< One CSV file holds a line, a probe or a list.
    rank_tables,  ///< Each rank has a CSV file for its own cells.
    single,       ///< One VTK file holds everything.
    pieces,       ///< Several VTK files cover the mesh.
    blocks,       ///< Several VTK files leave holes.
  };

  Form form = Form::single;
  std::vector<Placed> boxes;  ///< The values of each file, with the rank that writes it.
  Order order = c_order;      ///< The order of the values in a file.

  // These describe tables.
  std::string row_name;             ///< The name of the column that tells the rows apart. A probe has none.
  std::vector<double> coordinates;  ///< The values of that column. Without them the mesh's ids fill it.

  // These describe VTK files.
  bool on_points = false;
  output::Mesh mesh;
  std::vector<output::Extent> extents;  ///< The extent of each file.

  [[nodiscard]] bool is_table() const { return form == Form::table || form == Form::rank_tables; }

  /// Whether the arrays of both can stand side by side in the same files.
  [[nodiscard]] bool can_share(const FileLayout& other) const {
    const bool has_ids = !row_name.empty() && coordinates.empty();
    return form == other.form && mesh == other.mesh && extents == other.extents && row_name == other.row_name &&
           coordinates == other.coordinates &&
           (has_ids ? boxes == other.boxes : std::ranges::equal(boxes, other.boxes, {}, &Placed::rank, &Placed::rank));
  }
};

}  // namespace fieldfold::plugin
