#include "plugin/fold/collapse.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/math/weights.hpp"
#include "plugin/base/reproducible_sum.hpp"

namespace fieldfold::plugin {
namespace {

/// The least and the greatest of some numbers. Adding zero makes -0 into +0, so that their order cannot matter.
struct Range {
  double least = std::numeric_limits<double>::infinity();
  double greatest = -least;

  void add(double value) { add({value + 0.0, value + 0.0}); }
  void add(const Range& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
};

/// A table of `width` totals for each pooled cell.
template <class Total>
class PooledTotals {
 public:
  PooledTotals(std::int64_t cells, int width) : width_(width), totals_(cells * width) {}

  Total& at(std::int64_t cell, int which) { return totals_[cell * width_ + which]; }

  void add_up(Ranks& ranks) {
    totals_ = ranks.all_reduce(std::move(totals_), [](auto& into, const auto& later) {
      for (std::size_t i = 0; i < into.size(); ++i) into[i].add(later[i]);
    });
  }

 private:
  int width_;
  std::vector<Total> totals_;
};

/// The quotient can be a last digit off a value that all cells share, as on a wall. That would pass for a variance, and
/// give a constant a skewness of 1 or -1.
double pooled_mean(double sum, double weight, const Range& means) {
  if (!(weight > 0)) return 0;
  return means.least == means.greatest && std::isfinite(sum) ? means.least : sum / weight;
}

class Collapse {
 public:
  Collapse(const Plan& plan, const StatePlan& state, const RuleState& cells, double nominal_weight, RuleState& pool,
           Ranks& ranks)
      : plan_(plan),
        state_(state),
        cells_(cells),
        pool_(pool),
        ranks_(ranks),
        weights_(cells.get(cells.shape().weights_plane())) {
    for (double& weight : weights_) weight = kernels::decode_weight(weight, nominal_weight);
  }

  void run() {
    load_planes(0, moments_);
    pool_means();
    if (means_ < moments_) pool_central_sums();
    if (moments_ < width_) pool_records();
  }

 private:
  /// Holds just these planes in host memory.
  void load_planes(int first, int last) {
    planes_ = kernels::HostPlanes(width_);
    for (int plane = first; plane < last; ++plane) planes_[plane] = cells_.get(plane);
  }

  /// Calls `visit(cell, pooled cell, volume)` for each cell that counts.
  template <class Visit>
  void for_each_cell(Visit visit) const {
    const Field& field = plan_.field_of(state_.ring());
    const Layout& layout = *cells_.shape().layout;
    const Axes& collapsed = state_.region.collapsed;
    Axes wrapped{};
    Index pool_stride = state_.shown.region.strides(state_.shown.order);
    for (int axis = 0; axis < 3; ++axis) {
      wrapped[axis] = collapsed[axis] && field.mesh->periodic()[axis] && layout.region.lo[axis] == 0;
      if (collapsed[axis]) pool_stride[axis] = 0;
    }
    for (const Layout::Patch& patch : layout.patches) {
      const Index stride = patch.box.strides(layout.order);
      for (const Box& part : field.owned(patch.array, wrapped)) {
        for_each_index(intersect(part, patch.box), layout.order, [&](const Index& at) {
          const double volume = field.mesh->volume(at, field.on_nodes, collapsed);
          if (volume > 0)
            visit(patch.offset + patch.box.offset(at, stride), state_.shown.region.offset(at, pool_stride), volume);
        });
      }
    }
  }

