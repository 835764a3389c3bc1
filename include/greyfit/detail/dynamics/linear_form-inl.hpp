/// @file
/// The bodies of analysis/linear_form.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <optional>
#include <vector>

#include "greyfit/analysis/linear_form.hpp"
#include "greyfit/detail/dynamics/equilibrium.hpp"
#include "greyfit/detail/dynamics/spread.hpp"

namespace greyfit {
namespace detail::dynamics {

/// With 0 for a real part that is only rounding error, as of an undamped or a conserved motion.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXcd clean_poles(const StateSpace& system) {
  Eigen::VectorXcd roots = poles(system);
  const double negligible = 1e-14 * std::abs(roots[roots.size() - 1]);
  for (std::complex<double>& root : roots) {
    root.real(std::abs(root.real()) > negligible ? root.real() : 0);
  }
  return roots;
}

GREYFIT_LAZY OperatingPoint completed_point(const FittedModel& model, OperatingPoint point) {
  model.require_values();
  const ModelAccess& access = model.access();
  if (point.inputs.size() == 0) {
    point.inputs.setZero(access.inputs);
  }
  if (point.state.size() == 0) {
    point.state = model.initial_state();
  }
  require(point.inputs.size() == access.inputs && point.state.size() == access.states &&
              point.inputs.allFinite() && point.state.allFinite(),
          "the operating point needs ", access.inputs, " inputs and ", access.states,
          " states, all finite");
  return point;
}

/// A LinearForm up to its delays.
GREYFIT_LAZY [[nodiscard]] inline LinearForm slopes_at_rest(const ModelAccess& model,
                                                            const Eigen::VectorXd& values,
                                                            const OperatingPoint& point) {
  VectorField field(model, values, point.inputs);
  std::optional<Eigen::VectorXd> rest = nearest_equilibrium(field, point.state);
  rest = rest ? rest : nearest_equilibrium(field, run_down(field, point.state));
  const char* round_off = "round the switch off, as tanh(v / 0.01) does sign(v)";
  require<EvaluationError>(
      rest.has_value(),
      "no equilibrium was found at these inputs; try other inputs, or a state nearer to one",
      model.smooth(values) ? ""
                           : concat(". It cannot lie at a limit, or on a switch: ", round_off));
  field.move_to(*rest);
  require<EvaluationError>(!field.on_a_switch(),
                           "the equilibrium lies on a switch, where the rates have no slope; ",
                           round_off);
  const hybrid::Equations& equations = field.equations();
  for (Index k = 0; k < std::ssize(equations.lower); ++k) {
    require<EvaluationError>(
        Interval{equations.lower[k], equations.upper[k]}.contains((*rest)[k]), "at these inputs '",
        model.parameters[values.size() - model.states + k].name,
        "' runs into its limit, where small changes do not move it; try other inputs");
  }
  LinearForm form{point.inputs, *rest, field(VectorField::outputs)};
  form.system = {field.by_state(VectorField::rates), field.by_input(VectorField::rates),
                 field.by_state(VectorField::outputs), field.by_input(VectorField::outputs)};
  require<EvaluationError>(
      std::isfinite(form.system.a.sum() + form.system.b.sum() + form.system.c.sum() +
                    form.system.d.sum()),
      "a slope is infinite at the equilibrium, as that of a square root is at 0; try other inputs");
  form.delays.setZero(model.inputs);
  std::ranges::copy(equations.delays, form.delays.data());
  if (field.changes_with_time()) {
    form.warnings.push_back({"time_varying", "the rates depend on the time, which is taken as 0"});
  }
  return form;
}

/// Even in the logarithm, with more across each sharp peak.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd frequencies_around(
    const Eigen::VectorXcd& roots) {
  constexpr int even = 150;
  constexpr int across_peak = 20;
  constexpr double sharp = 0.1;  // The even ones resolve a damping ratio above it.
  const double fastest = std::abs(roots[roots.size() - 1]);
  const double highest = fastest > 0 ? fastest : 1;
  double lowest = highest;
  std::vector<double> rates;
  for (const std::complex<double> root : roots) {
    lowest = std::abs(root) > 0 ? std::min(lowest, std::abs(root)) : lowest;
    const double width = std::max(std::abs(root.real()), 1e-6 * root.imag());
    for (int k = 0; k < across_peak && width < sharp * root.imag(); ++k) {
      rates.push_back(root.imag() + width * std::sinh(0.3 * (k - 0.5 * (across_peak - 1))));
    }
  }
  for (int k = 0; k <= even; ++k) {
    rates.push_back(0.1 * lowest * std::pow(100 * highest / lowest, 1.0 * k / even));
  }
  std::ranges::sort(rates);
  return as_vector(rates) / (2 * std::numbers::pi);
}

