#include "greyfit/core/units.hpp"

#include <initializer_list>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#include "greyfit/core/error.hpp"
#include "support/catch.hpp"

namespace units_test {

using namespace greyfit;

constexpr double pi = std::numbers::pi;

TEST_CASE("units convert by their definitions") {
  struct Row {
    const char* from;
    const char* to;
    double factor;
  };
  // clang-format off
  for (const Row& row : std::initializer_list<Row>{
      {"mm", "m", 1e-3}, {"[kN]", "(N)", 1e3}, {"\xC2\xB5m", "um", 1}, {"\xCE\xBCm", "nm", 1e3},
      {"m/s\xC2\xB2", "m/s^2", 1}, {"mm/s2", "m/s/s", 1e-3}, {"m_s2", "m s-2", 1},
      {"ms^-2", "m/s**2", 1}, {"m s\xE2\x81\xBB\xC2\xB2", "m/sec^2", 1}, {"ms2", "m/s^2", 1},
      {"mps2", "m/s^2", 1}, {"M/S^2", "m/s^2", 1}, {"m_per_s", "km/h", 3.6},
      {"N\xC2\xB7m", "N m", 1}, {"Nm", "N*m", 1}, {"mNm", "N-m", 1e-3}, {"Ncm", "N.m", 1e-2},
      {"N_m", "N m", 1}, {"N_m", "N/m", 1}, {"kNm/rad", "N m/deg", 1e3 * pi / 180},
      {"Ns/m", "kg/s", 1}, {"Nms/rad", "N m s", 1}, {"gcm2", "kg m^2", 1e-7}, {"kg_m2", "kgm2", 1},
      {"1/min", "1/s", 1.0 / 60}, {"/h", "min^-1", 1.0 / 60}, {"Hours", "minutes", 60},
      {"g", "kg", 1e-3}, {"g", "m/s^2", 9.80665}, {"mg", "m/s^2", 9.80665e-3},
      {"g/N", "(m/s^2)/N", 9.80665}, {"(1/N)*(m/s\xC2\xB2)", "1/kg", 1}, {"m/Ns2", "1/kg", 1},
      {"mV/g", "V s^2/m", 1e-3 / 9.80665}, {"W/m K", "W/(m K)", 1}, {"1/N*m", "m/N", 1},
      {"rad_s", "rad/s", 1}, {"rpm", "rad/s", pi / 30}, {"Hz", "rad/s", 2 * pi}, {"Hz", "rpm", 60},
      {"kHz", "1/s", 1e3}, {"rad/s", "1/s", 1}, {"1/min", "rpm", 1}, {"1/min", "Hz", 1.0 / 60},
      {"turns", "\xC2\xB0", 360}, {"deg/s", "rad/s", pi / 180}, {"%", "-", 0.01},
      {"in", "mm", 25.4}, {"lbf", "N", 4.4482216152605}, {"lb", "kg", 0.45359237},
      {"lb/in", "N/m", 175.12683524647636}, {"ft-lb", "J", 1.3558179483314004},
      {"psi", "kPa", 6.894757293168361}, {"oz-in", "mNm", 7.061551814226043},
      {"k\xCE\xA9", "V/mA", 1}, {"mH", "ohm s", 1e-3}, {"uF", "A s/V", 1e-6}, {"mAh", "C", 3.6},
      {"Amps", "mA", 1e3}, {"millivolts", "V", 1e-3}, {"nM", "mol/m^3", 1e-6},
      {"L/min", "m3/h", 0.06}, {"(0.5 m)", "m", 0.5}, {"10^-3 m", "1e-6 km", 1},
      {"ug/\xE2\x88\x9AHz", "m/s^2/Hz^0.5", 9.80665e-6}, {"degF/min", "K/s", 5.0 / 540},
      {"mV/count", "V/counts", 1e-3}, {"cells/mL", "cell/L", 1e3}}) {
    // clang-format on
    INFO(row.from << " to " << row.to);
    const auto found = find_conversion(row.from, row.to);
    CHECK(found.has_value());
    CHECK(found.value_or(Conversion{}).factor == Approx(row.factor).epsilon(1e-12));
    CHECK(found.value_or(Conversion{}).offset == 0);
  }
}

TEST_CASE("temperatures keep their zero") {
  CHECK(conversion("\xC2\xB0"
                   "C",
                   "K")(20) == Approx(293.15));
  CHECK(conversion("deg F", "degC")(212) == Approx(100));
  CHECK(conversion("degF", "degrees Celsius").inverse()(-40) == Approx(-40));
  CHECK(conversion("deg_C", "C").is_identity());
}

TEST_CASE("the dimensions that are wanted choose a unit's reading") {
  CHECK(find_unit("g")->is(dimension::mass));
  CHECK(find_unit("g", dimension::acceleration)->factor == 9.80665);
  CHECK(find_unit("ms")->is(dimension::time));
  CHECK(find_unit("MHz")->factor == 1e6);
  CHECK(find_unit("rpm")->angle == 1);
  CHECK(!find_unit("mm", dimension::force));
  CHECK(!find_unit("counts", dimension::none));
}

TEST_CASE("what is no unit is refused by name") {
  for (const char* text : {"", " ", "0, 1.8", "1 + 50*q^2", "14", "2*m", "m/", "m^", "(m", "m)",
                           "0 m", "m^1e999", "left", "gain", "mag", "s9", "m 2", "0:1", "1-2"}) {
    INFO(text);
    CHECK(!find_unit(text));
  }
  CHECK(!find_unit(std::string(10000, '(')));
  CHECK_THROWS_WITH(conversion("mm", "N", "column 'x'"),
                    Says("column 'x' is in 'mm', which cannot be converted to 'N'"));
  CHECK_THROWS_WITH(conversion("furlong", "m"), Says("'furlong' is not a known unit"));
  CHECK_THROWS_AS(conversion("dB", "1"), InvalidArgument);
}

TEST_CASE("a random unit's SI symbol reads back with its size") {
  const std::vector<std::string> words{"mm", "kN", "min", "deg", "kg", "mV", "A", "psi", "K", "in"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::string text;
    Unit expected;
    for (int part = 0; part < 3; ++part) {
      const std::string& word = words[random() % words.size()];
      const int power = static_cast<int>(random() % 5) - 2;
      text += detail::concat(word, "^", power, " ");
      expected = expected * find_unit(word)->pow(power);
    }
    INFO(text << "is " << si_symbol(expected));
    CHECK(conversion(text, si_symbol(expected)).factor == Approx(expected.factor).epsilon(1e-12));
  }
  CHECK(si_symbol(*find_unit("lbf s/in")) == "kg/s");
  CHECK(si_symbol(*find_unit("kN/mm")) == "N/m");
  CHECK(si_symbol(*find_unit("mNm")) == "N m");
  CHECK(si_symbol(*find_unit("rpm")) == "rad/s");
}

}  // namespace units_test
