// Results, described and copied into the host's arrays.
#pragma once

#include "fieldfold/fieldfold.h"
#include "plugin/fold/average.hpp"

namespace fieldfold::plugin {

/// One bin of one output.
class ResultReader {
 public:
  /// The names exist. Throws if there are no samples.
  ResultReader(const Plan& plan, const Average& average, const fieldfold_result& request);

  void describe(fieldfold_result& result) const;
  /// The average has been shown.
  void read(const fieldfold_array& into, Devices& devices) const;

 private:
  /// The array's box and strides along the grid's axes.
  [[nodiscard]] View place(const fieldfold_array& into) const;

  const Grid& grid_;
  const Output& output_;
  const StatePlan& state_;
  const Accumulator& accumulator_;
  output::Stamp stamp_;
  int bins_;
  Box box_;                  ///< All of the result; of a flat list, this rank's part.
  std::vector<int> axes_;    ///< Those that are left.
  std::int64_t origin_ = 0;  ///< Where the host's index 0 lies in a flat list.
};

}  // namespace fieldfold::plugin
