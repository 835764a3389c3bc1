#include <cmath>

#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/detail/ode/side_by_side.hpp"
#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "support/catch.hpp"

namespace tracing_test {

using namespace greyfit;

enum class Style : std::uint8_t {
  plain,
  scaled_input,
  harmonic,
  kinked,
  saturated_input,
  late_switch,
  branch_on_state,
  own_function
};

double softened(double x) { return std::atan(x); }

template <int Width>
Dual<Width> softened(const Dual<Width>& x) {
  return x.chain(std::atan(x.value()), 1 / (1 + x.value() * x.value()));
}

/// An oscillator, written in one of the ways that users write them.
struct Styled {
  static constexpr int states = 2;
  static constexpr int outputs = 2;

  Style style = Style::plain;
  double damping = 0.8;

  [[nodiscard]] auto parameters() const {
    return std::to_array<Parameter>({{.name = "c", .value = damping}, {.name = "k", .value = 9}});
  }

  void initialise(const auto& parameters, auto& state) const { state[0] += 1 / parameters[1]; }

  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k] = at.parameters;
    const auto& [q, v] = at.state;
    const double u = at.input[0];
    const double t = at.time;
    rate = {v, -c * v - k * sin(q)};
    switch (style) {
      case Style::plain:
        rate[1] += u;
        break;
      case Style::scaled_input:
        rate[1] += (u - 0.25) / 3 + k * (0.001 * at.elapsed);
        break;
      case Style::harmonic:
        rate[1] += cos(k * t);
        break;
      case Style::kinked:
        rate[1] += 3 * u - 2 * abs(v) * q - 20 * max(q - 0.1, 0);
        break;
      case Style::saturated_input:
        rate[1] += std::min(u, 1.2);
        break;
      case Style::late_switch:
        rate[1] += t > 49 ? 0 : u;
        break;
      case Style::branch_on_state:
        rate[1] += q > 0 ? u * q : 0 * q;
        break;
      case Style::own_function:
        rate[1] += u + softened(q);
        break;
    }
  }

  void output(const auto& at, auto& measured) const {
    measured = {at.state[0], at.parameters[0] * at.state[1] + at.input[0]};
  }
};

Experiment record(std::uint64_t seed, bool even = true, Index samples = 1000) {
  Random random(seed);
  Experiment run{.axis = Eigen::VectorXd(samples)};
  for (Index i = 0; i < samples; ++i) {
    run.axis[i] = i == 0 ? 2 : run.axis[i - 1] + 0.05 * (even ? 1 : random.uniform(0.3, 2.9));
  }
  run.inputs = (2.3 * run.axis.array()).sin() + 0.5 * (0.7 * run.axis.array()).sin();
  return run;
}

/// The outputs, sample after sample, with their derivatives before them.
Eigen::MatrixXd rows_of(Index samples, const std::function<void(JacobianRows&)>& simulate) {
  static constexpr std::array<Index, 3> wanted{0, 1, 3};
  Eigen::MatrixXd all = Eigen::MatrixXd::Constant(2 * samples, 4, missing);
  JacobianRows rows(wanted, [&](const JacobianBlock& block) {
    for (Index row = 0; row < block.size; ++row) {
      all.row(2 * block.samples[row] + block.outputs[row]) = block.rows.row(row);
    }
  });
  simulate(rows);
  rows.finish();
  return all;
}

TEST_CASE("a system is traced unasked, unless formulas cannot give what its code does") {
  const Experiment run = record(0);
  for (int k = 0; k <= static_cast<int>(Style::own_function); ++k) {
    CAPTURE(k);
    const OdeModel model{Styled{static_cast<Style>(k)}};
    CHECK((model.simulator(run)->traits.lanes > 0) == (k <= static_cast<int>(Style::kinked)));
  }
}

TEST_CASE("a branch on an input counts for the records that take it, and no others") {
  const OdeModel model{Styled{Style::saturated_input}};
  Experiment gentle = record(0);
  gentle.inputs *= 0.5;
  const Experiment strong = record(0);
  CHECK(model.simulator(gentle)->traits.lanes > 0);
  CHECK(model.simulator(strong)->traits.lanes == 0);
}

