// Boehm's stiff model with its six sensitivities, beside SUNDIALS CVODES (6 or 7). We keep our
// defaults. CVODES gets the same equations, an exact Jacobian and exact sensitivity equations, and
// the loosest tolerances at which it is as accurate.
#include "support/comparison.hpp"

#ifdef GREYFIT_HAS_CVODES

#include <cvodes/cvodes.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

#include "boehm.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace {

using greyfit::Dual;
using greyfit::Index;
using testing::Boehm;

constexpr int states = Boehm::states;
constexpr int count = Boehm::published.size();
constexpr std::array<double, 16> minutes{0,  2.5, 5,  10,  15,  20,  30,  40,
                                         50, 60,  80, 100, 120, 160, 200, 240};

// A row for each output at each time: the derivatives by the logarithms of the parameters, and then
// the value.
using Table = Eigen::Matrix<double, minutes.size() * Boehm::outputs, count + 1>;

Table simulate_with_greyfit() {
  const greyfit::OdeModel model{Boehm{}};
  const greyfit::Experiment run{.axis = Eigen::Map<const Eigen::VectorXd>(minutes.data(), 16)};
  std::vector<double> values(Boehm::published.begin(), Boehm::published.end());
  for (const greyfit::Parameter& state : Boehm::initial_state()) {
    values.push_back(state.value);
  }
  const std::array<Index, count> wanted{0, 1, 2, 3, 4, 5};
  Table table;
  greyfit::JacobianRows rows(
      wanted, [&](greyfit::JacobianBlock& block) { table = block.rows.topRows(block.size); });
  model.jacobian(values, run, rows);
  rows.finish();
  for (int k = 0; k < count; ++k) {
    table.col(k) *= Boehm::published[k];
  }
  return table;
}

template <greyfit::Number Scalar>
struct Point {
  Point(double now, N_Vector x) : time(now) {
    std::copy_n(NV_DATA_S(x), states, state.begin());
    std::ranges::copy(Boehm::published, parameters.begin());
  }

  [[nodiscard]] std::array<Scalar, states> rates() const {
    std::array<Scalar, states> rate;
    Boehm{}.derivative(*this, rate);
    return rate;
  }

  double time;
  std::array<Scalar, states> state;
  std::array<Scalar, count> parameters;
};

Point<Dual<count>> seeded(double time, N_Vector x, N_Vector* slopes) {
  Point<Dual<count>> at(time, x);
  for (int k = 0; k < count; ++k) {
    at.parameters[k] = Dual<count>::variable(1, k) * Boehm::published[k];
  }
  for (int i = 0; i < states; ++i) {
    std::array<double, count> own{};
    for (int k = 0; k < count; ++k) {
      own[k] = NV_Ith_S(slopes[k], i);
    }
    at.state[i] = {NV_Ith_S(x, i), own};
  }
  return at;
}

int rates(double time, N_Vector x, N_Vector rate, void* /*data*/) {
  std::ranges::copy(Point<double>(time, x).rates(), NV_DATA_S(rate));
  return 0;
}

int jacobian(double time, N_Vector x, N_Vector /*rate*/, SUNMatrix matrix, void* /*data*/,
             N_Vector /*spare*/, N_Vector /*spare*/, N_Vector /*spare*/) {
  Point<Dual<states>> at(time, x);
  for (int i = 0; i < states; ++i) {
    at.state[i] = Dual<states>::variable(NV_Ith_S(x, i), i);
  }
  const auto rate = at.rates();
  for (int i = 0; i < states; ++i) {
    const auto row = rate[i].derivatives();
    for (int j = 0; j < states; ++j) {
      SM_ELEMENT_D(matrix, i, j) = row[j];
    }
  }
  return 0;
}

int sensitivity_rates(int /*count*/, double time, N_Vector x, N_Vector /*rate*/, N_Vector* slopes,
                      N_Vector* result, void* /*data*/, N_Vector /*spare*/, N_Vector /*spare*/) {
  const auto rate = seeded(time, x, slopes).rates();
  for (int i = 0; i < states; ++i) {
    const auto row = rate[i].derivatives();
    for (int k = 0; k < count; ++k) {
      NV_Ith_S(result[k], i) = row[k];
    }
  }
  return 0;
}

