/// @file
/// A system's steps and outputs with their slopes, behind a virtual interface, so that the filter
/// and all that is built on it are compiled once.
#pragma once

#include <algorithm>
#include <array>
#include <boost/numeric/odeint/algebra/array_algebra.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>
#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/ode/ode_model.hpp"

namespace greyfit::detail {

/// The time between two samples, or one instant, with the inputs across it.
struct Stretch {
  double origin = 0;                ///< s; when the initial state applies.
  double from = 0;                  ///< s
  double to = 0;                    ///< s
  std::span<const Cubic> cubics{};  ///< `pieces` for each input.
  Index pieces = 1;
  double force_gain = 1;  ///< Multiplies the forces: see Dynamics.
};

/// What a system is linearised about.
struct FilterPoint {
  Eigen::VectorXd mean;  ///< Of the variables.
  Eigen::VectorXd sd;    ///< Sizes finite differences; kept up only if they are needed.
};

/// A system has slots: its parameters, its states, and for each state a force that adds to its
/// rate. Some of these are the filter's variables, and the rest hold still.
class Dynamics {
 public:
  Dynamics() = default;
  Dynamics(const Dynamics&) = delete;
  Dynamics& operator=(const Dynamics&) = delete;
  virtual ~Dynamics() = default;

  /// False if the slopes are finite differences.
  [[nodiscard]] virtual bool exact() const = 0;

  /// One Runge-Kutta step of `length` s, from `offset` s into the stretch. The results are the
  /// states at its end, those at its middle, and the rates at its start.
  /// @param slopes A column for each result and a row for each variable.
  virtual void step(const Stretch& stretch, double offset, double length, const FilterPoint& point,
                    Eigen::VectorXd& results, Eigen::MatrixXd& slopes) = 0;

  /// The same for the outputs at the start of a stretch.
  virtual void observe(const Stretch& stretch, const FilterPoint& point, Eigen::VectorXd& results,
                       Eigen::MatrixXd& slopes) = 0;
};

template <OdeSystem System>
class SystemDynamics final : public Dynamics {
 public:
  SystemDynamics(System system, std::span<const double> values, std::vector<Index> variables)
      : system_(std::move(system)),
        slots_(values.begin(), values.end()),
        first_state_(values.size() - states),
        variables_(std::move(variables)) {
    slots_.resize(values.size() + states, 0.0);
    for (int k = 0; k < width; ++k) {
      units_[k] = Dual<width>::variable(0, k);
    }
  }

  [[nodiscard]] bool exact() const override { return !ForDoubleAlone<System>; }

  void step(const Stretch& stretch, double offset, double length, const FilterPoint& point,
            Eigen::VectorXd& results, Eigen::MatrixXd& slopes) override {
    linearise([&] { return flow(stretch, offset, length); }, point, results, slopes);
  }

  void observe(const Stretch& stretch, const FilterPoint& point, Eigen::VectorXd& results,
               Eigen::MatrixXd& slopes) override {
    const auto outputs = [&] {
      typename Types::Outputs measured;
      measured.fill(missing);
      system_.output(point_at(stretch, 0, state(), parameters()), measured);
      return measured;
    };
    linearise(outputs, point, results, slopes);
  }

 private:
  static constexpr std::size_t states = System::states;
  static constexpr int width = states <= 4 ? 4 : 8;
  using Scalar = std::conditional_t<ForDoubleAlone<System>, double, Dual<width>>;
  using Types = OdeTypes<System, Scalar>;
  using State = typename Types::State;
  using Parameters = typename Types::Parameters;

  [[nodiscard]] Parameters parameters() const {
    return Types::hold(std::span(slots_).first(first_state_));
  }

  [[nodiscard]] State state() const {
    State now;
    std::ranges::copy(std::span(slots_).subspan(first_state_, states), now.begin());
    return now;
  }

  [[nodiscard]] static typename Types::Point point_at(const Stretch& stretch, double offset,
                                                      const State& state, const Parameters& held) {
    const double fraction = offset > 0 ? offset / (stretch.to - stretch.from) : 0;
    return {.time = std::min(stretch.from + offset, stretch.to),
            .elapsed = (stretch.from - stretch.origin) + offset,
            .state = state,
            .input = {stretch.cubics, std::ssize(stretch.cubics) / stretch.pieces, stretch.pieces,
                      fraction},
            .parameters = held};
  }

  [[nodiscard]] std::array<Scalar, 3 * states> flow(const Stretch& stretch, double offset,
                                                    double length) const {
    const Parameters held = parameters();
    State last_rate;
    const auto rates = [&](const State& at, State& rate, double when) {
      system_.derivative(point_at(stretch, when, at, held), rate);
      for (std::size_t i = 0; i < states; ++i) {
        rate[i] += stretch.force_gain * slots_[first_state_ + states + i];
      }
      last_rate = rate;
    };
    const State start = state();
    State first_rate;
    State end;
    rates(start, first_rate, offset);
    boost::numeric::odeint::runge_kutta4_classic<State, double, State, double,
                                                 boost::numeric::odeint::array_algebra>
        stepper;
    stepper.do_step(rates, start, first_rate, offset, end, length);
    std::array<Scalar, 3 * states> results;
    for (std::size_t i = 0; i < states; ++i) {
      results[i] = end[i];
      // Hermite's cubic through both ends.
      results[states + i] = 0.5 * (start[i] + end[i]) + length / 8 * (first_rate[i] - last_rate[i]);
      results[2 * states + i] = first_rate[i];
    }
    return results;
  }

