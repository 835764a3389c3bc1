/// @file
/// A system's rates and outputs with their slopes, behind a virtual interface, so that the filter
/// and all that is built on it are compiled once.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/filter_numbers.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace greyfit::detail {

/// The time between two samples, or one instant, with the inputs across it.
struct Stretch {
  double origin = 0;                ///< s; when the initial state applies.
  double from = 0;                  ///< s
  double to = 0;                    ///< s
  std::span<const Cubic> cubics{};  ///< `pieces` for each input.
  Index pieces = 1;

  [[nodiscard]] double time(double offset) const { return std::min(from + offset, to); }
  [[nodiscard]] double elapsed(double offset) const { return (from - origin) + offset; }

  [[nodiscard]] InputValues inputs(double offset) const {
    return {cubics, std::ssize(cubics) / pieces, pieces, offset > 0 ? offset / (to - from) : 0};
  }
};

/// What a system is linearised about. Its variables are its states, and then any parameters that
/// are tracked.
template <FilterNumber Real>
struct FilterPoint {
  const Stretch& stretch;
  double offset;        ///< s into the stretch.
  const Real* mean;     ///< Of the variables.
  const Real* sd;       ///< Sizes finite differences; kept up only if they are needed.
  Interval step{0, 0};  ///< s into the stretch: the step that this lies in.
};

/// A result is a column: its slope by each variable, and then its value.
template <FilterNumber Real>
class Dynamics {
 public:
  Dynamics() = default;
  Dynamics(const Dynamics&) = delete;
  Dynamics& operator=(const Dynamics&) = delete;
  virtual ~Dynamics() = default;

  /// False if the slopes are finite differences.
  [[nodiscard]] virtual bool exact() const { return true; }

  virtual void rates(const FilterPoint<Real>& point, Matrix<Real>& results) = 0;
  virtual void outputs(const FilterPoint<Real>& point, Matrix<Real>& results) = 0;
};

/// What a Dynamics is made for.
struct DynamicsSetting {
  std::vector<Eigen::VectorXd> values{};  ///< The model's, for each lane that is in use.
  std::vector<Index> variables{};         ///< Their positions among those values.
  const Experiment* record = nullptr;     ///< That is to be filtered, if it is known.
};

/// For filters in lanes, whose variables are the states.
GREYFIT_LAZY [[nodiscard]] std::unique_ptr<Dynamics<FilterLanes>> traced_dynamics(
    const Formulas& formulas, const DynamicsSetting& setting);

/// Calls a compiled system for one lane after another.
template <OdeSystem System, FilterNumber Real>
class SystemDynamics final : public Dynamics<Real> {
 public:
  SystemDynamics(System system, const DynamicsSetting& setting)
      : system_(std::move(system)), variables_(setting.variables) {
    for (const Eigen::VectorXd& values : setting.values) {
      lanes_.emplace_back(values.begin(), values.end());
    }
    for (int k = 0; k < width; ++k) {
      units_[k] = Dual<width>::variable(0, k);
    }
  }

  [[nodiscard]] bool exact() const override { return !ForDoubleAlone<System>; }

  void rates(const FilterPoint<Real>& point, Matrix<Real>& results) override {
    linearise(point, results, [&](const typename Types::Point& at) {
      typename Types::State rate;
      system_.derivative(at, rate);
      return rate;
    });
  }

  void outputs(const FilterPoint<Real>& point, Matrix<Real>& results) override {
    linearise(point, results, [&](const typename Types::Point& at) {
      typename Types::Outputs measured;
      measured.fill(missing);
      system_.output(at, measured);
      return measured;
    });
  }

 private:
  static constexpr int width = System::states <= 4 ? 4 : 8;
  using Scalar = std::conditional_t<ForDoubleAlone<System>, double, Dual<width>>;
  using Types = OdeTypes<System, Scalar>;

  [[nodiscard]] auto as_felt(const InputValues& inputs) {
    if constexpr (HasDelays<System>) {
      late_.resize(inputs.size());
      for (Index k = 0; k < inputs.size(); ++k) {
        late_[k] = inputs[k];
      }
      return PerInput<const Scalar>(late_);
    } else {
      return inputs;
    }
  }

  void linearise(const FilterPoint<Real>& point, Matrix<Real>& results,
                 const std::invocable<const typename Types::Point&> auto& function) {
    const double time = point.stretch.time(point.offset);
    const double elapsed = point.stretch.elapsed(point.offset);
    const auto inputs = as_felt(point.stretch.inputs(point.offset));
    for (Index lane = 0; lane < std::ssize(lanes_); ++lane) {
      const std::span<const Scalar> values = lanes_[lane];
      linearise_lane(lane, point, results, [&] {
        typename Types::State state;
        std::ranges::copy(values.last(System::states), state.begin());
        const typename Types::Parameters held =
            Types::hold(values.first(values.size() - System::states));
        return function({time, elapsed, state, inputs, held});
      });
    }
  }