/// The members of an UncertainPole, for each pole in turn.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd pole_figures(const Eigen::VectorXcd& roots) {
  std::vector<double> figures;
  for (const std::complex<double> root : roots) {
    figures.insert(figures.end(),
                   {root.real(), root.imag(), -1 / root.real(),
                    std::abs(root) / (2 * std::numbers::pi), (0 - root.real()) / std::abs(root)});
  }
  return as_vector(figures);
}

/// Each of `roots` in the place of the nearest of `order`.
[[nodiscard]] inline Eigen::VectorXcd paired(Eigen::VectorXcd roots,
                                             const Eigen::VectorXcd& order) {
  for (Index k = 0; k < roots.size(); ++k) {
    for (Index j = k + 1; j < roots.size(); ++j) {
      if (std::norm(roots[j] - order[k]) < std::norm(roots[k] - order[k])) {
        std::swap(roots[j], roots[k]);
      }
    }
  }
  return roots;
}

/// For each output and each input in turn: the gain, the magnitudes, and the unwrapped phases,
/// which start within half a turn of those in `near` unless that is empty.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd response_figures(
    const LinearForm& form, const Eigen::VectorXd& frequency_hz, const Eigen::VectorXd& near) {
  constexpr double turn = 2 * std::numbers::pi;
  const Index lines = frequency_hz.size();
  const Index inputs = form.system.d.cols();
  Eigen::MatrixXd figures(1 + 2 * lines, form.system.d.size());
  Eigen::VectorXd phases = Eigen::VectorXd::Zero(figures.cols());
  for (Index line = -1; line < lines; ++line) {
    const Eigen::MatrixXcd all = transfer_matrix(form.system, line < 0 ? 0 : frequency_hz[line]);
    for (Index k = 0; k < figures.cols(); ++k) {
      const std::complex<double> one = all(k / inputs, k % inputs);
      if (line < 0) {
        figures(0, k) = one.real();
        phases[k] = near.size() > 0 ? near[k * figures.rows() + 1 + lines] : 0;
        continue;
      }
      phases[k] += std::remainder(std::arg(one) - phases[k], turn);
      figures(1 + line, k) = std::abs(one);
      figures(1 + lines + line, k) =
          phases[k] - turn * frequency_hz[line] * form.delays[k % inputs];
    }
  }
  return figures.reshaped();
}

}  // namespace detail::dynamics

GREYFIT_LAZY LinearForm linear_form(const FittedModel& model, const OperatingPoint& point) {
  namespace dynamics = detail::dynamics;
  LinearForm form = dynamics::slopes_at_rest(model.access(), model.values(),
                                             dynamics::completed_point(model, point));
  const Eigen::VectorXcd roots = dynamics::clean_poles(form.system);
  form.frequency_hz = dynamics::frequencies_around(roots);
  const Eigen::VectorXd central = dynamics::response_figures(form, form.frequency_hz, {});
  const auto figures_of = [&](const LinearForm& one) {
    const Eigen::VectorXd of_poles =
        dynamics::pole_figures(dynamics::paired(dynamics::clean_poles(one.system), roots));
    Eigen::VectorXd all(of_poles.size() + central.size());
    all.head(of_poles.size()) = of_poles;
    all.tail(central.size()) = dynamics::response_figures(one, form.frequency_hz, central);
    return all;
  };
  const dynamics::Spread spread(model.values(), model.covariance());
  const Eigen::VectorXd value = figures_of(form);
  const Eigen::VectorXd sd = spread.sd(value, [&](std::size_t probe) {
    return figures_of(dynamics::slopes_at_rest(model.access(), spread.probes()[probe],
                                               {form.inputs, form.equilibrium}));
  });

  Index at = 0;
  const auto next = [&] {
    ++at;
    return Uncertain{value[at - 1], sd[at - 1]};
  };
  for (Index k = 0; k < roots.size(); ++k) {
    form.poles.push_back({next(), next(), next(), next(), next()});
  }
  const Index lines = form.frequency_hz.size();
  form.responses.resize(form.outputs.size());
  for (std::vector<LinearResponse>& of_output : form.responses) {
    for (Index input = 0; input < form.inputs.size(); ++input, at += 2 * lines) {
      const Uncertain gain = next();
      of_output.push_back({gain, value.segment(at, lines), sd.segment(at, lines),
                           value.segment(at + lines, lines), sd.segment(at + lines, lines)});
    }
  }
  if (roots.real().maxCoeff() > 0) {
    form.warnings.push_back(
        {"unstable", "this equilibrium is unstable; for another, start from another state"});
  }
  return form;
}

}  // namespace greyfit
