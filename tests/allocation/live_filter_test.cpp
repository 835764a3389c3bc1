#include <array>
#include <cmath>
#include <cstddef>

#include "greyfit/estimate/kalman_filter.hpp"
#include "support/catch.hpp"
#include "support/disturbed.hpp"

namespace live_filter_test {

// The compiler takes malloc to leave every variable alone, unless it is volatile.
volatile int allocations = 0;

// The linker gives these their names. _Znwm is operator new.
// NOLINTBEGIN
extern "C" {
void* __real_malloc(std::size_t bytes);
void* __real_calloc(std::size_t count, std::size_t bytes);
void* __real__Znwm(std::size_t bytes);

void* __wrap_malloc(std::size_t bytes) {
  allocations = allocations + 1;
  return __real_malloc(bytes);
}
void* __wrap_calloc(std::size_t count, std::size_t bytes) {
  allocations = allocations + 1;
  return __real_calloc(count, bytes);
}
void* __wrap__Znwm(std::size_t bytes) {
  allocations = allocations + 1;
  return __real__Znwm(bytes);
}
}
// NOLINTEND

TEST_CASE("a running filter allocates nothing") {
  using namespace greyfit;
  const Experiment run = testing::ShakenDuffing{.gain = 2, .samples = 100}.record(1);
  const FilterValues values{.model = Eigen::VectorXd{{0.6, 40, 100, 2, 0, 0}},
                            .process_noise = Eigen::Vector2d(0.01, 1),
                            .measurement_noise = Eigen::VectorXd::Constant(1, 0.005),
                            .initial_sd = Eigen::Vector2d(0.2, 1),
                            .feedthrough = Eigen::RowVector2d(0, GENERATE(0.0, 1e-4))};
  const Tracking options{.interval = 0.05, .tracked = {{"stiffness", 5, 0.1}, {"gain", 1, 0}}};
  const int at_first = allocations;
  KalmanFilter filter{OdeModel{testing::Spring{}}, values, options};
  const int once_made = allocations;
  double sum = 0;
  for (Index i = 0; i < run.samples(); ++i) {
    filter.step(run.axis[i], std::array{run.inputs(i, 0)},
                std::array{i % 10 == 9 ? missing : run.outputs(i, 0)});
    sum += filter.state(1).sd + filter.parameter("gain").sd + filter.log_likelihood();
  }
  const int at_last = allocations;
  CHECK(once_made > at_first);
  CHECK(at_last == once_made);
  CHECK(std::isfinite(sum));
}

}  // namespace live_filter_test
