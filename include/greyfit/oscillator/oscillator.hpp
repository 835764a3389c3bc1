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
#include <functional>
#include <span>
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

/// Where `output_offset` stands among an oscillator's parameters.
[[nodiscard]] inline std::size_t offset_position(const std::vector<Term>& terms, Forcing forcing) {
  return terms.size() + (forcing == Forcing::none ? 1 : forcing == Forcing::input ? 3 : 4);
}

}  // namespace detail

/// An OdeSystem. Its parameters are `mass`, each term's coefficient, those of the forcing,
/// `output_offset`, and for each run `initial_displacement` and `initial_velocity`.
///
/// Coulomb friction adds the fixed parameter `friction_smoothing`. At its default of 0 the friction
/// really sticks; otherwise sign(v) is taken as tanh(v / friction_smoothing).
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
  static constexpr int events = 1;  ///< Dry friction turns or sticks as the velocity passes zero.
  static constexpr bool lanes = true;  ///< See OdeSystem; but not with terms of your own.

  /// See OdeSystem.
  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all{
        {.name = "mass", .unit = mass_unit, .value = 1, .lower = 0, .fixed = true}};
    for (const Term& term : terms) {
      all.push_back(term.coefficient());
      if (const auto kind = detail::TermAccess::kind(term); kind != detail::TermKind::custom) {
        const detail::TermEntry& entry = detail::term_table[static_cast<int>(kind)];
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
    if (std::ranges::any_of(terms, is_dry)) {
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
    const auto& offset = at.parameters[detail::offset_position(terms, forcing)];
    if (measured == Measured::acceleration) {
      outputs[0] = acceleration(at) + offset;
    } else {
      outputs[0] = at.state[measured == Measured::velocity ? 1 : 0] + offset;
    }
  }

  /// See ode/events.hpp.
  void conditions(const auto& at, auto& value) const { value[0] = at.state[1]; }

  /// Whether there is no friction that sticks; see ode/events.hpp.
  [[nodiscard]] bool smooth(std::span<const double> values) const {
    return std::ranges::none_of(terms, is_dry) || values.back() > 0;
  }

  /// q'' at an OdePoint.
  [[nodiscard]] auto acceleration(const auto& at) const {
    using Scalar = std::remove_cvref_t<decltype(at.state[0])>;
    const auto ignore = [](std::size_t, double) {};
    if constexpr (std::floating_point<Scalar>) {
      return evaluate(at, std::identity{}, ignore).value;
    } else if constexpr (std::same_as<Scalar, detail::expression::Symbol>) {
      return formula(at);
    } else if constexpr (Number<Scalar>) {
      // Slopes are found in plain numbers and the chain rule is applied once, to the sum,
      // which is far less work than carrying duals through every term.
      Scalar change = 0;
      const detail::LocalForce result = evaluate(
          at, [](const Scalar& x) { return x.value(); },
          [&](std::size_t parameter, double slope) {
            change = change.chain(0, 1, at.parameters[parameter], slope);
          });
      return at.state[0].chain(result.value, result.by_displacement, at.state[1],
                               result.by_velocity) +
             change;
    } else {
      Scalar all;
      for (Index lane = 0; lane < all.size(); ++lane) {
        all[lane] = evaluate(at, [&](const Scalar& x) { return x[lane]; }, ignore).value;
      }
      return all;
    }
  }

 private:
  /// q'' as an expression, with friction that is rounded off.
  [[nodiscard]] detail::expression::Symbol formula(const auto& at) const {
    const auto& parameters = at.parameters;
    detail::expression::Symbol force;
    std::size_t next = 1;
    for (const Term& term : terms) {
      force -= parameters[next++] *
               detail::TermAccess::formula(term, at.state[0], at.state[1], parameters.back());
    }
    if (forcing == Forcing::input) {
      force += parameters[next] * (at.input[0] - parameters[next + 1]);
    } else if (forcing == Forcing::harmonic) {
      force += parameters[next + 1] * cos(parameters[next] * at.time + parameters[next + 2]);
    } else if (forcing == Forcing::quadrature) {
      const auto angle = parameters[next] * at.elapsed;
      force += parameters[next + 1] * cos(angle) + parameters[next + 2] * sin(angle);
    }
    return force * (1 / parameters[0]);
  }

  [[nodiscard]] static bool is_dry(const Term& term) {
    return detail::TermAccess::kind(term) == detail::TermKind::coulomb_friction;
  }

  [[nodiscard]] std::string unit(int mass, int length, int time, int input = 0) const {
    const bool cancels = input_unit == displacement_unit;
    return detail::unit_product({{mass_unit, mass},
                                 {displacement_unit, cancels ? length + input : length},
                                 {input_unit, cancels ? 0 : input},
                                 {"s", time}});
  }

  /// q'' with its slopes by q and v. `plain` turns a scalar into a double, and
  /// `slope(position, value)` hears the slope by each parameter.
  [[nodiscard, gnu::always_inline]] detail::LocalForce evaluate(
      const auto& at, const auto& plain,
      const std::invocable<std::size_t, double> auto& slope) const {
    const auto parameter = [&](std::size_t position) { return plain(at.parameters[position]); };
    const double inverse_mass = 1 / parameter(0);
    const double smoothing = parameter(at.parameters.size() - 1);  // If there is friction.
    double side = missing;  // What stands for sign(v) while events are being located.
    if constexpr (requires { at.side; }) {
      side = at.side.size() > 0 ? at.side[0] : missing;
    }
    detail::LocalForce sum;
    std::size_t next = 1;
    for (const Term& term : terms) {
      const detail::LocalForce force =
          is_dry(term) && !std::isnan(side)
              ? detail::LocalForce{.value = side}
              : detail::TermAccess::force(term, plain(at.state[0]), plain(at.state[1]), at.time,
                                          smoothing);
      const double weight = -parameter(next) * inverse_mass;
      sum.value += weight * force.value;
      sum.by_displacement += weight * force.by_displacement;
      sum.by_velocity += weight * force.by_velocity;
      slope(next++, -force.value * inverse_mass);
    }
    if (forcing == Forcing::input) {
      const double drive = (at.input[0] - parameter(next + 1)) * inverse_mass;
      sum.value += parameter(next) * drive;
      slope(next, drive);
      slope(next + 1, -parameter(next) * inverse_mass);
    } else if (forcing != Forcing::none) {
      const bool polar = forcing == Forcing::harmonic;
      const double time = polar ? at.time : at.elapsed;
      const auto [sine, cosine] =
          detail::sine_cosine(parameter(next) * time + (polar ? parameter(next + 2) : 0));
      const double along = parameter(next + 1) * inverse_mass;
      const double across = polar ? 0 : parameter(next + 2) * inverse_mass;
      const double by_angle = across * cosine - along * sine;
      sum.value += along * cosine + across * sine;
      slope(next, by_angle * time);
      slope(next + 1, cosine * inverse_mass);
      slope(next + 2, polar ? by_angle : sine * inverse_mass);
    }
    slope(0, -sum.value * inverse_mass);
    return sum;
  }
};

namespace detail {

/// Where a kind of term has its coefficient among an oscillator's parameters; -1 if it has none.
[[nodiscard]] inline Index position_of(const Oscillator& oscillator, TermKind kind) {
  const auto found = std::ranges::find(oscillator.terms, kind, TermAccess::kind);
  return found == oscillator.terms.end() ? -1 : 1 + (found - oscillator.terms.begin());
}

}  // namespace detail

/// The oscillator as a Model.
using OscillatorModel = OdeModel<Oscillator>;

}  // namespace greyfit