  /// Evaluates a function of the slots on duals, once for each `width` variables.
  void linearise(const std::invocable auto& function, const FilterPoint& point,
                 Eigen::VectorXd& results, Eigen::MatrixXd& slopes)
    requires(!ForDoubleAlone<System>)
  {
    const Index count = std::ssize(variables_);
    for (Index first = 0; first < count; first += width) {
      const Index end = std::min(first + width, count);
      for (Index k = 0; k < count; ++k) {
        slots_[variables_[k]] = (k >= first && k < end ? units_[k - first] : 0.0) + point.mean[k];
      }
      const auto found = function();
      for (Index i = 0; i < std::ssize(found); ++i) {
        results[i] = found[i].value();
        const std::array<double, width> derivatives = found[i].derivatives();
        for (Index k = first; k < end; ++k) {
          slopes(k, i) = derivatives[k - first];
        }
      }
    }
  }

  /// The same by central differences.
  void linearise(const std::invocable auto& function, const FilterPoint& point,
                 Eigen::VectorXd& results, Eigen::MatrixXd& slopes)
    requires ForDoubleAlone<System>
  {
    constexpr double share_of_value = 1e-5;  // About the cube root of epsilon.
    constexpr double share_of_sd = 1e-2;     // The filter takes a whole sd to be linear anyway.
    for (Index k = 0; k < point.mean.size(); ++k) {
      slots_[variables_[k]] = point.mean[k];
    }
    std::ranges::copy(function(), results.begin());
    for (Index k = 0; k < point.mean.size(); ++k) {
      const double size = share_of_value * std::abs(point.mean[k]) + share_of_sd * point.sd[k];
      const double change = size > 0 ? size : share_of_value;
      double& slot = slots_[variables_[k]];
      slot = point.mean[k] + change;
      const auto above = function();
      slot = point.mean[k] - change;
      const auto below = function();
      slot = point.mean[k];
      for (Index i = 0; i < std::ssize(above); ++i) {
        slopes(k, i) = (above[i] - below[i]) / (2 * change);
      }
    }
  }

  System system_;
  std::vector<Scalar> slots_;
  std::size_t first_state_;
  std::vector<Index> variables_;
  std::array<Dual<width>, width> units_;
};

/// An OdeModel with its system's type erased.
struct ErasedOdeModel {
  std::vector<Parameter> parameters;  ///< The system's, and then the initial state.
  Integration integration;
  Index states = 0;
  Index outputs = 0;

  /// Makes the Dynamics for the model's values, with the slots that are to be variables.
  std::function<std::unique_ptr<Dynamics>(std::span<const double>, const std::vector<Index>&)>
      dynamics;

  /// Throws InvalidArgument if the model cannot be run along an experiment.
  std::function<void(const Experiment&)> check;

  [[nodiscard]] Index first_state() const { return std::ssize(parameters) - states; }
};

/// Refuses a model that does more than its `derivative()` and `output()` say.
template <OdeSystem System>
[[nodiscard]] std::unique_ptr<Dynamics> dynamics_of(const OdeModel<System>& model,
                                                    std::span<const double> values,
                                                    const std::vector<Index>& variables) {
  require(model.integration().integrator != Integrator::radau,
          "a Kalman filter takes explicit steps, so it cannot use Integrator::radau");
  require(!HasInitialise<System>,
          "a Kalman filter estimates the initial state itself, and cannot use initialise()");
  if constexpr (SometimesSmooth<System>) {
    if (model.smooth(values)) {
      return std::make_unique<SystemDynamics<System>>(model.system(), values, variables);
    }
  }
  fail(
      "a Kalman filter cannot follow a system with events, limits or delays; round off its "
      "switches and shift its inputs, or use LeastSquares");
}

template <OdeSystem System>
[[nodiscard]] ErasedOdeModel erase_type(const OdeModel<System>& model) {
  return {.parameters = model.parameters(),
          .integration = model.integration(),
          .states = System::states,
          .outputs = model.outputs(),
          .dynamics =
              [model](std::span<const double> values, const std::vector<Index>& variables) {
                return dynamics_of(model, values, variables);
              },
          .check = [model](const Experiment& run) { static_cast<void>(model.prepare(run)); }};
}

/// For a model that is no OdeModel, but can stand for one.
template <typename M>
  requires requires(const M& model) { model.erased(); }
[[nodiscard]] ErasedOdeModel erase_type(const M& model) {
  return model.erased();
}

/// An OdeModel or a TextModel.
template <typename M>
concept Filterable = requires(const M& model) { erase_type(model); };

}  // namespace greyfit::detail
