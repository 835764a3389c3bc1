/// @file
/// The forced nonlinear oscillator with one degree of freedom:
///
///     mass q'' + sum of coefficient * term(q, q') = forcing
///     measured = (q, q' or q'') + output_offset
///
///     Problem problem{OscillatorModel{{.terms = {"linear_damping", "linear_stiffness"}}}, run};
///     const Estimate fit = OutputError{}.estimate(problem);
///
/// Motion alone fixes only ratios to the mass, so `mass` is held at 1 unless you fix it
/// at another value, or fix something else and release it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "greyfit/ode/ode_model.hpp"
#include "greyfit/oscillator/term.hpp"

namespace greyfit {

/// What drives an oscillator, and the parameters that this adds.
enum class Forcing : std::uint8_t {
  none,        ///< A free decay.
  harmonic,    ///< `amplitude` cos(`frequency` t + `phase`); only the frequency is shared by runs.
  quadrature,  ///< The same as `cosine` cos(w s) + `sine` sin(w s), s counting from a run's start.
  input,       ///< `input_gain` (the experiment's input - `input_offset`).
};

/// What the sensor reads.
enum class Measured : std::uint8_t { displacement, velocity, acceleration };

namespace detail {

/// Such as "kg/(m^2 s)".
[[nodiscard]] inline std::string unit_product(
    const std::vector<std::pair<std::string, int>>& factors) {
  std::array<std::string, 2> sides;
  for (const auto& [unit, power] : factors) {
    if (power != 0 && !unit.empty()) {
      std::string& side = sides[power < 0 ? 1 : 0];
      const bool compound = unit.find_first_of("/^ ") != std::string::npos && power != 1;
      side += concat(side.empty() ? "" : " ", compound ? "(" + unit + ")" : unit,
                     std::abs(power) > 1 ? concat("^", std::abs(power)) : "");
    }
  }
  const auto& [above, below] = sides;
  if (below.empty()) {
    return above;
  }
  const bool several = below.find(' ') != std::string::npos;
  return concat(above.empty() ? "1" : above, "/", several ? "(" + below + ")" : below);
}

}  // namespace detail

/// An OdeSystem. Its parameters are `mass`, each term's coefficient, those of the forcing,
/// `output_offset`, and for each run `initial_displacement` and `initial_velocity`.
///
/// Coulomb friction adds the fixed parameter `friction_smoothing`: sign(v) is taken as
/// tanh(v / friction_smoothing), because derivatives through a jump are silently wrong.
/// WeakForm and OutputError replace its default of 0 by a thousandth of the RMS velocity.
struct Oscillator {
  /// The damping and restoring forces.
  std::vector<Term> terms{"linear_damping", "quadratic_damping", "linear_stiffness",
                          "cubic_stiffness"};
  Forcing forcing = Forcing::none;             ///< What drives it.
  Measured measured = Measured::displacement;  ///< What its output is.
  std::string displacement_unit = "m";         ///< Units label the results; nothing is converted.
  std::string mass_unit{};                     ///< Empty for coefficients per unit mass.
  std::string input_unit{};                    ///< Of a sampled input.

  static constexpr int states = 2;  ///< Displacement and velocity.

  /// See OdeSystem.
  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all{
        {.name = "mass", .unit = mass_unit, .value = 1, .lower = 0, .fixed = true}};
    for (const Term& term : terms) {
      all.push_back(term.coefficient());
      if (term.kind() != detail::TermKind::custom) {
        const detail::TermEntry& entry = detail::term_table[static_cast<int>(term.kind())];
        all.back().unit = unit(1, entry.length_power, entry.time_power);
      }
    }
    if (forcing == Forcing::input) {
      all.push_back({.name = "input_gain", .unit = unit(1, 1, -2, -1), .value = 1});
      all.push_back({.name = "input_offset", .unit = input_unit});
    } else if (forcing != Forcing::none) {
      const bool polar = forcing == Forcing::harmonic;
      const std::string force = unit(1, 1, -2);
      all.push_back({.name = "frequency", .unit = "rad/s", .lower = 0});
      all.push_back(
          {.name = polar ? "amplitude" : "cosine", .unit = force, .per_experiment = true});
      all.push_back({.name = polar ? "phase" : "sine",
                     .unit = polar ? "rad" : force,
                     .per_experiment = true});
    }
    all.push_back({.name = "output_offset", .unit = unit(0, 1, -static_cast<int>(measured))});
    if (std::ranges::count(terms, detail::TermKind::coulomb_friction, &Term::kind) > 0) {
      all.push_back(
          {.name = "friction_smoothing", .unit = unit(0, 1, -1), .lower = 0, .fixed = true});
    }
    return all;
  }