struct Settings {
  double relative = 0;
  double absolute = 0;
};

// NaN if it fails. `steps` is set to the number that it took.
Table simulate_with_cvodes(const Settings& settings, long& steps) {
  SUNContext context = nullptr;
  SUNContext_Create({}, &context);  // No communicator: a pointer in version 6, and an int in 7.
  N_Vector x = N_VNew_Serial(states, context);
  N_Vector* slopes = N_VCloneVectorArray(count, x);
  std::ranges::transform(Boehm::initial_state(), NV_DATA_S(x), &greyfit::Parameter::value);
  std::for_each_n(slopes, count, [](N_Vector slope) { N_VConst(0, slope); });
  SUNMatrix matrix = SUNDenseMatrix(states, states, context);
  SUNLinearSolver solver = SUNLinSol_Dense(x, matrix, context);
  void* memory = CVodeCreate(CV_BDF, context);
  CVodeInit(memory, rates, 0, x);
  CVodeSStolerances(memory, settings.relative, settings.absolute);
  CVodeSetLinearSolver(memory, solver, matrix);
  CVodeSetJacFn(memory, jacobian);
  CVodeSetMaxNumSteps(memory, 100'000);
  CVodeSensInit(memory, count, CV_SIMULTANEOUS, sensitivity_rates, slopes);
  CVodeSensEEtolerances(memory);
  CVodeSetSensErrCon(memory, SUNTRUE);

  Table table = Table::Constant(greyfit::missing);
  for (Index row = 0; double time : minutes) {
    if (time > 0 &&
        (CVode(memory, time, x, &time, CV_NORMAL) < 0 || CVodeGetSens(memory, &time, slopes) < 0)) {
      break;
    }
    std::array<Dual<count>, Boehm::outputs> measured;
    Boehm{}.output(seeded(time, x, slopes), measured);
    for (const Dual<count>& output : measured) {
      std::ranges::copy(output.derivatives(), table.row(row).begin());
      table(row++, count) = output.value();
    }
  }
  CVodeGetNumSteps(memory, &steps);
  CVodeFree(&memory);
  SUNLinSolFree(solver);
  SUNMatDestroy(matrix);
  N_VDestroyVectorArray(slopes, count);
  N_VDestroy(x);
  SUNContext_Free(&context);
  return table;
}

bench::Comparison beside_cvodes() {
  long steps = 0;
  const Table reference = simulate_with_cvodes({1e-14, 1e-14}, steps);
  const auto error = [&](const Table& table) {
    return (table - reference).norm() / reference.norm();
  };
  const double ours = error(simulate_with_greyfit());
  bench::require_equal("the outputs and sensitivities", 1 + ours, 1, 1e-8);

  // CVODES need not be more accurate than our tolerance promises, even if we are.
  const double needed = std::max(ours, greyfit::Integration{}.tolerance);
  Settings best;
  long fewest = std::numeric_limits<long>::max();
  for (const double absolute_share : {100.0, 1.0, 0.01}) {
    for (int digits = 14; digits <= 26; ++digits) {
      const double relative = std::pow(10, -digits / 2.0);
      const Settings settings{relative, absolute_share * relative};
      if (error(simulate_with_cvodes(settings, steps)) <= needed) {
        best = steps < fewest ? settings : best;
        fewest = std::min(fewest, steps);
        break;
      }
    }
  }
  bench::require_equal("CVODES's result", 1 + error(simulate_with_cvodes(best, steps)), 1, needed);
  return {.ours = simulate_with_greyfit, .peer = [best] {
            long taken = 0;
            simulate_with_cvodes(best, taken);
          }};
}

}  // namespace

#else

namespace {

bench::Comparison beside_cvodes() { throw bench::Skipped("SUNDIALS was not found"); }

}  // namespace

#endif

namespace {

const bench::Registration stiff_row{"stiff_vs_cvodes", "Boehm's model with sensitivities", "CVODES",
                                    beside_cvodes};

}  // namespace
