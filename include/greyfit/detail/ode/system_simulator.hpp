/// @file
/// The legs of a user's system, with derivatives from dual numbers.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/seeding.hpp"
#include "greyfit/detail/ode/simulation.hpp"
#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

template <typename System>
concept ForDoubleAlone = !System::differentiable;

/// Simulates a leg of a sweep that wants no derivatives.
template <OdeSystem System>
void simulate_leg(const System& system, const Course& course, const Sweep& sweep, Leg& leg) {
  const auto emit = [&](Index sample, const auto& measured) {
    for (Index output = 0; leg.reports(sample) && output < std::ssize(measured); ++output) {
      leg.rows->add(sample, output, measured[output], {});
    }
  };
  const std::vector<double> values = values_for(sweep, leg);
  const auto end =
      Simulation<System, double>(system, course, values, leg.passage(course), sweep.steps)
          .run(emit);
  leg.end.resize(System::states, 1);
  std::ranges::copy(end, leg.end.data());
}

/// One simulation for each `Width` derivatives. Only the earlier ones need storing.
template <int Width, OdeSystem System>
void differentiate_leg(const System& system, const Course& course, const Sweep& sweep, Leg& leg) {
  constexpr Index outputs = OdeTypes<System, double>::outputs;
  const std::vector<double> values = values_for(sweep, leg);
  const Index wanted = std::ssize(sweep.wanted);
  const Index stored = (wanted - 1) / Width * Width;
  Eigen::MatrixXd earlier(stored > 0 ? stored + Width : 0, leg.count * outputs);
  leg.end.resize(System::states, wanted + 1);
  for (Index first = 0; first <= stored; first += Width) {
    std::vector<double> variables(std::min<Index>(Width, wanted - first));
    std::ranges::transform(sweep.wanted.subspan(first, variables.size()), variables.begin(),
                           [&](Index k) { return values[k]; });
    const auto emit = [&](Index sample, const auto& measured) {
      for (Index output = 0; leg.reports(sample) && output < outputs; ++output) {
        const std::array<double, Width> own = measured[output].derivatives();
        std::span<const double> derivatives = own;
        if (stored > 0) {
          double* column = &earlier(0, (sample - leg.first) * outputs + output);
          std::ranges::copy(own, column + first);
          derivatives = std::span(column, wanted);
        }
        if (first == stored) {
          leg.rows->add(sample, output, measured[output].value(), derivatives);
        }
      }
    };
    const std::vector<Dual<Width>> seeded = seed<Width>(values, sweep.wanted, first);
    const auto end =
        Simulation<System, Dual<Width>>(system, course, seeded, leg.passage(course), sweep.steps)
            .run(emit, variables);
    for (Index state = 0; state < System::states; ++state) {
      leg.end(state, wanted) = end[state].value();
      for (Index k = 0; k < std::ssize(variables); ++k) {
        leg.end(state, first + k) = end[state].derivative(k);
      }
    }
  }
}

/// Each width is compiled by itself, so only those that can be needed are offered.
template <OdeSystem System>
void advance_leg(const System& system, const Course& course, const Sweep& sweep, Leg& leg) {
  constexpr std::size_t most_variables = [] {
    if constexpr (FixedParameterCount<System>) {
      return std::tuple_size_v<ParameterListOf<System>> + System::states;
    } else {
      return std::dynamic_extent;
    }
  }();
  if (ForDoubleAlone<System> || sweep.wanted.empty()) {
    simulate_leg(system, course, sweep, leg);
  } else if constexpr (!ForDoubleAlone<System>) {
    if constexpr (most_variables <= 8) {
      differentiate_leg<(most_variables <= 4 ? 4 : 8)>(system, course, sweep, leg);
    } else if (sweep.wanted.size() <= 8) {
      differentiate_leg<8>(system, course, sweep, leg);
    } else {
      differentiate_leg<12>(system, course, sweep, leg);
    }
  }
}

template <OdeSystem System>
class SystemSimulator final : public Simulator {
 public:
  SystemSimulator(System system, std::shared_ptr<const Course> along)
      : Simulator({.states = System::states}, *along),
        system_(std::move(system)),
        kept_(std::move(along)) {}

  [[nodiscard]] bool smooth(std::span<const double> values) const override {
    return is_smooth(system_, values);
  }

  void advance(const Sweep& sweep, std::span<Leg> legs) const override {
    for (Leg& leg : legs) {
      advance_leg(system_, course, sweep, leg);
    }
  }

  [[nodiscard]] std::unique_ptr<Field> field() const override {
    return std::make_unique<SystemField<System>>(system_);
  }

 private:
  System system_;
  std::shared_ptr<const Course> kept_;
};

}  // namespace greyfit::detail
