// fieldfold's results as OpenFOAM fields.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "cell_list.hpp"

namespace fieldfold::openfoam {

class ResultFields {
 public:
  /// The dimensions of the solver's fields, by name.
  using Dimensions = std::map<std::string, Foam::dimensionSet>;

  ResultFields(const Foam::fvMesh& mesh, const CellList& cells, Dimensions dimensions)
      : mesh_(mesh), cells_(cells), dimensions_(std::move(dimensions)) {}

  /// Registers and writes the results that have samples: those that close has cut short, or else all others. OpenFOAM
  /// cannot read NaN, so `undefined` takes its place. The call is collective.
  void write(Averager& averager, double undefined, bool cut_short) const {
    for (const ResultName& name : averager.results()) {
      try {
        const fieldfold_result result = averager.describe(name);
        if ((result.cut_short != 0) == cut_short) write(result, name, averager.result(name), undefined);
      } catch (const Error& error) {
        if (error.status() != FIELDFOLD_ERROR_NO_RESULT) throw;
      }
    }
  }

 private:
  void write(const fieldfold_result& result, const ResultName& name, std::vector<double> values,
             double undefined) const {
    const Foam::word label = field_name(result, name);
    const int components = std::max(result.components, 1);
    const auto is_undefined = [](double value) { return !std::isfinite(value); };
    if (Foam::returnReduceAnd(std::all_of(values.begin(), values.end(), is_undefined))) {
      Foam::Info << "fieldfold: " << label << " is not defined yet, and is not written" << Foam::endl;
      return;
    }
    std::replace_if(values.begin(), values.end(), is_undefined, undefined);
    if (components == 6 && is_tensor_of_vector(result)) to_openfoam_order(values);

    // `collapse` leaves one value, which every cell is given.
    const int stride = result.dimensions == 0 ? 0 : components;
    const Foam::dimensionSet dimensions = dimensions_of(result);
    const bool written = any_type([&](auto type) {
      if (Foam::pTraits<decltype(type)>::nComponents != components) return false;
      write_field<decltype(type)>(label, dimensions, values.data(), stride);
      return true;
    });
    if (written) return;
    for (int c = 0; c < components; ++c) {
      write_field<Foam::scalar>(label + "_c" + std::to_string(c), dimensions, values.data() + c, stride);
    }
  }

  template <class Type>
  void write_field(const Foam::word& label, const Foam::dimensionSet& dimensions, const double* values,
                   int stride) const {
    auto* field = mesh_.getObjectPtr<VolField<Type>>(label);
    if (!field) {
      // With AUTO_WRITE the solver would write it before this step's sample is in.
      const Foam::IOobject io(label, mesh_.time().timeName(), mesh_, Foam::IOobject::NO_READ, Foam::IOobject::NO_WRITE);
      field = &Foam::regIOobject::store(new VolField<Type>(io, mesh_, Foam::dimensioned<Type>(dimensions)));
    }
    cells_.for_each_part(*field, [&](Foam::Field<Type>& part, std::int64_t offset) {
      for (Foam::label i = 0; i < part.size(); ++i) {
        for (Foam::direction c = 0; c < Foam::pTraits<Type>::nComponents; ++c) {
          Foam::setComponent(part[i], c) = values[(offset + i) * stride + c];
        }
      }
    });
    field->correctBoundaryConditions();
    if (!field->write()) throw Error(FIELDFOLD_ERROR_FILE, "cannot write " + field->objectPath());
  }

  static Foam::word field_name(const fieldfold_result& result, const ResultName& name) {
    // OpenFOAM takes a name that ends in _0 for an old time level, and its tools pass it over.
    std::string statistic = name.statistic;
    const std::size_t last = statistic.find_last_not_of("0123456789");
    if (statistic[last] == '_') statistic.erase(last, 1);
    std::string label = std::string(name.average) + '_' + name.field + '_' + statistic;
    if (result.bins > 0) label += "_bin" + std::to_string(name.bin);
    // A window may have ended in the same step, and so have the same time directory.
    if (result.cut_short) label += "_partial";
    return label;
  }

  /// A symmetric tensor of the solver's has six components too, and they are in OpenFOAM's order already.
  bool is_tensor_of_vector(const fieldfold_result& result) const {
    return result.statistic == std::string("covariance") && dimensions_.count(result.field) > 0;
  }

  /// XX YY ZZ XY YZ XZ becomes XX XY XZ YY YZ ZZ.
  static void to_openfoam_order(std::vector<double>& tensors) {
    for (auto t = tensors.begin(); t != tensors.end(); t += 6) {
      const std::array ordered{t[0], t[3], t[5], t[1], t[4], t[2]};
      std::copy(ordered.begin(), ordered.end(), t);
    }
  }

  Foam::dimensionSet dimensions_of(const fieldfold_result& result) const {
    Foam::dimensionSet dimensions = Foam::pow(Foam::dimTime, result.unit_time);
    for (const char* field : result.unit_fields) {
      if (field != nullptr) dimensions.reset(dimensions * dimensions_.at(field));
    }
    return dimensions;
  }

  const Foam::fvMesh& mesh_;
  const CellList& cells_;
  Dimensions dimensions_;
};

}  // namespace fieldfold::openfoam
