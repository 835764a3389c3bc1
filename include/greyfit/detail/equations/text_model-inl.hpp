/// @file
/// The bodies of equations/text_model.hpp.
#pragma once

#include <algorithm>
#include <fstream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/cpp_writer.hpp"
#include "greyfit/detail/equations/remarks.hpp"
#include "greyfit/detail/equations/text_dynamics.hpp"
#include "greyfit/detail/equations/text_simulator.hpp"
#include "greyfit/detail/ode/lane_simulator.hpp"
#include "greyfit/equations/text_model.hpp"

namespace greyfit {

namespace detail::equations {

[[nodiscard]] inline std::vector<TextModel::Signal> signals_of(const Description& model,
                                                               Kind kind) {
  std::vector<TextModel::Signal> signals;
  for (const Index position : model.names.all(kind)) {
    const Statement& statement = model.script.statements[position];
    signals.push_back({statement.name, model.units.labels[position], statement.place.line,
                       statement.place.column});
  }
  return signals;
}

/// The line of a rate, with a term added to its formula.
[[nodiscard]] inline std::string line_with_term(const Script& script, const Statement& rate,
                                                std::string_view term) {
  const std::string& line = script.lines[rate.place.line - 1];
  const std::size_t start = line.find('=') + 1;
  const std::size_t end = std::min(line.find_first_of("[;#"), line.size());
  const std::string_view formula = reading::trim(std::string_view(line).substr(start, end - start));
  const bool compares = formula.find_first_of("<>=\xE2") != std::string_view::npos;
  return concat(line.substr(0, start), compares ? " (" : " ", formula, compares ? ")" : "", " + ",
                term, end < line.size() ? " " : "", line.substr(end));
}

}  // namespace detail::equations

GREYFIT_INLINE TextModel::TextModel(std::string_view text, const Integration& integration,
                                    std::string_view name)
    : compiled_(std::make_shared<const detail::equations::CompiledModel>(text, name)),
      integration_(integration) {}

GREYFIT_INLINE const std::vector<Parameter>& TextModel::parameters() const {
  return compiled_->description.parameters;
}

GREYFIT_INLINE Index TextModel::outputs() const {
  return std::ssize(compiled_->description.outputs);
}

GREYFIT_INLINE Index TextModel::states() const { return compiled_->description.layout.states; }

GREYFIT_INLINE std::vector<TextModel::Signal> TextModel::input_signals() const {
  return signals_of(compiled_->description, detail::equations::Kind::input);
}

GREYFIT_INLINE std::vector<TextModel::Signal> TextModel::output_signals() const {
  return signals_of(compiled_->description, detail::equations::Kind::output);
}

GREYFIT_INLINE const std::string& TextModel::time_unit() const {
  return compiled_->description.units.time;
}

GREYFIT_INLINE const std::vector<Curve>& TextModel::curves() const {
  return compiled_->description.curves;
}

GREYFIT_INLINE std::vector<double> TextModel::arguments_of(Index curve,
                                                           const Eigen::VectorXd& values,
                                                           const Experiment& experiment) const {
  detail::equations::Description probe = compiled_->description;
  probe.outputs = probe.arguments.at(curve);
  if (probe.outputs.empty()) {
    return {};
  }
  TextModel shown = *this;
  shown.compiled_ = std::make_shared<const detail::equations::CompiledModel>(std::move(probe));
  shown.simulator_ = nullptr;
  Eigen::MatrixXd arguments(experiment.samples(), shown.outputs());
  shown.predict(detail::as_span(values), experiment, arguments);
  return {arguments.data(), arguments.data() + arguments.size()};
}

GREYFIT_INLINE TextModel TextModel::with_term(Index state, std::string_view term, double value,
                                              std::string name) const {
  using detail::equations::Description, detail::equations::Kind, detail::equations::Statement;
  detail::require(state >= 0 && state < states(), "there is no state ", state, " among ", states());
  const Description& model = compiled_->description;
  const std::string& subject = model.statement(Kind::state, state).name;
  for (int count = 1; name.empty(); ++count) {
    name = detail::concat(subject, "_term", count > 1 ? std::to_string(count) : "");
    name = model.names[name] < 0 ? name : "";
  }
  std::vector<std::string> longer = lines();
  const auto lengthen = [&](const Statement& statement) {
    longer[statement.place.line - 1] =
        line_with_term(model.script, statement, detail::concat(name, "*(", term, ")"));
  };
  lengthen(model.script.statements[model.names[subject + "'"]]);
  const auto starting_at = [&](double start) {
    std::string text;
    for (const std::string& line : longer) {
      text += line + "\n";
    }
    return TextModel(detail::concat(text, "parameter ", name, " = ", detail::exact_digits(start)),
                     integration_, model.script.file);
  };
  const auto trial = starting_at(1).compiled_;
  // An output that spells the rate out, as an accelerometer's may, must go on reading it.
  for (Index k = 0; k < outputs(); ++k) {
    const auto reads_rate = [&](const Description& in) { return in.outputs[k] == in.rates[state]; };
    if (const Statement& output = model.statement(Kind::output, k);
        reads_rate(model) && !reads_rate(trial->description) && output.value.size() > 1) {
      lengthen(output);
    }
  }
  // The term may be converted on its way into the rate.
  return starting_at(value / trial->description.units.rate_factors[state]);
}

GREYFIT_INLINE std::vector<Disturbance> TextModel::disturbances() const {
  return compiled_->description.disturbances;
}

GREYFIT_INLINE bool TextModel::starts_from_formula(Index state) const {
  detail::require(state >= 0 && state < states(), "there is no state ", state, " among ", states());
  return compiled_->description.starts_from_formula(state);
}

GREYFIT_LAZY Eigen::VectorXd TextModel::initial_state(const Eigen::VectorXd& values) const {
  detail::require(values.size() == std::ssize(parameters()), "the model has ", parameters().size(),
                  " parameters with its initial state, but ", values.size(), " values were given");
  const detail::equations::Description& model = compiled_->description;
  return detail::as_vector(model.graph.values(model.initial, detail::as_span(values)));
}

GREYFIT_INLINE std::vector<Warning> TextModel::warnings() const {
  return warnings_of(compiled_->description);
}

GREYFIT_INLINE const std::vector<std::string>& TextModel::lines() const {
  return compiled_->description.script.lines;
}

GREYFIT_INLINE std::vector<std::string> TextModel::events() const {
  const std::vector<detail::equations::Remark> places = rough_places(compiled_->description);
  std::vector<std::string> lines(places.size());
  std::ranges::transform(places, lines.begin(), [](const detail::equations::Remark& remark) {
    return detail::concat("line ", remark.place.line, ": ", remark.text);
  });
  return lines;
}

GREYFIT_LAZY std::string TextModel::to_cpp(std::string_view name,
                                           std::span<const Parameter> unknowns) const {
  detail::require(unknowns.empty() || unknowns.size() == parameters().size(), "the model has ",
                  parameters().size(), " parameters with its initial state, but ", unknowns.size(),
                  " were given");
  return detail::equations::CppWriter(compiled_->description)
      .header(name, unknowns.empty() ? parameters() : unknowns);
}

GREYFIT_INLINE std::shared_ptr<const detail::Simulator> TextModel::simulator(
    const Experiment& experiment) const {
  if (simulator_ && &simulator_->course.experiment == &experiment) {
    return simulator_;
  }
  const auto plain = std::make_shared<const detail::equations::TextSimulator<>>(
      compiled_, std::make_shared<const detail::Course>(experiment, integration_));
  const bool steps_at_first_sample =
      plain->course.lead() > 0 && compiled_->description.any_before();
  return compiled_->traced && !steps_at_first_sample
             ? detail::with_lanes(plain, compiled_->traced, false)
             : plain;
}

GREYFIT_INLINE TextModel TextModel::prepare(const Experiment& experiment) const {
  TextModel copy = *this;
  copy.simulator_ = simulator(experiment);
  return copy;
}

GREYFIT_INLINE void TextModel::predict(std::span<const double> values, const Experiment& experiment,
                                       Eigen::MatrixXd& predicted) const {
  JacobianRows rows({}, [&](const JacobianBlock& block) {
    for (Index row = 0; row < block.size; ++row) {
      predicted(block.samples[row], block.outputs[row]) = block.rows(row, 0);
    }
  });
  jacobian(values, experiment, rows);
  rows.finish();
}

GREYFIT_INLINE void TextModel::jacobian(std::span<const double> values,
                                        const Experiment& experiment, JacobianRows& rows) const {
  detail::Leg whole{.count = experiment.samples(), .rows = &rows};
  simulator(experiment)->advance({values, rows.wanted()}, {&whole, 1});
}

GREYFIT_LAZY detail::ErasedOdeModel TextModel::erased() const {
  const std::string obstacle = filter_obstacle(compiled_->description);
  detail::require(obstacle.empty(), obstacle);
  detail::require(integration_.integrator != Integrator::radau,
                  "a Kalman filter takes explicit steps, so it cannot use Integrator::radau");
  const auto alone = [model = compiled_](const detail::DynamicsSetting& setting) {
    return std::make_unique<detail::equations::TextDynamics<>>(model, setting);
  };
  const auto in_lanes = [model = compiled_](const detail::DynamicsSetting& setting) {
    return detail::traced_dynamics(model->formulas(), setting);
  };
  detail::ErasedOdeModel erased{
      .parameters = parameters(),
      .integration = integration_,
      .states = states(),
      .outputs = outputs(),
      .dynamics = {alone, in_lanes},
      .check = [model = *this](const Experiment& run) { static_cast<void>(model.prepare(run)); },
      .inputs_before = compiled_->description.before};
  if (!compiled_->description.delays.empty()) {
    erased.delays = [model = compiled_](std::span<const double> values, std::span<double> delays) {
      std::ranges::copy(model->description.graph.values(model->description.delays, values),
                        delays.begin());
    };
  }
  return erased;
}

GREYFIT_INLINE TextModel read_model(const std::filesystem::path& path,
                                    const Integration& integration) {
  std::ifstream file(path, std::ios::binary);
  detail::require<FileError>(file.is_open(), "cannot open ", path.string());
  std::string text(detail::equations::most_bytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  detail::require<FileError>(!file.bad(), "cannot read ", path.string());
  text.resize(static_cast<std::size_t>(file.gcount()));
  return TextModel(text, integration, path.string());
}

}  // namespace greyfit
