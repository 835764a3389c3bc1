/// @file
/// A system's rates and outputs at several points at once, each with parameters of its own. The
/// search for starts runs its candidates side by side on this.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/ode/system.hpp"

namespace greyfit::detail {

/// For one thread. A switch takes the side that its condition is on; resets, limits and delays are
/// left out, so what is found with a field is only a start.
class Field {
 public:
  static constexpr int lanes = 16;

  /// A row for each lane, and a column for each quantity.
  using Points = Eigen::Array<double, lanes, Eigen::Dynamic>;

  /// What the lanes have in common.
  struct Instant {
    double time;
    double elapsed;
    std::span<const double> inputs;
  };

  Field() = default;
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;
  virtual ~Field() = default;

  /// Takes the model's values, which end with the initial state, and sets `state` to where the
  /// system then starts. Like all results here, that must have its size already.
  virtual void start(const Points& values, Points& state) = 0;

  virtual void rates(const Instant& now, const Points& state, Points& rates) = 0;
  virtual void outputs(const Instant& now, const Points& state, Points& outputs) = 0;
};

GREYFIT_LAZY [[nodiscard]] inline Field::Points in_every_lane(const Eigen::VectorXd& values) {
  return values.transpose().replicate<Field::lanes, 1>();
}

/// Calls a compiled system for one lane after another.
template <OdeSystem System>
class SystemField final : public Field {
  using Types = OdeTypes<System, double>;
  using Input = std::conditional_t<HasDelays<System>, double, Cubic>;

 public:
  explicit SystemField(System system) : system_(std::move(system)) {}

  void start(const Points& values, Points& state) override {
    count_ = values.cols() - System::states;
    parameters_.resize(lanes * count_);
    for (int lane = 0; lane < lanes; ++lane) {
      typename Types::State own;
      for (Index k = 0; k < values.cols(); ++k) {
        (k < count_ ? parameters_[lane * count_ + k] : own[k - count_]) = values(lane, k);
      }
      if constexpr (HasInitialise<System>) {
        system_.initialise(parameters(lane), own);
      }
      store(own, lane, state);
    }
  }

  void rates(const Instant& now, const Points& state, Points& rates) override {
    for_each_lane(now, state, [&](int lane, const typename Types::Point& at) {
      typename Types::State rate;
      system_.derivative(at, rate);
      store(rate, lane, rates);
    });
  }

  void outputs(const Instant& now, const Points& state, Points& outputs) override {
    for_each_lane(now, state, [&](int lane, const typename Types::Point& at) {
      typename Types::Outputs measured;
      measured.fill(missing);
      system_.output(at, measured);
      store(measured, lane, outputs);
    });
  }

 private:
  [[nodiscard]] typename Types::Parameters parameters(int lane) const {
    return Types::hold(std::span(parameters_).subspan(lane * count_, count_));
  }

  static void store(std::span<const double> values, int lane, Points& points) {
    for (Index k = 0; k < std::ssize(values); ++k) {
      points(lane, k) = values[k];
    }
  }

  void for_each_lane(const Instant& now, const Points& state,
                     const std::invocable<int, const typename Types::Point&> auto& visit) {
    inputs_.resize(now.inputs.size());
    std::ranges::transform(now.inputs, inputs_.begin(), [](double input) { return Input{input}; });
    const std::array<double, System::states> unheld{};
    for (int lane = 0; lane < lanes; ++lane) {
      typename Types::State own;
      for (int k = 0; k < System::states; ++k) {
        own[k] = state(lane, k);
      }
      const typename Types::Parameters held = parameters(lane);
      std::array<double, event_count<System>> sides{};
      const typename Types::Point at{now.time,        now.elapsed,     own, inputs(), held,
                                     {sides, "side"}, {unheld, "held"}};
      if constexpr (event_count<System> > 0) {
        // A condition may read the sides before it.
        for (int k = 0; k < event_count<System>; ++k) {
          auto conditions = sides;
          system_.conditions(at, conditions);
          sides[k] = conditions[k] > 0 ? 1 : -1;
        }
      }
      visit(lane, at);
    }
  }

  [[nodiscard]] auto inputs() const {
    if constexpr (HasDelays<System>) {
      return PerInput<const double>(inputs_);
    } else {
      return InputValues(inputs_, std::ssize(inputs_), 1, 0);
    }
  }

  System system_;
  Index count_ = 0;
  std::vector<double> parameters_;  ///< Lane after lane.
  std::vector<Input> inputs_;
};

}  // namespace greyfit::detail