  /// See OdeSystem.
  [[nodiscard]] std::vector<Parameter> initial_state() const {
    return {{.name = "initial_displacement", .unit = unit(0, 1, 0)},
            {.name = "initial_velocity", .unit = unit(0, 1, -1)}};
  }

  /// See OdeSystem.
  void derivative(const auto& at, auto& rate) const { rate = {at.state[1], acceleration(at)}; }

  /// See OdeSystem.
  void output(const auto& at, auto& outputs) const {
    const auto& offset = at.parameters[output_offset_position()];
    if (measured == Measured::acceleration) {
      outputs[0] = acceleration(at) + offset;
    } else {
      outputs[0] = at.state[measured == Measured::velocity ? 1 : 0] + offset;
    }
  }

  /// q'' at an OdePoint.
  [[nodiscard]] auto acceleration(const auto& at) const {
    using Scalar = std::remove_cvref_t<decltype(at.state[0])>;
    Scalar force = -resistance(at.state[0], at.state[1], at.time, at.parameters);
    const Scalar* drive = &at.parameters[terms.size() + 1];
    if (forcing == Forcing::input) {
      force += drive[0] * (at.input[0] - drive[1]);
    } else if (forcing == Forcing::harmonic) {
      force += drive[1] * cos(drive[0] * at.time + drive[2]);
    } else if (forcing == Forcing::quadrature) {
      const Scalar angle = drive[0] * at.elapsed;
      force += drive[1] * cos(angle) + drive[2] * sin(angle);
    }
    return Scalar(force * (1.0 / at.parameters[0]));
  }

  /// @cond
  [[nodiscard]] std::size_t output_offset_position() const {
    return terms.size() + (forcing == Forcing::none ? 1 : forcing == Forcing::input ? 3 : 4);
  }
  /// @endcond

 private:
  [[nodiscard]] std::string unit(int mass, int length, int time, int input = 0) const {
    const bool cancels = input_unit == displacement_unit;
    return detail::unit_product({{mass_unit, mass},
                                 {displacement_unit, cancels ? length + input : length},
                                 {input_unit, cancels ? 0 : input},
                                 {"s", time}});
  }

  /// The sum of the terms. They are differentiated by q and v alone, and the chain rule is
  /// applied once to the sum, which is far less work than carrying duals through each.
  /// If there is Coulomb friction, its smoothing is the last parameter.
  template <Number Scalar>
  [[nodiscard]] Scalar resistance(const Scalar& q, const Scalar& v, double time,
                                  std::span<const Scalar> parameters) const {
    Scalar sum = 0;
    double by_displacement = 0;
    double by_velocity = 0;
    const Scalar* coefficient = &parameters[1];
    for (const Term& term : terms) {
      const detail::LocalForce force =
          term.at(value_of(q), value_of(v), time, value_of(parameters.back()));
      sum += *coefficient * force.value;
      by_displacement += value_of(*coefficient) * force.by_displacement;
      by_velocity += value_of(*coefficient++) * force.by_velocity;
    }
    if constexpr (std::floating_point<Scalar>) {
      return sum;
    } else {
      return sum + q.chain(0, by_displacement, v, by_velocity);
    }
  }

  /// The same for an ensemble, lane by lane.
  template <int Width>
  [[nodiscard]] Eigen::Array<double, Width, 1> resistance(
      const Eigen::Array<double, Width, 1>& q, const Eigen::Array<double, Width, 1>& v, double time,
      std::span<const Eigen::Array<double, Width, 1>> parameters) const {
    Eigen::Array<double, Width, 1> sum = Eigen::Array<double, Width, 1>::Zero();
    for (std::size_t j = 0; j < terms.size(); ++j) {
      for (int lane = 0; lane < Width; ++lane) {
        sum[lane] += parameters[j + 1][lane] *
                     terms[j].at(q[lane], v[lane], time, parameters.back()[lane]).value;
      }
    }
    return sum;
  }
};

/// The oscillator as a Model.
using OscillatorModel = OdeModel<Oscillator>;

}  // namespace greyfit
