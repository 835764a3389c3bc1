/// @file
/// The bodies of equations/model_columns.hpp.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/compiled_model.hpp"
#include "greyfit/equations/model_columns.hpp"
#include "greyfit/io/to_experiment.hpp"

namespace greyfit {

namespace detail::equations {

/// From a column's unit to a quantity's, by the first reading that suits.
[[nodiscard]] inline std::optional<Conversion> conversion_to(std::string_view unit,
                                                             const Quantity& quantity) {
  for (const Unit& reading : unit_readings(unit, UnknownWords::label)) {
    if (reading.converts_to(quantity.unit)) {
      return conversion(reading, quantity.unit);
    }
  }
  return std::nullopt;
}

}  // namespace detail::equations

GREYFIT_INLINE ModelColumns::ModelColumns(const TextModel& model)
    : model_(model), signals_(model.input_signals()), inputs_(std::ssize(signals_)) {
  const std::vector<TextModel::Signal> outputs = model.output_signals();
  signals_.insert(signals_.end(), outputs.begin(), outputs.end());
  columns_.resize(signals_.size());
  std::ranges::transform(signals_, columns_.begin(), &TextModel::Signal::name);
}

GREYFIT_INLINE void ModelColumns::assign(std::string_view signal, std::string column) {
  const auto found = std::ranges::find(signals_, signal, &TextModel::Signal::name);
  if (found == signals_.end()) {
    std::string known;
    for (const TextModel::Signal& one : signals_) {
      known += (known.empty() ? "" : ", ") + one.name;
    }
    detail::fail("the model has no input or output '", signal, "'; choose from ", known);
  }
  columns_[found - signals_.begin()] = std::move(column);
}

GREYFIT_LAZY ModelRun ModelColumns::read(const Record& record) {
  return read(record, std::ssize(signals_));
}

GREYFIT_LAZY ModelRun ModelColumns::read_inputs(const Record& record) {
  return read(record, inputs_);
}

GREYFIT_INLINE std::vector<std::string> ModelColumns::output_units() const {
  std::vector<std::string> units(signals_.size() - inputs_);
  std::transform(signals_.begin() + inputs_, signals_.end(), units.begin(),
                 [](const TextModel::Signal& signal) { return signal.unit; });
  return units;
}

GREYFIT_LAZY ModelRun ModelColumns::read(const Record& record, Index count) {
  ModelRun run;
  std::vector<Conversion> conversions(count);
  for (Index k = 0; k < count; ++k) {
    conversions[k] = to_model(record, k, run.warnings);
  }
  Experiment& experiment = run.experiment;
  if (count == 0) {
    detail::require(checked_axis(record).unit == "s", record.name, " does not run along time");
    experiment = {.axis = record.axis->values, .name = record.name};
  } else {
    // An experiment needs an output, so with none the first input stands in.
    const auto first = columns_.begin() + (count > inputs_ ? inputs_ : 0);
    experiment = to_experiment(record, {.outputs = {first, columns_.begin() + count},
                                        .inputs = {columns_.begin(), columns_.begin() + inputs_},
                                        .needs_time = true});
  }
  if (count == inputs_) {
    experiment.outputs.resize(0, 0);
  }
  for (Index k = 0; k < count; ++k) {
    auto values = k < inputs_ ? experiment.inputs.col(k) : experiment.outputs.col(k - inputs_);
    std::transform(values.begin(), values.end(), values.begin(), conversions[k]);
  }
  place_in_time(record, run);
  return run;
}

GREYFIT_LAZY const Channel& ModelColumns::channel(const Record& record, Index k) const {
  try {
    return column(record, columns_[k]);
  } catch (const InvalidArgument& error) {
    const TextModel::Signal& signal = signals_[k];
    detail::fail(model_.compiled_->description.script.file, ":", signal.line, ":", signal.column,
                 ": '", signal.name, "' needs a column, but ", error.what(),
                 ". Name one with ModelColumns::assign");
  }
}

GREYFIT_LAZY Conversion ModelColumns::to_model(const Record& record, Index k,
                                               std::vector<Warning>& warnings) {
  using detail::equations::Description, detail::equations::Factors, detail::equations::Kind,
      detail::equations::Quantity, detail::equations::UnitSolver;
  const Description& model = model_.compiled_->description;
  const Index position =
      k < inputs_ ? model.names.all(Kind::input)[k] : model.names.all(Kind::output)[k - inputs_];
  const std::optional<Quantity>& wanted = model.units.quantities[position];
  const bool declared = !model.script.statements[position].unit.empty();
  const Channel& found = channel(record, k);
  std::string& unit = signals_[k].unit;
  const std::string subject = detail::concat(record.name, ": column '", found.name, "'");
  const auto assume = [&](const std::string& what) {
    warnings.push_back({"assumed_unit", detail::concat(subject, what, "; to be sure, give '",
                                                       signals_[k].name, "' a unit in the model")});
  };
  if (found.unit.empty()) {
    if (wanted && wanted->inferred && !wanted->factors.any && wanted->unit.factor != 1) {
      assume(" states no unit, and is taken to be in " + UnitSolver::symbol(wanted->unit));
    }
    return {};
  }
  std::optional<Conversion> change = wanted ? conversion_to(found.unit, *wanted) : std::nullopt;
  if (change && wanted->factors.any && change->factor != 1) {
    const Factors::Role role = wanted->factors.role(1 / change->factor);
    detail::require(role != Factors::Role::unclear, subject, " is in ", found.unit,
                    ", and a number in the formula of '", signals_[k].name,
                    "' may or may not be meant to convert to that. Units are converted for you: "
                    "take out any such factor, and give each other number a unit, as in: constant "
                    "share = 0.3 [1]");
    change = role == Factors::Role::physical ? change : std::nullopt;
  }
  if (!change) {
    unit = unit.empty() || (wanted && wanted->inferred && unit == model.units.labels[position])
               ? found.unit
               : unit;
    return conversion(found.unit, unit, subject);
  }
  if (change->offset != 0 && !wanted->absolute) {
    change->offset = 0;
    if (!declared) {
      assume(" is taken as a difference of temperatures");
    }
  }
  if (change->is_identity() && unit.empty()) {
    unit = found.unit;
  } else if (unit.empty()) {
    unit = UnitSolver::symbol(wanted->unit);
  }
  if (wanted->inferred && !change->is_identity()) {
    assume(detail::concat(" is converted from ", found.unit, " to ", unit,
                          ", which the equations imply"));
  }
  return *change;
}

GREYFIT_LAZY void ModelColumns::place_in_time(const Record& record, ModelRun& run) const {
  const detail::equations::Description& model = model_.compiled_->description;
  const detail::equations::ModelUnits& units = model.units;
  run.origin = record.origin;
  if (record.time_unit.empty() && units.seconds != 1) {
    run.experiment.axis *= units.seconds;
    run.origin *= units.seconds;
    run.warnings.push_back(
        {"time_unit",
         detail::concat(record.name, " states no unit of time, and is taken to be in ", units.time,
                        " as the model is; if it is not, set "
                        "ReadOptions::time_unit")});
  } else if (const auto change = find_conversion(record.time_unit, units.time);
             change && !change->is_identity() &&
             (model.reads_time() ||
              std::ranges::count(model.parameters, "", &Parameter::unit) > 0)) {
    run.warnings.push_back(
        {"time_unit",
         detail::concat(record.name, " has time in ", record.time_unit, ", but t is in ",
                        units.time, ", and rates that declare no unit are per ", units.time)});
  }
  if (run.origin != 0 && model.reads_time()) {
    run.warnings.push_back(
        {"clock_time", detail::concat("t is on the axis of ", record.name, ", which begins at ",
                                      std::to_string(run.origin), " s")});
    run.experiment.axis.array() += std::exchange(run.origin, 0);
  }
}

}  // namespace greyfit
