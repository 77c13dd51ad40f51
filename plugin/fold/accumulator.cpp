#include "plugin/fold/accumulator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "plugin/fold/collapse.hpp"
#include "plugin/time/sampler.hpp"

namespace fieldfold::plugin {
namespace {

/// Of the weight. Other frequencies leak into a harmonic by at most this share of their amplitude.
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
    states.emplace_back(shape, context.devices.backend(shape.on_device), purpose);
}

void Accumulator::add(const Action& share, const Interval& interval, int slot) {
  if (tape_.size() == kernels::max_tape) fold();
  tape_.push_back({slot, interval.end, {.weight = share.weight, .fade = share.fade, .before = books.weight}});
  books.weight = tape_.back().sample.after();
  books.phase_time += (share.phase_time - books.phase_time) * (share.weight / books.weight);
  for (double& weight : books.aliased) weight *= share.fade;
  const std::vector<double>& harmonics = context_->average.config->harmonics;
  for (std::size_t harmonic = 0; harmonic < harmonics.size(); ++harmonic) {
    if (!aliases(harmonics[harmonic], share.spacing)) continue;
    books.aliased.resize(harmonics.size());
    books.aliased[harmonic] += share.weight;
  }
  books.extend({.begin = share.begin,
                .end = share.end,
                .samples = 1,
                .first_step = interval.count,
                .last_step = interval.count});
  is_pooled_ = false;
}

void Accumulator::fold() {
  if (tape_.empty()) return;
  for (std::size_t state = 0; state < context_->average.states.size(); ++state) {
    if (states[state].view().count > 0) fold_state(context_->average.states[state], states[state]);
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
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      sample.inputs[i] = context_->rings[plan.inputs[i].ring].plane(entry.slot, plan.inputs[i].component);
    }
    if (plan.weight) sample.weights = context_->rings[*plan.weight].plane(entry.slot, 0);
    if (plan.harmonic) {
      const double angle = angle_of(context_->average.config->harmonics[*plan.harmonic], entry.time);
      sample.cosine = std::cos(angle);
      sample.sine = std::sin(angle);
    } else if (plan.inputs.size() == 1 && !plan.weight) {
      context_->rings[plan.ring()].offer_reduction(entry.slot, fold, sample);
    }
  }
  state.backend().run(job);
}

void Accumulator::clear() {
  tape_.clear();
  is_pooled_ = false;
  if (std::exchange(books, {}).empty()) return;
  for (const RuleState& state : states) state.backend().run(kernels::Clear{state.view()});
}

void Accumulator::merge(Accumulator& later) {
  if (later.books.empty()) return;
  later.fold();
  for (std::size_t state = 0; state < context_->average.states.size(); ++state) {
    states[state].backend().run(
        kernels::Merge{states[state].view(), books.weight, later.states[state].view(), later.books.weight});
  }
  books.weight += later.books.weight;
  books.phase_time += (later.books.phase_time - books.phase_time) * (later.books.weight / books.weight);
  books.aliased.resize(std::max(books.aliased.size(), later.books.aliased.size()));
  std::ranges::transform(later.books.aliased, books.aliased, books.aliased.begin(), std::plus());
  books.extend(later.books);
  is_pooled_ = false;
}

void Accumulator::show() {
  fold();
  if (is_shown()) return;
  const std::size_t count = context_->average.states.size();
  for (std::size_t state = 0; state < count && !books.empty(); ++state) {
    collapse(context_->plan, context_->average.states[state], states[state], books.weight, states[count + state],
             context_->ranks);
  }
  is_pooled_ = true;
}

void Accumulator::finish(const Output::Component& component, double* out) const {
  const RuleState& state = shown(component.state);
  kernels::Finish job{.state = state.view(),
                      .weight = books.weight,
                      .quantity = component.quantity,
                      .first = component.first,
                      .second = component.second,
                      .is_known = !books.empty(),
                      .out = out};
  if (component.quantity == kernels::Quantity::standard_error) {
    const int field = context_->average.states[component.state].bars[component.first].field;
    const RuleState::Bar planes = state.bar(component.first);
    job.spread = planes.spread;
    job.span = planes.span;
    job.scale = planes.span != nullptr ? 1 : books.batches.scale(books.weight);
    job.is_known = books.verdicts.trusts(field);
  }
  if (const auto& harmonic = context_->average.states[component.state].harmonic)
    job.is_known &= books.resolves(*harmonic);
  state.backend().run(job);
}

}  // namespace fieldfold::plugin
