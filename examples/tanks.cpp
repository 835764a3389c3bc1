// Limits on states: two tanks in a row, which overflow. The file holds the pump's voltage and the
// lower tank's level, for a run to fit and a run to test on (Schoukens and Noel's benchmark).
//
//     tanks dataBenchmark.csv
#include <iostream>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "greyfit/report/text.hpp"

struct Tanks {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "upper_drain", .value = 0.05, .lower = 0},
                                              {.name = "gain", .value = 1},
                                              {.name = "lower_drain", .value = 0.05, .lower = 0},
                                              {.name = "pump", .value = 0.04, .lower = 0},
                                              {.name = "caught", .value = 1, .lower = 0},
                                              {.name = "offset", .unit = "V", .upper = 5},
                                              {.name = "inflow_linear", .fixed = true},
                                              {.name = "drain_square", .fixed = true},
                                              {.name = "direct", .fixed = true}});
  }

  static auto initial_state() {
    return std::to_array<greyfit::Parameter>(
        {{.name = "upper_level", .value = 5, .lower = 0, .upper = 10},
         {.name = "lower_level", .value = 5, .lower = 0}});
  }

  void limits(const auto& parameters, auto& lower, auto& upper) const {
    lower = {0, 0};
    upper = {10, 10 - parameters[5]};
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [upper_drain, gain, lower_drain, pump, caught, offset, inflow_linear, drain_square,
                 direct] = at.parameters;
    const auto& [upper, lower] = at.state;
    const auto flow = upper_drain * sqrt(upper) + drain_square * upper * upper;
    rate = {pump * at.input[0] - flow, gain * flow - lower_drain * sqrt(lower)};
    rate[1] += inflow_linear * upper + direct * at.input[0];
    if (at.held[0] > 0) {
      rate[1] += caught * rate[0];  // What the full tank cannot take spills over.
    }
  }

  void output(const auto& at, auto& measured) const {
    measured[0] = at.state[1] + at.parameters[5];
  }
};

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: tanks dataBenchmark.csv\n";
    return 2;
  }
  const greyfit::Record record = greyfit::read_record(argv[1], {.rate_hz = 0.25});
  const auto fitted = greyfit::to_experiment(record, {.outputs = {"yEst"}, .inputs = {"uEst"}});
  const auto held_out = greyfit::to_experiment(record, {.outputs = {"yVal"}, .inputs = {"uVal"}});

  const greyfit::OdeModel model{Tanks{}, {.interpolation = greyfit::Interpolation::hold}};
  greyfit::Problem problem{model, fitted};
  greyfit::Estimate fit = greyfit::LeastSquares{}.estimate(problem);
  fit.validation.push_back(validate(model, fit, held_out, {.warmup = 50}));
  std::cout << fit << "\nWith three empirical terms:\n";

  for (const char* term : {"inflow_linear", "direct", "drain_square"}) {
    problem.start_from(fit);
    problem.release(term);
    fit = greyfit::LeastSquares{}.estimate(problem);
  }
  fit.validation.push_back(validate(model, fit, held_out, {.warmup = 50}));
  std::cout << fit;
  return fit.status == greyfit::Status::converged ? 0 : 1;
} catch (const greyfit::Error& error) {
  std::cerr << "tanks: " << error.what() << '\n';
  return 2;
}