  /// Evaluates a function of the lane's values on duals, once for each `width` variables.
  void linearise_lane(Index lane, const FilterPoint<Real>& point, Matrix<Real>& results,
                      const std::invocable auto& function)
    requires(!ForDoubleAlone<System>)
  {
    const Index count = std::ssize(variables_);
    for (Index first = 0; first < count; first += width) {
      const Index end = std::min(first + width, count);
      for (Index k = 0; k < count; ++k) {
        lanes_[lane][variables_[k]] =
            (k >= first && k < end ? units_[k - first] : 0.0) + in_lane(point.mean[k], lane);
      }
      const auto found = function();
      for (Index i = 0; i < std::ssize(found); ++i) {
        in_lane(results(count, i), lane) = found[i].value();
        const std::array<double, width> derivatives = found[i].derivatives();
        for (Index k = first; k < end; ++k) {
          in_lane(results(k, i), lane) = derivatives[k - first];
        }
      }
    }
  }

  /// The same by central differences.
  void linearise_lane(Index lane, const FilterPoint<Real>& point, Matrix<Real>& results,
                      const std::invocable auto& function)
    requires ForDoubleAlone<System>
  {
    constexpr double share_of_value = 1e-5;  // About the cube root of epsilon.
    constexpr double share_of_sd = 1e-2;     // The filter takes a whole sd to be linear anyway.
    const Index count = std::ssize(variables_);
    for (Index k = 0; k < count; ++k) {
      lanes_[lane][variables_[k]] = in_lane(point.mean[k], lane);
    }
    const auto centre = function();
    for (Index k = 0; k < count; ++k) {
      double& variable = lanes_[lane][variables_[k]];
      const double mean = variable;
      const double size =
          share_of_value * std::abs(mean) + share_of_sd * in_lane(point.sd[k], lane);
      const double change = size > 0 ? size : share_of_value;
      variable = mean + change;
      const auto above = function();
      variable = mean - change;
      const auto below = function();
      variable = mean;
      for (Index i = 0; i < std::ssize(centre); ++i) {
        in_lane(results(k, i), lane) = (above[i] - below[i]) / (2 * change);
        in_lane(results(count, i), lane) = centre[i];
      }
    }
  }

  System system_;
  std::vector<Index> variables_;
  std::vector<std::vector<Scalar>> lanes_;  ///< The model's values in each.
  std::vector<Scalar> late_;                ///< The inputs, as a system with delays takes them.
  std::array<Dual<width>, width> units_;
};

template <FilterNumber Real>
using DynamicsMaker = std::function<std::unique_ptr<Dynamics<Real>>(const DynamicsSetting&)>;

/// An OdeModel with its system's type erased.
struct ErasedOdeModel {
  std::vector<Parameter> parameters;  ///< The system's, and then the initial state.
  Integration integration;
  Index states = 0;
  Index outputs = 0;

  /// In lanes, the variables are the states alone.
  std::tuple<DynamicsMaker<double>, DynamicsMaker<FilterLanes>> dynamics;

  /// Throws InvalidArgument if the model cannot be run along an experiment.
  std::function<void(const Experiment&)> check;

  /// Sets each input's delay in s, from the model's values; empty if none can have one.
  std::function<void(std::span<const double> values, std::span<double> delays)> delays{};
  std::vector<double> inputs_before{};  ///< As Equations::before.

  [[nodiscard]] Index first_state() const { return std::ssize(parameters) - states; }
};

/// Refuses a model that does more than its `derivative()`, `output()` and `delays()` say.
template <FilterNumber Real, OdeSystem System>
[[nodiscard]] std::unique_ptr<Dynamics<Real>> dynamics_of(const OdeModel<System>& model,
                                                          const DynamicsSetting& setting) {
  require(model.integration().integrator != Integrator::radau,
          "a Kalman filter takes explicit steps, so it cannot use Integrator::radau");
  require(!HasInitialise<System>,
          "a Kalman filter estimates the initial state itself, and cannot use initialise()");
  constexpr bool switches = event_count<System> > 0 || HasLimits<System>;
  if constexpr (!switches || SometimesSmooth<System>) {
    if (!switches || model.smooth(as_span(setting.values.front()))) {
      if constexpr (std::same_as<Real, FilterLanes> && !HasDelays<System>) {
        const auto simulator = setting.record ? model.simulator(*setting.record) : nullptr;
        if (simulator && simulator->formulas() != nullptr) {
          return traced_dynamics(*simulator->formulas(), setting);
        }
      }
      return std::make_unique<SystemDynamics<System, Real>>(model.system(), setting);
    }
  }
  fail(
      "a Kalman filter cannot follow a system with events or limits; round off its "
      "switches, or use LeastSquares");
}

template <OdeSystem System>
[[nodiscard]] ErasedOdeModel erase_type(const OdeModel<System>& model) {
  ErasedOdeModel erased{
      .parameters = model.parameters(),
      .integration = model.integration(),
      .states = System::states,
      .outputs = model.outputs(),
      .dynamics = {std::bind_front(dynamics_of<double, System>, model),
                   std::bind_front(dynamics_of<FilterLanes, System>, model)},
      .check = [model](const Experiment& run) { static_cast<void>(model.prepare(run)); }};
  if constexpr (HasDelays<System>) {
    erased.delays = [system = model.system(), count = erased.first_state()](
                        std::span<const double> values, std::span<double> delays) {
      PerInput<double> each(delays);
      system.delays(hold_parameters<System>(values.first(count)), each);
    };
    if constexpr (requires { model.system().inputs_before; }) {
      erased.inputs_before = {model.system().inputs_before.begin(),
                              model.system().inputs_before.end()};
    }
  }
  return erased;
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

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/dynamics-inl.hpp"
#endif
