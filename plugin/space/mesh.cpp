#include "plugin/space/mesh.hpp"

#include <stdexcept>

#include "plugin/space/cell_list.hpp"
#include "plugin/space/structured_mesh.hpp"

namespace fieldfold::plugin {

void Mesh::place(View& view, std::string_view name) const {
  if (view.length != nullptr) refuse("{} has a `length`, but is no particle field", name);
}

double Mesh::coordinate(const Index& /*at*/, const Axes& /*on_nodes*/, int /*which*/) const {
  throw std::logic_error("this mesh has no coordinates");
}

Region Mesh::region(const Axes& on_nodes, const input::Average& average) const {
  if (average.region[0].kind != input::Cut::Kind::all) {
    fail(FIELDFOLD_ERROR_CONFIG, "{}: '{}' has a region, but a flat list of cells has no coordinates", average.where,
         average.name);
  }
  for (const int letter : {1, 2}) refuse_axis(letter, average);
  return {box(on_nodes), {average.collapse[0], false, false}, {average.collapse[0], true, true}};
}

FileLayout Mesh::files(const Variable& /*variable*/, const Region& region, const Layout& shown, int rank_count) const {
  if (region.collapsed[0]) return {.form = FileLayout::Form::table, .boxes = {{0, shown.region}}};
  return {.form = rank_count > 1 ? FileLayout::Form::rank_tables : FileLayout::Form::table,
          .boxes = join_boxes(shown.all),
          .row_name = "cell"};
}

void Mesh::refuse_axis(int letter, const input::Average& average) {
  const bool is_cut = average.region[letter].kind != input::Cut::Kind::all;
  if (!is_cut && !average.collapse[letter]) return;
  fail(FIELDFOLD_ERROR_CONFIG, "{}: the {} of '{}' names the axis {}, which the grid does not have", average.where,
       is_cut ? "region" : "collapse", average.name, "xyz"[letter]);
}

std::shared_ptr<Mesh> read_mesh(const fieldfold_grid& given) {
  if (given.is_list != 0 || given.volumes != nullptr || given.ids != nullptr) return std::make_shared<CellList>(given);
  return std::make_shared<StructuredMesh>(given);
}

}  // namespace fieldfold::plugin
