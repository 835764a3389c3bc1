#include <complex>
#include <numbers>
#include <random>
#include <string>

#include "greyfit/detail/io/escape.hpp"
#include "support/records.hpp"

namespace stated_units_test {

using namespace greyfit;
using namespace testing;
using detail::concat;
using detail::exact_digits;

TEST_CASE("a heading gives its unit in brackets or at its end") {
  const auto [heading, unit] = GENERATE(table<std::string, std::string>(
      {{"x [mm]", "mm"},     {"x_mm", "mm"},          {"torque (Ncm)", "Ncm"},
       {"force kN", "kN"},   {"torque (mNm)", "mNm"}, {"tip_um", "um"},
       {"position_m", "m"},  {"speed_m_s", "m/s"},    {"accel_ms2", "m/s^2"},
       {"accel_g", "g"},     {"ch1_V", "V"},          {"torque_N_m", "N m"},
       {"Temp (F)", "F"},    {"sensor_A_mm", "mm"},   {"travel_in", "in"},
       {"angle_deg", "deg"}, {"theta_m", ""},         {"x_min", ""},
       {"x_d", ""},          {"force_dyn", ""},       {"Channel A", ""},
       {"x(t)", ""},         {"wheel (L)", ""},       {"x_m2", ""},
       {"u_in", ""},         {"x_bar", ""},           {"v_ms", ""}}));
  CAPTURE(heading);
  const Record record = read_one("time_s," + heading + "\n0,1.5\n0.5,-2\n");
  CHECK(record.channels.at(0).unit == unit);
  CHECK(numbers(record, heading) == Numbers{1.5, -2});
}

TEST_CASE("an input is not taken to be in inches") {
  CHECK(column(read_one("time_s,x_in,x_out\n0,1,2\n0.5,2,3\n"), 2).unit.empty());
  const Record record = read_one("time,x_in\n0,1\n0.5,2\n");
  CHECK((column(record, 2).unit.empty() && warning_codes(record) == "assumed_unit"));
}

TEST_CASE("a record remembers its file's unit of time") {
  for (const std::string unit : {"s", "ms", "us", "min", "h", "day"}) {
    CHECK(read_one("t [" + unit + "],y\n0,1\n2,3\n").time_unit == unit);
  }
  CHECK(read_one("time,y\n0,1\n0.5,3\n").time_unit.empty());
  CHECK(read_one("elapsed_minutes,y\n0,1\n2,3\n").time_unit == "min");
  CHECK(read_one("t [min],y\n0,1\n2,3\n", {.rate_hz = 4}).time_unit == "s");
}

TEST_CASE("a frequency may be named with its unit") {
  const auto [heading, hertz] =
      GENERATE(table<std::string, double>({{"frequency_rad_s", 0.5 / std::numbers::pi},
                                           {"omega_rad_per_s", 0.5 / std::numbers::pi},
                                           {"freq kHz", 1e3},
                                           {"f_MHz", 1e6},
                                           {"frequency (rpm)", 1.0 / 60}}));
  CAPTURE(heading);
  const Record record = read_one(heading + ",real,imag\n1.5,1,2\n3,1,2\n");
  CHECK_THAT(to_frequency_response(record).frequency_hz[1], WithinRel(3 * hertz, 1e-14));
}

TEST_CASE("one response in any unit or as its reciprocal reads the same") {
  constexpr double gravity = 9.80665;
  constexpr double lbf = 4.4482216152605;
  using enum ResponseKind;
  const auto [unit, size, power, kind] =
      GENERATE_COPY(table<std::string, double, int, ResponseKind>(
          {{"mm/kN", 1e-6, 1, receptance},
           {"in/lb", 0.0254 / lbf, 1, receptance},
           {"(mm/s)/N", 1e-3, 1, mobility},
           {"g/N", gravity, 1, accelerance},
           {"G/LBF", gravity / lbf, 1, accelerance},
           {"mm/s²/N", 1e-3, 1, accelerance},
           {"deg/(N m)", std::numbers::pi / 180, 1, receptance},
           {"g/V", gravity, 1, other},
           {"g", gravity, 1, other},
           {"kN/mm", 1e6, -1, receptance},
           {"N s/m", 1, -1, mobility},
           {"kg", 1, -1, accelerance},
           {"N/g", 1 / gravity, -1, accelerance}}));
  CAPTURE(unit);
  std::mt19937_64 random(3);
  std::normal_distribution<double> normal;
  std::string text = concat("f [Hz],real [", unit, "],imag [", unit, "]\n");
  Eigen::VectorXcd truth(5);
  for (Index row = 0; row < truth.size(); ++row) {
    truth[row] = {normal(random), normal(random)};
    const std::complex<double> stored = (power > 0 ? truth[row] : 1.0 / truth[row]) / size;
    text += concat(row, ",", exact_digits(stored.real()), ",", exact_digits(stored.imag()), "\n");
  }
  const FrequencyResponse response = to_frequency_response(read_one(text));
  CHECK(response.kind == kind);
  CHECK((response.values - truth).norm() < 1e-13);
}

}  // namespace stated_units_test
