/// @file
/// Records the formulas of a user's system, and checks them against its own code.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "greyfit/detail/expression/symbol.hpp"
#include "greyfit/detail/ode/system_simulator.hpp"
#include "greyfit/detail/ode/tracer.hpp"
#include "greyfit/ode/system.hpp"

namespace greyfit::detail {

/// Takes the time and the inputs as symbols too.
template <typename System>
concept InLanes = System::lanes && SometimesSmooth<System>;

template <typename System>
concept Traceable = InLanes<System> || (!Hybrid<System> && !ForDoubleAlone<System>);

/// An OdePoint of symbols alone.
template <std::ranges::range State, std::ranges::range Parameters>
struct TracedPoint {
  expression::Symbol time;
  expression::Symbol elapsed;
  const State& state;
  PerInput<const expression::Symbol> input;
  const Parameters& parameters;
  Signs side{{}, "side"};
  Signs held{{}, "held"};
};

/// Calls a system as the Tracer asks. It refers to the system.
template <OdeSystem System>
class SystemSubject final : public Tracer::Subject {
  using Symbol = expression::Symbol;

 public:
  explicit SystemSubject(const System& system) : system_(system) {}

  [[nodiscard, gnu::cold]] std::vector<Symbol> record(
      std::span<const Symbol> variables, std::span<const double> instant) const override {
    using Types = OdeTypes<System, Symbol>;
    const std::size_t count = variables.size() - instant.size() - System::states;
    const typename Types::Parameters parameters = Types::hold(variables.first(count));
    typename Types::State state;
    std::copy_n(&variables[count], state.size(), state.begin());
    std::vector<Symbol> results(System::states + Types::outputs);
    if constexpr (InLanes<System>) {
      const std::span<const Symbol> now = variables.last(instant.size());
      call<Types>(
          TracedPoint<typename Types::State, typename Types::Parameters>{
              now[0], now[1], state, PerInput<const Symbol>(now.subspan(2)), parameters},
          results.data(), 1);
    } else {
      std::vector<Cubic> inputs;
      call<Types>(point<Types>(instant, state, parameters, inputs), results.data(), 1);
    }
    if constexpr (HasInitialise<System>) {
      system_.initialise(parameters, state);
    }
    results.insert(results.end(), state.begin(), state.end());
    return results;
  }

  void evaluate(std::span<const double> values, const Eigen::MatrixXd& states,
                const Eigen::MatrixXd& instants, Eigen::MatrixXd& results) const override {
    using Types = OdeTypes<System, double>;
    const typename Types::Parameters parameters = Types::hold(values);
    std::vector<double> instant(instants.cols());
    std::vector<Cubic> inputs;
    for (Index row = 0; row < states.rows(); ++row) {
      typename Types::State state;
      std::ranges::copy(states.row(row), state.begin());
      std::ranges::copy(instants.row(row), instant.begin());
      call<Types>(point<Types>(instant, state, parameters, inputs), &results(row, 0),
                  states.rows());
    }
  }

  [[nodiscard]] bool takes_symbols_alone() const override { return InLanes<System>; }

 private:
  template <std::default_initializable Types>
  [[nodiscard]] static typename Types::Point point(std::span<const double> instant,
                                                   const typename Types::State& state,
                                                   const typename Types::Parameters& parameters,
                                                   std::vector<Cubic>& inputs) {
    inputs.resize(instant.size() - 2);
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      inputs[k][0] = instant[2 + k];
    }
    return {instant[0], instant[1], state, {inputs, std::ssize(inputs), 1, 0}, parameters};
  }

  /// Writes the rates and then the outputs, so far `apart`.
  template <std::default_initializable Types>
  void call(const auto& at, auto* results, Index apart) const {
    typename Types::State rate{};
    system_.derivative(at, rate);
    typename Types::Outputs measured;
    measured.fill(missing);
    system_.output(at, measured);
    for (Index k = 0; k < System::states + Types::outputs; ++k) {
      results[k * apart] = k < System::states ? rate[k] : measured[k - System::states];
    }
  }

  const System& system_;
};

}  // namespace greyfit::detail