  void pool_means() {
    const int volume_sum = means_;
    const int weight_sum = means_ + 1;
    PooledTotals<ReproducibleSum> sums(count_, means_ + 2);
    PooledTotals<Range> ranges(count_, means_);
    for_each_cell([&](std::int64_t cell, std::int64_t pooled, double volume) {
      const double weight = volume * weights_[cell];
      sums.at(pooled, volume_sum).add(volume);
      sums.at(pooled, weight_sum).add(weight);
      for (int mean = 0; mean < means_; ++mean) {
        sums.at(pooled, mean).add(weight * planes_[mean][cell]);
        if (weight > 0) ranges.at(pooled, mean).add(planes_[mean][cell]);
      }
    });
    sums.add_up(ranks_);
    ranges.add_up(ranks_);

    // Sums are kept for a unit of volume, so that a weight over the nominal one is still the coverage.
    volumes_.resize(count_);
    centres_.resize(count_ * means_);
    std::vector<double> plane(count_);
    for (std::int64_t pooled = 0; pooled < count_; ++pooled) {
      const double weight = sums.at(pooled, weight_sum).value();
      volumes_[pooled] = weight > 0 ? sums.at(pooled, volume_sum).value() : 1;
      plane[pooled] = kernels::encode_own_weight(weight / volumes_[pooled]);
      for (int mean = 0; mean < means_; ++mean) {
        centres_[pooled * means_ + mean] = pooled_mean(sums.at(pooled, mean).value(), weight, ranges.at(pooled, mean));
      }
    }
    pool_.set(pool_.shape().weights_plane(), plane);
    for (int mean = 0; mean < means_; ++mean) {
      set_pooled(mean, [&](std::int64_t pooled) { return centres_[pooled * means_ + mean]; });
    }
  }

  void pool_central_sums() {
    const int central = moments_ - means_;
    PooledTotals<ReproducibleSum> sums(count_, central);
    std::vector<double> cell_sums(width_);
    for_each_cell([&](std::int64_t cell, std::int64_t pooled, double volume) {
      if (weights_[cell] == 0) return;
      for (int plane = 0; plane < moments_; ++plane) cell_sums[plane] = planes_[plane][cell];
      kernels::recentre(state_.rule, cell_sums, weights_[cell], std::span(centres_).subspan(pooled * means_, means_));
      for (int sum = 0; sum < central; ++sum) sums.at(pooled, sum).add(volume * cell_sums[means_ + sum]);
    });
    sums.add_up(ranks_);
    for (int sum = 0; sum < central; ++sum) {
      set_pooled(means_ + sum, [&](std::int64_t pooled) { return sums.at(pooled, sum).value() / volumes_[pooled]; });
    }
  }

  void pool_records() {
    weights_ = std::vector<double>();  // Records depend on no weight, and the budget counts on this room.
    load_planes(moments_, width_);
    std::vector<std::int64_t> targets(cells_.view().count, -1);
    for_each_cell([&](std::int64_t cell, std::int64_t pooled, double) { targets[cell] = pooled; });
    kernels::HostPlanes pools(width_);
    for (int plane = moments_; plane < width_; ++plane) pools[plane].assign(count_, rule_.planes[plane].blank);
    kernels::merge_records(state_.rule, pools, planes_, targets);

    targets.resize(count_);
    std::iota(targets.begin(), targets.end(), 0);
    pools = ranks_.all_reduce(std::move(pools), [&](kernels::HostPlanes& into, const kernels::HostPlanes& later) {
      kernels::merge_records(state_.rule, into, later, targets);
    });
    for (int plane = moments_; plane < width_; ++plane) pool_.set(plane, pools[plane]);
  }

  template <class Value>
  void set_pooled(int plane, Value value_of) {
    std::vector<double> values(count_);
    for (std::int64_t pooled = 0; pooled < count_; ++pooled) values[pooled] = value_of(pooled);
    pool_.set(plane, values);
  }

  const Plan& plan_;
  const StatePlan& state_;
  const RuleState& cells_;
  RuleState& pool_;
  Ranks& ranks_;
  const kernels::RuleInfo& rule_ = kernels::describe(state_.rule);
  // A rule's planes are its means, then its sums, then its records.
  int means_ = rule_.count(kernels::Role::mean);
  int moments_ = means_ + rule_.count(kernels::Role::sum);
  int width_ = moments_ + rule_.count(kernels::Role::record);
  std::int64_t count_ = state_.shown.count;
  std::vector<double> weights_;
  kernels::HostPlanes planes_;
  std::vector<double> volumes_;
  std::vector<double> centres_;
};

}  // namespace

void collapse(const Plan& plan, const StatePlan& state, const RuleState& cells, double nominal_weight, RuleState& pool,
              Ranks& ranks) {
  Collapse(plan, state, cells, nominal_weight, pool, ranks).run();
}

}  // namespace fieldfold::plugin
