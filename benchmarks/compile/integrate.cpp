// The baseline for compile time: a Duffing oscillator integrated with Eigen and Odeint alone.
#include <Eigen/Dense>
#include <boost/numeric/odeint.hpp>
#include <boost/numeric/odeint/external/eigen/eigen.hpp>
#include <iostream>

int main() {
  namespace odeint = boost::numeric::odeint;
  using State = Eigen::Vector2d;
  const auto duffing = [](const State& x, State& rate, double /*time*/) {
    rate << x[1], -0.5 * x[1] - 30 * x[0] - 5 * x[0] * x[0] * x[0];
  };
  using Stepper =
      odeint::runge_kutta_dopri5<State, double, State, double, odeint::vector_space_algebra>;
  const Eigen::VectorXd time = Eigen::VectorXd::LinSpaced(500, 0, 5);
  Eigen::VectorXd displacement(time.size());
  Eigen::Index sample = 0;
  State state(1, 0);
  odeint::integrate_times(odeint::make_dense_output(1e-9, 1e-9, Stepper{}), duffing, state,
                          time.begin(), time.end(), 0.01,
                          [&](const State& x, double) { displacement[sample++] = x[0]; });
  std::cout << displacement.norm() << '\n';
}
