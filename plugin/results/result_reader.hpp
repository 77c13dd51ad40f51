// Results, described and copied into the solver's arrays.
#pragma once

#include "fieldfold/fieldfold.h"
#include "plugin/fold/average.hpp"

namespace fieldfold::plugin {

/// The reader of one bin of one output.
class ResultReader {
 public:
  /// Throws if there are no samples.
  ResultReader(const Plan& plan, const Average& average, const fieldfold_result& request);

  void describe(fieldfold_result& result) const;
  /// The average must have been shown.
  void read(const fieldfold_array& into, Devices& devices) const;

 private:
  /// The array's box and strides along the mesh's axes.
  [[nodiscard]] View place(const fieldfold_array& into) const;

  const Output& output_;
  const StatePlan& state_;
  const Accumulator& accumulator_;
  output::Stamp stamp_;
  int bins_;
  Box box_;                ///< As much of the result as this rank can address.
  std::vector<int> axes_;  ///< The axes of the mesh that the result has.
  Index origin_{};         ///< The mesh's index of the solver's index 0.
};

}  // namespace fieldfold::plugin
