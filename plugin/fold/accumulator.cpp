#include "plugin/fold/accumulator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "plugin/fold/collapse.hpp"
#include "plugin/time/sampler.hpp"

namespace fieldfold::plugin {
namespace {

/// The share of the weight that may be aliased. Other frequencies leak into a harmonic by at most this share of their
/// amplitude.
constexpr double most_aliased = 0.01;

/// Whole turns go first, and the product's rounding error is put back, so that a late time costs no digits.
double angle_of(double frequency, double time) {
  const double turns = frequency * time;
  return 2 * std::numbers::pi * (turns - std::round(turns) + std::fma(frequency, time, -turns));
}

}  // namespace

void Bookkeeping::extend(const Bookkeeping& later) {
  if (empty()) {
    begin = later.begin;
    first_step = later.first_step;
  }
  samples += later.samples - (!empty() && last_step == later.first_step ? 1 : 0);
  end = later.end;
  last_step = later.last_step;
}

bool Bookkeeping::resolves(std::size_t harmonic) const {
  return harmonic >= aliased.size() || aliased[harmonic] <= most_aliased * weight;
}

Accumulator::Accumulator(const AverageContext& context) : context_(&context) {
  const std::string purpose = fmt::format("the state of '{}'", context.average.config->name);
  for (const StateShape& shape : context.shapes)
    states_.emplace_back(shape, context.devices.backend(shape.space), purpose);
}

void Accumulator::add(const Action& share, const Interval& interval, int slot) {
  if (tape_.size() == kernels::max_tape) fold();
  tape_.push_back({slot, {.weight = share.weight, .fade = share.fade, .before = books_.weight, .time = interval.end}});
  books_.weight = tape_.back().sample.after();
  books_.phase_time += (share.phase_time - books_.phase_time) * (share.weight / books_.weight);
  for (double& weight : books_.aliased) weight *= share.fade;
  const std::vector<double>& harmonics = context_->average.config->harmonics;
  for (std::size_t harmonic = 0; harmonic < harmonics.size(); ++harmonic) {
    if (!aliases(harmonics[harmonic], share.spacing)) continue;
    books_.aliased.resize(harmonics.size());
    books_.aliased[harmonic] += share.weight;
  }
  books_.extend({.begin = share.begin,
                 .end = share.end,
                 .samples = 1,
                 .first_step = interval.count,
                 .last_step = interval.count});
  is_pooled_ = false;
}

void Accumulator::fold() {
  if (tape_.empty()) return;
  for (std::size_t state = 0; state < context_->average.states.size(); ++state) {
    if (states_[state].view().count > 0) fold_state(context_->average.states[state], states_[state]);
  }
  tape_.clear();
}

void Accumulator::fold_state(const StatePlan& plan, const RuleState& state) {
  kernels::Job job(std::in_place_type<kernels::Fold>);
  auto& fold = std::get<kernels::Fold>(job);
  fold.state = state.view();
  fold.expect_gaps = plan.has_gaps;
  for (const Entry& entry : tape_) {
    kernels::Sample& sample = fold.tape[fold.count++] = entry.sample;
    for (std::size_t i = 0; i < plan.operands.size(); ++i) {
      sample.inputs[i] = context_->rings[plan.operands[i].ring].plane(entry.slot, plan.operands[i].component);
    }
    if (plan.weight) sample.weights = context_->rings[*plan.weight].plane(entry.slot, 0);
    if (plan.harmonic) {
      const double angle = angle_of(context_->average.config->harmonics[*plan.harmonic], sample.time);
      sample.cosine = std::cos(angle);
      sample.sine = std::sin(angle);
    } else if (plan.operands.size() == 1 && !plan.weight) {
      context_->rings[plan.ring()].offer_reduction(entry.slot, fold, sample);
    }
  }
  state.backend().run(job);
}

void Accumulator::clear() {
  tape_.clear();
  is_pooled_ = false;
  if (std::exchange(books_, {}).empty()) return;
  for (const RuleState& state : states_) state.backend().run(kernels::Clear{state.view()});
}

void Accumulator::merge(Accumulator& later) {
  if (later.books_.empty()) return;
  later.fold();
  for (std::size_t state = 0; state < context_->average.states.size(); ++state) {
    states_[state].backend().run(
        kernels::Merge{states_[state].view(), books_.weight, later.states_[state].view(), later.books_.weight});
  }
  books_.weight += later.books_.weight;
  books_.phase_time += (later.books_.phase_time - books_.phase_time) * (later.books_.weight / books_.weight);
  books_.aliased.resize(std::max(books_.aliased.size(), later.books_.aliased.size()));
  std::ranges::transform(later.books_.aliased, books_.aliased, books_.aliased.begin(), std::plus());
  books_.extend(later.books_);
  is_pooled_ = false;
}

void Accumulator::show() {
  fold();
  if (is_shown()) return;
  const std::size_t count = context_->average.states.size();
  for (std::size_t state = 0; state < count && !books_.empty(); ++state) {
    collapse(context_->plan, context_->average.states[state], states_[state], books_.weight, states_[count + state],
             context_->ranks);
  }
  is_pooled_ = true;
}

void Accumulator::finish(const Output& output, int component, double* out) const {
  const auto [index, operand, quantity] = output.components[component];
  const RuleState& state = shown(index);
  const kernels::State& view = state.view();
  const bool is_bar = output.definition.method == Statistic::Method::error_bar;
  const bool is_known = !books_.empty() && (!output.harmonic || books_.resolves(*output.harmonic)) &&
                        (!is_bar || books_.verdicts.trusts(context_->average.states[index].bars_field.value()));
  if (!is_known) {
    state.backend().run(kernels::Scatter{
        .extent = {1, 1, view.count}, .to = reinterpret_cast<std::byte*>(out), .to_stride = {0, 0, sizeof(double)}});
  } else if (is_bar) {
    const double scale = state.shape().has_own_weights ? 1 : books_.batches.scale(books_.weight);
    state.backend().run(kernels::FinishBar{view, books_.weight, state.bar(operand), scale, out});
  } else {
    kernels::Finish job{kernels::view_as(quantity.rule, view, operand), books_.weight, quantity.which};
    if (output.definition.method == Statistic::Method::coverage) job.if_empty = 0;
    job.out = out;
    state.backend().run(job);
  }
}

void Accumulator::restore(const Bookkeeping& books, const std::function<void(int, int, std::span<double>)>& load) {
  clear();
  books_ = books;
  for (int state = 0; state < std::ssize(states_) && !books.empty(); ++state) {
    const std::vector<kernels::PlaneInfo> planes = states_[state].shape().planes();
    for (int plane = 0; plane < std::ssize(planes); ++plane) {
      std::vector<double> values(states_[state].view().count, planes[plane].blank);
      load(state, plane, values);
      states_[state].set(plane, values);
    }
  }
}

}  // namespace fieldfold::plugin