TEST_CASE("lanes take the very steps that dual numbers do") {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    Random random(seed, 1);
    const std::array kinds{Interpolation::cubic, Interpolation::hold, Interpolation::linear,
                           Interpolation::sinc};
    const Interpolation kind = kinds[seed / 4];
    Experiment run = record(seed, kind == Interpolation::sinc || seed % 3 == 0,
                            static_cast<Index>(random.uniform(640, 1500)));
    Integration integration{.steps_per_sample = 1 + static_cast<Index>(seed % 3)};
    integration.interpolation = kind;
    if (seed % 4 == 2) {
      run.inputs.setConstant(0.3);
      integration.initial_time = 0.6;
    }
    // With little damping the start is not forgotten, and the legs are run in turn.
    const OdeModel model{Styled{static_cast<Style>(seed % 4)}, integration};
    const std::array values{seed % 5 == 0 ? 0.02 : 2.0, 8.0, 0.1, -0.2};
    CAPTURE(seed);
    const auto simulator = model.simulator(run);
    REQUIRE(simulator->traits.lanes > 0);
    const Eigen::MatrixXd duals =
        rows_of(run.samples(), [&](JacobianRows& rows) { model.jacobian(values, run, rows); });
    const Eigen::MatrixXd lanes = rows_of(run.samples(), [&](JacobianRows& rows) {
      detail::Leg whole{.count = run.samples(), .rows = &rows};
      simulator->advance({values, rows.wanted()}, {&whole, 1});
    });
    CHECK(
        ((lanes - duals).colwise().norm().array() <= 1e-7 * duals.colwise().norm().array()).all());
  }
}

TEST_CASE("steps of a higher order converge at least at that order") {
  Experiment run = record(0);
  run.axis *= 4;
  const Eigen::VectorXd values = Eigen::Vector4d(2, 8, 0.1, -0.2);
  for (const Style style : {Style::scaled_input, Style::harmonic}) {
    const auto simulator = OdeModel{Styled{style}}.simulator(run);
    REQUIRE(simulator->formulas()->free_of_kinks());
    const Eigen::MatrixXd exact =
        predict(OdeModel{Styled{style}, {.tolerance = 1e-14}}, values, run);
    for (const auto& [order, power] :
         {std::pair(detail::Order::fifth, 5), {detail::Order::eighth, 8}}) {
      const auto higher =
          with_lanes(simulator, traced_system(*simulator->formulas(), order), false);
      const auto error = [&](detail::Steps steps) {
        Eigen::MatrixXd outputs(run.samples(), 2);
        detail::Leg whole{.count = run.samples()};
        higher->predict(
            {.values = detail::as_span(values), .wanted = {}, .steps = steps, .tolerance = 0},
            whole, outputs);
        return (outputs - exact).norm();
      };
      CAPTURE(style, power);
      CHECK(std::log2(error(1) / error(2)) > power - 0.5);
    }
  }
  CHECK_FALSE(OdeModel{Styled{Style::kinked}}.simulator(run)->formulas()->free_of_kinks());
}

Experiment measured(const Styled& system, std::uint64_t seed, double noise) {
  Experiment run = record(seed, true, 2000);
  run.outputs =
      predict(OdeModel{system, {.tolerance = 1e-11}}, Eigen::Vector4d(0.7, 9.3, 0, 0), run);
  run.outputs += noise * Random(seed, 2).normals(4000).reshaped(2000, 2);
  return run;
}

