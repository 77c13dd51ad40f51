// A finite-volume mesh as fieldfold's flat list of cells.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include <labelIOList.H>
#include <volFields.H>

#include <fieldfold/fieldfold.hpp>

namespace fieldfold::openfoam {

template <class Type>
using VolField = Foam::GeometricField<Type, Foam::fvPatchField, Foam::volMesh>;

/// Calls `visit` with a value of each type that a volume field can hold, until it returns true.
template <class Visit>
bool any_type(Visit visit) {
  return visit(Foam::scalar{}) || visit(Foam::vector{}) || visit(Foam::symmTensor{}) || visit(Foam::tensor{});
}

/// This rank's cells, then its boundary faces. The faces have no volume, so they are averaged but count in no
/// diagnostic. Constraint patches (processor, cyclic, symmetry, ...) follow from the cells and are left out, which also
/// makes the list's members the same on every decomposition.
class CellList {
 public:
  explicit CellList(const Foam::fvMesh& mesh) : mesh_(mesh), size_(mesh.nCells()) {
    for (const Foam::fvPatch& patch : mesh.boundary()) {
      if (patch.size() == 0 || Foam::polyPatch::constraintType(patch.type())) continue;
      patches_.push_back(patch.index());
      size_ += patch.size();
    }
  }

  std::int64_t size() const { return size_; }

  /// Gives the averager this list as its grid. The call is collective.
  void describe_to(Averager& averager) const {
    std::vector<double> volumes(mesh_.V().begin(), mesh_.V().end());
    volumes.resize(size_, 0.0);
    const std::vector<std::int64_t> ids = global_ids();
    // renumberMesh gives the labels to other cells, which only their places can tell.
    std::vector<double> centres;
    const auto append = [&](const auto& points) {
      for (const Foam::point& point : points) centres.insert(centres.end(), point.begin(), point.end());
    };
    append(mesh_.cellCentres());
    for (const Foam::label patch : patches_) append(mesh_.boundaryMesh()[patch].faceCentres());
    const bool moves = mesh_.dynamic() || mesh_.pointsInstance() != mesh_.facesInstance();
    averager.grid(
        Grid::list(size_, volumes.data(), ids.empty() ? nullptr : ids.data()).centres(centres.data()).moving(moves));
  }

  /// Calls `visit(values, offset)` for the field's cells and each of its patches, with their place in the list.
  template <class Field, class Visit>
  void for_each_part(Field& field, Visit visit) const {
    std::int64_t offset = 0;
    const auto next = [&](auto& values) {
      visit(values, offset);
      offset += values.size();
    };
    if constexpr (std::is_const_v<Field>) {
      next(field.primitiveField());
      for (const Foam::label patch : patches_) next(field.boundaryField()[patch]);
    } else {
      next(field.primitiveFieldRef());
      for (const Foam::label patch : patches_) next(field.boundaryFieldRef()[patch]);
    }
  }

  /// Appends views of the field's own memory, one box for each part.
  template <class Type>
  void append_boxes(const char* name, const VolField<Type>& field, std::vector<Array>& boxes) const {
    for_each_part(field, [&](const Foam::Field<Type>& values, std::int64_t offset) {
      constexpr std::int64_t components = Foam::pTraits<Type>::nComponents;
      const auto* data = reinterpret_cast<const Foam::scalar*>(values.cdata());
      Array box = components == 1 ? Array(name, data, {values.size()}) : Array(name, data, {values.size(), components});
      boxes.push_back(box.at({offset}));
    });
  }

 private:
  /// Returns each cell's label in the undecomposed mesh and, for each face, the number of cells plus its label there.
  /// The list is empty if the mesh was made in parallel, and so has no such labels.
  std::vector<std::int64_t> global_ids() const {
    const bool decomposed = Foam::UPstream::parRun();
    const Foam::labelList cells = decomposed ? addressing("cellProcAddressing") : Foam::identity(mesh_.nCells());
    // The face labels count from 1, and their sign says whether the face was flipped.
    const Foam::labelList faces = decomposed ? addressing("faceProcAddressing") : Foam::identity(mesh_.nFaces(), 1);
    if (!Foam::returnReduceAnd(cells.size() == mesh_.nCells() && faces.size() == mesh_.nFaces())) return {};

    const std::int64_t all_cells = Foam::returnReduce(std::int64_t{mesh_.nCells()}, Foam::sumOp<std::int64_t>());
    std::vector<std::int64_t> ids(cells.begin(), cells.end());
    for (const Foam::label patch : patches_) {
      for (const Foam::label face : mesh_.boundaryMesh()[patch].range()) {
        ids.push_back(all_cells + Foam::mag(faces[face]) - 1);
      }
    }
    return ids;
  }

  Foam::labelList addressing(const char* name) const {
    return Foam::labelIOList(Foam::IOobject(name, mesh_.facesInstance(), Foam::polyMesh::meshSubDir, mesh_,
                                            Foam::IOobject::READ_IF_PRESENT, Foam::IOobject::NO_WRITE,
                                            Foam::IOobject::NO_REGISTER));
  }

  const Foam::fvMesh& mesh_;
  std::vector<Foam::label> patches_;
  std::int64_t size_;
};

}  // namespace fieldfold::openfoam
