#include "greyfit/beam/modes.hpp"

#include "beam/beams.hpp"
#include "greyfit/detail/beam/element.hpp"
#include "greyfit/numeric/dual.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/json.hpp"

namespace modes_test {
using namespace greyfit;
using std::numbers::pi;
using testing::Rod;

TEMPLATE_TEST_CASE("The element has the textbook matrices in any scalar", "", float, long double,
                   Dual<1>) {
  constexpr double h = 0.5;
  const detail::BeamElement<TestType> element{
      .length = TestType(h), .rigidity = TestType(3), .mass_per_length = TestType(2)};
  const auto mass = element.mass();
  const auto geometric = element.geometric_stiffness();
  const std::array<double, 4> mass_row{22 * h, 4 * h * h, 13 * h, -3 * h * h};
  const std::array<double, 4> geometric_row{3 * h, 4 * h * h, -3 * h, -h * h};
  for (Index j = 0; j < 4; ++j) {
    CHECK_THAT(value_of(mass[1][j]), WithinRel(2 * h / 420 * mass_row[j], 1e-5));
    CHECK_THAT(value_of(geometric[1][j]), WithinRel(geometric_row[j] / (30 * h), 1e-5));
  }
}

TEST_CASE("Euler loads and loaded frequencies have the reference's mesh errors") {
  const Index n = GENERATE(10, 20, 40);
  const nlohmann::json errors =
      testing::reference("beam_column")["closed_form_rel_error"][std::to_string(n)];
  const auto check = [](double ours, double exact, double error) {
    CHECK_THAT(ours / exact - 1, WithinAbs(error, 1e-9));
  };
  const Beam clamped = Rod::on({BeamSupport::clamped(0), BeamSupport::clamped(Rod::length)}, n);
  check(critical_load(Rod::pinned(n)), Rod::euler_load, errors["euler_pinned"]);
  check(critical_load(clamped), 4 * Rod::euler_load, errors["euler_clamped"]);
  check(critical_load(Rod::cantilever(n)), Rod::euler_load / 4, errors["euler_cantilever"]);
  const BeamModes modes = natural_modes(Rod::pinned(n), 3, 500);
  for (int k = 1; k <= 3; ++k) {
    check(modes.frequency_hz[k - 1],
          Rod::hertz(k * pi) * std::sqrt(1 - 500 / (k * k * Rod::euler_load)),
          errors["pinned_500N_omega123"][k - 1]);
  }
}

TEST_CASE("A free beam has two rigid modes and the free-free frequencies") {
  const BeamModes modes = natural_modes(Rod::on({}, 100), 3);
  CHECK(modes.rigid_modes == 2);
  CHECK_THAT(modes.frequency_hz[0], WithinRel(Rod::hertz(4.730040744862704), 1e-7));
  CHECK_THAT(modes.frequency_hz[2], WithinRel(Rod::hertz(10.99560783800167), 1e-6));
  // At unit modal mass, a free end moves by 2 / sqrt(mass).
  CHECK_THAT(modes.displacement(0, 1), WithinRel(2 / std::sqrt(Rod::line_mass * 0.4), 1e-6));
}

TEST_CASE("Five thousand elements lose no accuracy to rounding") {
  CHECK_THAT(natural_modes(Rod::cantilever(5000), 1).frequency_hz[0],
             WithinRel(Rod::hertz(1.875104068711961), 1e-10));
  CHECK_THAT(critical_load(Rod::pinned(5000)), WithinRel(Rod::euler_load, 1e-7));
}

TEST_CASE("Rotary inertia and shear give Rayleigh's and Timoshenko's frequencies") {
  Beam beam = Rod::pinned(400);
  const CrossSection section = beam.segments[0].section = CrossSection::tube(0.02, 0.015);
  const double bending = 75.8e9 * section.second_moment;
  const double shear = section.shear_coefficient * section.area * 75.8e9 / 2.6;
  const double mass = 2790 * section.area;
  const double inertia = 2790 * section.second_moment;
  const double k2 = std::pow(2 * pi / Rod::length, 2);
  const auto second_eigenvalue = [&] {
    return std::pow(testing::two_pi * natural_modes(beam, 2).frequency_hz[1], 2);
  };
  beam.rotary_inertia = true;
  CHECK_THAT(second_eigenvalue(), WithinRel(bending * k2 * k2 / (mass + inertia * k2), 1e-8));
  beam.shear = true;
  const double a = mass * inertia / shear;
  const double b = mass + inertia * k2 + mass * bending * k2 / shear;
  CHECK_THAT(second_eigenvalue(),
             WithinRel((b - std::sqrt(b * b - 4 * a * bending * k2 * k2)) / (2 * a), 1e-5));
}

TEST_CASE("A tip mass satisfies the cantilever's frequency equation") {
  Beam beam = Rod::cantilever();
  beam.masses = {{.position = Rod::length, .mass = 0.7 * Rod::line_mass * Rod::length}};
  for (const double hz : natural_modes(beam, 2).frequency_hz) {
    const double x = std::sqrt(hz / Rod::hertz(1));
    CHECK_THAT(
        1 / std::cosh(x) + std::cos(x) + 0.7 * x * (std::cos(x) * std::tanh(x) - std::sin(x)),
        WithinAbs(0, 1e-5));
  }
}

TEST_CASE("Repeated and clustered modes are all found") {
  const BeamModes twins = natural_modes(Rod::on({BeamSupport::clamped(0.2)}), 2);
  CHECK_THAT(twins.frequency_hz[0], WithinRel(4 * Rod::hertz(1.875104068711961), 1e-6));
  CHECK_THAT(twins.frequency_hz[1], WithinRel(twins.frequency_hz[0], 1e-10));

  Beam spans = Rod::on({}, 300);
  for (int i = 0; i <= 30; ++i) {
    spans.supports.push_back(BeamSupport::pinned(Rod::length * i / 30));
  }
  CHECK_THAT(natural_modes(spans, 1).frequency_hz[0], WithinRel(Rod::hertz(30 * pi), 1e-5));
}

TEST_CASE("Frequencies stay smooth as a support or a mass passes a node") {
  const auto first_hz = [](double offset) {
    Beam beam = Rod::on({BeamSupport::pinned(0), BeamSupport::pinned(0.3 + offset)});
    beam.masses = {{.position = 0.1 - offset, .mass = 0.01, .rotary_inertia = 1e-6}};
    return natural_modes(beam, 1, 300).frequency_hz[0];
  };
  const double slope = (first_hz(1e-5) - first_hz(-1e-5)) / 2e-5;
  for (const double offset : {-1e-6, -1e-8, 1e-8, 1e-7}) {
    CHECK_THAT(first_hz(offset), WithinRel(first_hz(0) + slope * offset, 1e-8));
  }
}

TEST_CASE("A mirrored beam has the same modes") {
  for (int trial = 0; trial < 10; ++trial) {
    Random random(5, trial);
    Beam beam = Rod::on({BeamSupport::pinned(random.uniform(0, 0.2)),
                         {random.uniform(0.3, 0.5), random.uniform(1e4, 1e6), 50, -10, 0.01}},
                        7);
    beam.segments.push_back({random.uniform(0.1, 0.3),
                             CrossSection::rectangle(0.01, 0.005),
                             {210e9, 7800},
                             5,
                             random.uniform()});
    beam.masses = {{random.uniform(0, 0.5), 0.02, 1e-5}};
    beam.shear = beam.rotary_inertia = trial % 2 == 0;
    Beam image = beam;
    std::swap(image.segments[0], image.segments[1]);
    image.masses[0].position = beam.length() - beam.masses[0].position;
    for (BeamSupport& support : image.supports) {
      support.position = beam.length() - support.position;
    }
    CHECK(natural_modes(beam, 4, 20)
              .frequency_hz.isApprox(natural_modes(image, 4, 20).frequency_hz, 1e-9));
    CHECK_THAT(critical_load(beam), WithinRel(critical_load(image), 1e-9));
  }
}

TEST_CASE("Buckling and mechanisms and impossible values are clear errors") {
  CHECK_THROWS_AS(natural_modes(Rod::pinned(), 1, 941), EvaluationError);
  CHECK_THROWS_WITH(natural_modes(Rod::pinned(), 1, 1e5), Says("critical load of 940.1"));
  CHECK_THROWS_WITH(natural_modes(Rod::on({}), 1, 1), Says("buckles"));

  Beam hinged = Rod::on({BeamSupport::pinned(0)});
  CHECK_THROWS_WITH(natural_modes(hinged, 1), Says("mechanism"));
  hinged.allow_mechanism = true;
  CHECK(natural_modes(hinged, 1).rigid_modes == 1);
  CHECK_THAT(natural_modes(hinged, 1).frequency_hz[0], WithinRel(Rod::hertz(3.926602312), 1e-6));
  CHECK_THROWS_WITH(critical_load(hinged), Says("mechanism"));

  Beam beam = Rod::pinned(2);
  CHECK_THROWS_AS(natural_modes(beam, 5), InvalidArgument);
  beam.masses = {{.position = 0.5, .mass = 1}};
  CHECK_THROWS_WITH(natural_modes(beam, 1), Says("off the beam"));
  beam.segments[0].length = -0.4;
  CHECK_THROWS_AS(natural_modes(beam, 1), EvaluationError);
  CHECK_THROWS_WITH(natural_modes(beam, 1), Says("length of segment 1 must be positive"));
  CHECK_THROWS_AS(critical_load(Beam{}), InvalidArgument);
}

}  // namespace modes_test