TEST_CASE("a fit through kinks is within a tenth of an sd, with missing and weighted samples") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    const Styled system{Style::kinked};
    Experiment run = measured(system, seed, 0.002 * std::pow(2, seed));
    run.outputs(700, 0) = run.outputs(1999, 1) = missing;
    run.weights = Eigen::MatrixXd::Ones(2000, 2);
    run.weights.middleRows(100, 50).setConstant(seed % 2 == 0 ? 0 : 0.9);
    const Estimate fit = LeastSquares{}.estimate(Problem{OdeModel{system}, run});
    const Estimate exact = LeastSquares{.tolerance = 1e-9, .challenge = false}.estimate(
        Problem{OdeModel{system, {.tolerance = 1e-10}}, run});
    CHECK(fit.verdict == Verdict::good);
    CHECK(fit.rmse == Approx(exact.rmse).epsilon(1e-3));
    for (const ParameterEstimate& parameter : exact.parameters) {
      CHECK(std::abs(fit[parameter.name].value - parameter.value) < 0.1 * parameter.sd);
      CHECK(fit[parameter.name].sd == Approx(parameter.sd).epsilon(0.05));  // Slopes jump.
    }
  }
}

TEST_CASE("values side by side leave the residuals that each does alone") {
  Experiment run = measured({}, 0, 0.01).segment(0, 700);
  run.outputs(300, 1) = missing;
  run.weights = Eigen::MatrixXd::Constant(700, 2, 0.5);
  const OdeModel model{Styled{}, {.steps_per_sample = 2}};
  const Problem problem{model, run};
  Eigen::MatrixXd values = 0.1 * Random(0).normals(4 * 35).reshaped(4, 35);
  values.colwise() += Eigen::Vector4d(0.7, 9.3, 0, 0);
  values(0, 1) = -1e3;  // It blows up, and must not harm its neighbours.
  const auto simulator = model.simulator(run);
  const Measurements& data = problem.measurements(0);
  const Eigen::MatrixXd squares =
      squares_side_by_side(*simulator, *traced_system(*simulator->formulas()), 2, values,
                           {data.values, {}, data.weights});
  CHECK_FALSE(squares.col(1).allFinite());
  for (const Index k : {0, 2, 31, 32, 34}) {
    const Eigen::MatrixXd residuals = problem.residuals(values.col(k), 0).reshaped(700, 2);
    CHECK(squares.col(k).isApprox(residuals.colwise().squaredNorm().transpose(), 1e-6));
  }
}

TEST_CASE("chains side by side find the posterior with the same draws on any threads",
          "[threads]") {
  const TextModel model(
      "parameter c = 0.8\nparameter k = 9\nstate q = 0.1\nstate v = 0\ninput u\n"
      "q' = v\nv' = u - c*v - k*sin(q)\noutput y = q\noutput z = c*v + u\n");
  const Problem problem{model, std::vector{measured({}, 1, 0.01).segment(0, 100),
                                           measured({}, 2, 0.01).segment(0, 60)}};
  const Estimate fit = LeastSquares{}.estimate(problem);
  const Posterior posterior = Metropolis{.draws = 1000, .chains = 5}.estimate(problem);
  for (const ParameterEstimate& parameter : fit.parameters) {
    CHECK(std::abs(posterior[parameter.name].value - parameter.value) < 0.2 * parameter.sd);
    CHECK(posterior[parameter.name].sd == Approx(parameter.sd).epsilon(0.15));
  }
  const Metropolis threaded{.draws = 1000, .chains = 5, .executor = ThreadExecutor{3}};
  CHECK(threaded.estimate(problem).draws == posterior.draws);
}

TEST_CASE("a posterior in lanes is the normal one of a well-determined fit", "[slow]") {
  const Problem problem{OdeModel{Styled{}}, measured({}, 1, 0.01)};
  const Estimate fit = LeastSquares{}.estimate(problem);
  const Posterior posterior = Metropolis{}.estimate(problem);
  CHECK(posterior.verdict == Verdict::good);
  for (const ParameterEstimate& parameter : fit.parameters) {
    CHECK(std::abs(posterior[parameter.name].value - parameter.value) < 0.2 * parameter.sd);
    CHECK(posterior[parameter.name].sd == Approx(parameter.sd).epsilon(0.15));
  }
}

}  // namespace tracing_test
