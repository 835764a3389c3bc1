#include "beam/beams.hpp"
#include "greyfit/beam/beam_column.hpp"
#include "greyfit/beam/response.hpp"
#include "greyfit/beam/state_space.hpp"
#include "greyfit/estimate/problem.hpp"
#include "support/json.hpp"

namespace beam_response_test {
using namespace greyfit;
using std::numbers::pi;
using testing::Rod;
using testing::two_pi;
using Kind = BeamSensor::Kind;
using Line = std::complex<double>;

Eigen::VectorXd values_in(const nlohmann::json& theta) {
  Eigen::VectorXd values(6);
  std::ranges::transform(BeamColumn::parameters(), values.begin(),
                         [&](const Parameter& parameter) { return double(theta[parameter.name]); });
  return values;
}

// The worst relative errors against `fe` or `exact`: of frequencies and loads, and of gains.
std::pair<double, double> reference_errors(Index elements, const std::string& kind) {
  const nlohmann::json reference = testing::reference("beam_column");
  const Eigen::VectorXd hz =
      detail::as_vector(reference["frequencies_hz"].get<std::vector<double>>());
  const BeamModel model = BeamColumn{.elements = elements}.model();
  double frequencies = 0;
  double gains = 0;
  const auto note = [](double& worst, Line ours, Line theirs) {
    worst = std::max(worst, std::abs(ours / theirs - 1.0));
  };
  for (const nlohmann::json& set : reference["sets"]) {
    const Eigen::VectorXd values = values_in(set["theta"]);
    const Beam beam = model.beam(values);
    note(frequencies, critical_load(beam), double(set["critical_load"][kind]));
    for (const nlohmann::json& row : set["loads"]) {
      const double load = row["load"];
      const nlohmann::json& expected = row[kind];
      const Eigen::MatrixXd features =
          predict(BeamFeatureModel{model}, values, {.axis = Eigen::VectorXd::Constant(1, load)});
      note(gains, features(0), double(expected["static_gain"]));
      note(gains, features(1), double(expected["peak_gain"]));
      note(frequencies, features(2), double(expected["omega_1"]));
      note(frequencies, two_pi * natural_modes(beam, 2, load).frequency_hz[1],
           double(expected["omega_2"]));
      const Eigen::MatrixXcd response = frequency_response(beam, hz, load);
      for (Index k = 0; k < hz.size(); ++k) {
        note(gains, response(k), {double(expected["G"][k][0]), double(expected["G"][k][1])});
      }
    }
  }
  return {frequencies, gains};
}

TEST_CASE("The beam-column has the reference's finite-element values") {
  const auto [frequencies, gains] = reference_errors(20, "fe");
  CHECK(frequencies < 1e-7);
  CHECK(gains < 1e-7);
}

TEST_CASE("The beam-column converges to the continuous solution") {
  const auto [coarse_frequencies, coarse_gains] = reference_errors(40, "exact");
  const auto [frequencies, gains] = reference_errors(160, "exact");
  CHECK(gains < 2e-4);
  CHECK_THAT(coarse_gains / gains, WithinRel(16.0, 0.05));
  CHECK_THAT(coarse_frequencies / frequencies, WithinRel(256.0, 0.05));
}

TEST_CASE("The transfer matrix is diagonal") {
  const Eigen::VectorXd values = detail::values_of(BeamColumn::parameters());
  const Eigen::Matrix2cd matrix = BeamColumn{}.transfer_matrix(values, 337, 100);
  CHECK(std::abs(matrix(0, 0) / Line(4.137273027940706e-07, -8.850232190035638e-09) - 1.0) < 1e-7);
  CHECK(matrix(1, 1) == matrix(0, 0));
  CHECK(std::abs(matrix(0, 1)) + std::abs(matrix(1, 0)) == 0);
}

TEST_CASE("Static deflections and strains are those of beam theory") {
  Beam beam = Rod::cantilever(7);
  beam.actuators = {{.position = 0.4, .gain = 2},
                    {.position = 0.4, .kind = BeamActuator::Kind::moment, .input = 1}};
  beam.sensors = {{.position = 0.4},
                  {.position = 0.1, .kind = Kind::strain},
                  {.position = 0.25, .kind = Kind::strain, .gain = 1e6, .gauge_length = 0.03},
                  {.position = 0, .kind = Kind::strain}};
  const Eigen::MatrixXd gain =
      Rod::rigidity * frequency_response(beam, Eigen::VectorXd::Zero(1)).real();
  const std::array exact{2 * 0.064 / 3, -8e-3 * 0.3, -8e3 * 0.15, -8e-3 * 0.4,
                         0.16 / 2,      -4e-3,       -4e3,        -4e-3};
  for (Index channel = 0; channel < 8; ++channel) {
    CHECK_THAT(gain(channel), WithinRel(exact[channel], 1e-9));
  }
}

TEST_CASE("Each kind of damping gives the modal series of a pinned beam") {
  const double first = two_pi * Rod::hertz(pi);
  const auto [damping, ratio_of] = GENERATE_COPY(table<BeamDamping, std::function<double(int)>>(
      {{RayleighDamping{20, 1e-6},
        [=](int k) { return 10 / (first * k * k) + 5e-7 * first * k * k; }},
       {RayleighRatios{0.02, 0.02}, [](int k) { return 0.016 / (k * k) + 0.004 * k * k; }},
       {ModalDamping{.ratios = {0.03, 0.01}, .modes = 4},
        [](int k) { return k == 1 ? 0.03 : 0.01 * std::max(1.0, k * k / 16.0); }}}));
  Beam beam = Rod::pinned(200);
  beam.actuators = {{.position = 0.123}};
  beam.sensors = {{0.123}, {0.123, Kind::velocity}, {0.123, Kind::acceleration}};
  beam.damping = damping;
  for (const double hz : {30.0, Rod::hertz(pi), Rod::hertz(3 * pi), Rod::hertz(6 * pi)}) {
    const Line s(0, two_pi * hz);
    Line exact = 0;
    for (int k = 1; k < 3000; ++k) {
      const double rate = first * k * k;
      exact += 2 / (Rod::line_mass * 0.4) * std::pow(std::sin(k * pi * 0.123 / 0.4), 2) /
               (rate * rate + 2 * ratio_of(k) * rate * s + s * s);
    }
    const Eigen::MatrixXcd ours = frequency_response(beam, Eigen::VectorXd::Constant(1, hz));
    CAPTURE(damping.index(), hz);
    CHECK(ours(0).imag() < 0);
    CHECK(std::abs(ours(0) / exact - 1.0) < 1e-5);
    CHECK(std::abs(ours(1) / (s * exact) - 1.0) < 1e-5);
    CHECK(std::abs(ours(2) / (s * s * exact) - 1.0) < 1e-5);
  }
}

Beam free_rod() {
  Beam beam = Rod::on({}, 12);
  beam.actuators = {{.position = 0}, {0.15, BeamActuator::Kind::moment, 1, 1}};
  beam.sensors = {{0, Kind::acceleration}, {0.21, Kind::strain}};
  beam.damping = ModalDamping{.ratios = {0.01}, .modes = 3};
  return beam;
}

TEST_CASE("At 0 Hz a free beam has the accelerance of a rigid body") {
  Beam beam = free_rod();
  const Eigen::MatrixXcd response = frequency_response(beam, Eigen::Vector2d(0, 1e-3));
  CHECK_THAT(response(0, 0).real(), WithinRel(4 / (Rod::line_mass * Rod::length), 1e-9));
  CHECK(std::abs(response(0, 1) / response(1, 1) - 1.0) < 1e-6);
  beam.sensors[0].kind = Kind::displacement;
  CHECK_THROWS_WITH(frequency_response(beam, Eigen::Vector2d(0, 1)), Says("0 Hz is unbounded"));
  beam.sensors.clear();
  CHECK_THROWS_WITH(frequency_response(beam, Eigen::Vector2d(1, 2)), Says("needs an actuator"));
}

// C (s I - A)^-1 B + D by Gaussian elimination, which assumes nothing about the form of A.
Eigen::MatrixXcd transfer(const StateSpace& space, Line s) {
  const Index n = space.a.rows();
  const Index outputs = space.c.rows();
  const Index inputs = space.b.cols();
  // The Schur complement of [s I - A, B; -C, D].
  Eigen::MatrixXcd rows(n + outputs, n + inputs);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < rows.cols(); ++j) {
      if (j < n) {
        rows(i, j) = i < n ? (i == j ? s : 0.0) - space.a(i, j) : -space.c(i - n, j);
      } else {
        rows(i, j) = i < n ? space.b(i, j - n) : space.d(i - n, j - n);
      }
    }
  }
  for (Index k = 0; k < n; ++k) {
    for (Index i = k + 1; i < rows.rows(); ++i) {
      const Line multiplier = rows(i, k) / rows(k, k);
      for (Index j = k; j < rows.cols(); ++j) {
        rows(i, j) -= multiplier * rows(k, j);
      }
    }
  }
  return rows.bottomRightCorner(outputs, inputs);
}

