#include "plugin/accumulator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "plugin/collapse.hpp"
#include "plugin/sampler.hpp"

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

void Tally::extend(const Tally& later) {
  if (empty()) {
    begin = later.begin;
    first_step = later.first_step;
  }
  samples += later.samples - (!empty() && last_step == later.first_step ? 1 : 0);
  end = later.end;
  last_step = later.last_step;
}

bool Tally::resolves(std::size_t harmonic) const {
  return harmonic >= aliased.size() || aliased[harmonic] <= most_aliased * weight;
}

Accumulator::Accumulator(const Workshop& shop) : shop_(&shop) {
  const std::string purpose = fmt::format("the state of '{}'", shop.average.config->name);
  for (const TermShape& shape : shop.shapes) terms.emplace_back(shape, shop.devices.backend(shape.on_device), purpose);
}

void Accumulator::add(const Event& share, const Interval& interval, int slot) {
  if (tape_.size() == kernels::max_tape) fold();
  tape_.push_back({slot, interval.end, {.weight = share.weight, .fade = share.fade, .before = tally.weight}});
  tally.weight = tape_.back().sample.after();
  tally.phase_time += (share.phase_time - tally.phase_time) * (share.weight / tally.weight);
  for (double& weight : tally.aliased) weight *= share.fade;
  const std::vector<double>& harmonics = shop_->average.config->harmonics;
  for (std::size_t harmonic = 0; harmonic < harmonics.size(); ++harmonic) {
    if (!aliases(harmonics[harmonic], share.spacing)) continue;
    tally.aliased.resize(harmonics.size());
    tally.aliased[harmonic] += share.weight;
  }
  tally.extend({.begin = share.begin,
                .end = share.end,
                .samples = 1,
                .first_step = interval.count,
                .last_step = interval.count});
  is_pooled_ = false;
}

void Accumulator::fold() {
  if (tape_.empty()) return;
  for (std::size_t term = 0; term < shop_->average.terms.size(); ++term) {
    if (terms[term].state().count > 0) fold_term(shop_->average.terms[term], terms[term]);
  }
  tape_.clear();
}

void Accumulator::fold_term(const TermPlan& plan, const Term& term) {
  kernels::Job job(std::in_place_type<kernels::Fold>);
  auto& fold = std::get<kernels::Fold>(job);
  fold.state = term.state();
  fold.expect_gaps = plan.has_gaps;
  for (const Entry& entry : tape_) {
    kernels::Sample& sample = fold.tape[fold.count++] = entry.sample;
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      sample.inputs[i] = shop_->sources[plan.inputs[i].source].plane(entry.slot, plan.inputs[i].component);
    }
    if (plan.weight) sample.weights = shop_->sources[*plan.weight].plane(entry.slot, 0);
    if (plan.harmonic) {
      const double angle = angle_of(shop_->average.config->harmonics[*plan.harmonic], entry.time);
      sample.cosine = std::cos(angle);
      sample.sine = std::sin(angle);
    } else if (plan.inputs.size() == 1 && !plan.weight) {
      shop_->sources[plan.source()].offer_reduction(entry.slot, fold, sample);
    }
  }
  term.backend().run(job);
}

void Accumulator::clear() {
  tape_.clear();
  is_pooled_ = false;
  if (std::exchange(tally, {}).empty()) return;
  for (const Term& term : terms) term.backend().run(kernels::Clear{term.state()});
}

void Accumulator::merge(Accumulator& later) {
  if (later.tally.empty()) return;
  later.fold();
  for (std::size_t term = 0; term < shop_->average.terms.size(); ++term) {
    terms[term].backend().run(
        kernels::Merge{terms[term].state(), tally.weight, later.terms[term].state(), later.tally.weight});
  }
  tally.weight += later.tally.weight;
  tally.phase_time += (later.tally.phase_time - tally.phase_time) * (later.tally.weight / tally.weight);
  tally.aliased.resize(std::max(tally.aliased.size(), later.tally.aliased.size()));
  std::ranges::transform(later.tally.aliased, tally.aliased, tally.aliased.begin(), std::plus());
  tally.extend(later.tally);
  is_pooled_ = false;
}

void Accumulator::show() {
  fold();
  if (is_shown()) return;
  const std::size_t count = shop_->average.terms.size();
  for (std::size_t term = 0; term < count && !tally.empty(); ++term) {
    collapse(shop_->plan, shop_->average.terms[term], terms[term], tally.weight, terms[count + term], shop_->ranks);
  }
  is_pooled_ = true;
}

void Accumulator::finish(const Output::Component& component, double* out) const {
  const Term& term = shown(component.term);
  kernels::Finish job{.state = term.state(),
                      .weight = tally.weight,
                      .quantity = component.quantity,
                      .first = component.first,
                      .second = component.second,
                      .is_known = !tally.empty(),
                      .out = out};
  if (component.quantity == kernels::Quantity::standard_error) {
    const int field = shop_->average.terms[component.term].bars[component.first].field;
    const Term::Bar planes = term.bar(component.first);
    job.spread = planes.spread;
    job.span = planes.span;
    job.scale = planes.span != nullptr ? 1 : tally.batches.scale(tally.weight);
    job.is_known = tally.verdicts.trusts(field);
  }
  if (const auto& harmonic = shop_->average.terms[component.term].harmonic) job.is_known &= tally.resolves(*harmonic);
  term.backend().run(job);
}

}  // namespace fieldfold::plugin