TEST_CASE("The state space is balanced and has the beam's frequency response") {
  Beam column = BeamColumn{}(detail::as_span(detail::values_of(BeamColumn::parameters())));
  column.sensors.insert(column.sensors.end(), {{0.1}, {0.1, Kind::velocity}});
  for (const auto& [beam, load] : {std::pair(column, 2500.0), std::pair(free_rod(), 0.0)}) {
    const StateSpace space = state_space(beam, load);
    const Eigen::VectorXd across = space.a.rowwise().norm();
    const Eigen::VectorXd down = space.a.colwise().norm();
    for (Index i = 4; i < down.size(); ++i) {  // The first four may be rigid.
      REQUIRE_THAT(across[i], WithinRel(down[i], 1e-12));
    }
    for (const double hz : {1.0, 95.0, 400.0, 3000.0}) {
      const Eigen::MatrixXcd expected =
          frequency_response(beam, Eigen::VectorXd::Constant(1, hz), load);
      const Eigen::MatrixXcd ours = transfer(space, {0, two_pi * hz});
      for (Index channel = 0; channel < expected.size(); ++channel) {
        CAPTURE(load, hz, channel);
        CHECK(std::abs(ours(channel) / expected(channel) - 1.0) < 1e-7);
      }
    }
  }
  column.damping = RayleighRatios{0.1, 0.001};
  CHECK_THROWS_WITH(state_space(column), Says("negative damping"));
}

TEST_CASE("A step of force gives the modal series in time and then the static deflection") {
  Beam beam = Rod::pinned();
  beam.actuators = {{.position = 0.2}};
  beam.sensors = {{.position = 0.2}};
  beam.damping = RayleighDamping{.mass = 100};
  const Eigen::MatrixXd motion = time_response(beam, Eigen::VectorXd::Ones(500), 1e-3);
  double exact = 0;
  for (int k = 1; k < 400; k += 2) {
    const double rate = two_pi * Rod::hertz(k * pi);
    const double damped = std::sqrt(rate * rate - 2500);
    const double t = 0.005;
    exact += 2 / (Rod::line_mass * 0.4 * rate * rate) *
             (1 - std::exp(-50 * t) * (std::cos(damped * t) + 50 / damped * std::sin(damped * t)));
  }
  CHECK_THAT(motion(5), WithinRel(exact, 1e-4));
  CHECK_THAT(motion(499), WithinRel(0.064 / (48 * Rod::rigidity), 1e-8));
}

}  // namespace beam_response_test
