#include <complex>
#include <numbers>
#include <string>

#include "support/records.hpp"

namespace response_test {

using namespace greyfit;
using namespace testing;

FrequencyResponse response(const std::string& text, const ResponseColumns& columns = {}) {
  return to_frequency_response(read_one(text), columns);
}

TEST_CASE("every spelling of a frequency response gives the same values") {
  const std::string text = GENERATE(
      as<std::string>{}, "frequency [Hz],real [m/N],imag [m/N]\n0,10,0\n500,0,-0.1\n",
      "Im(H) [m/N];Re(H) [m/N];f [kHz]\n0;10;0\n-0,1;0;0,5\n",
      "Freq,Magnitude,Phase\nHz,m/N,deg\n0,10,0\n500,0.1,-90\n",
      "omega [rad/s],|H| [m/N],arg H [rad]\n0,10,0\n3141.592653589793,0.1,-1.5707963267948966\n",
      "freq_hz,gain [dB re 1 m/N],phase_deg\n0,20,0\n500,-20,270\n",
      "frequency,level [dB re 1e-3 m/N],phase\n0,80,0\n500,40,-90\n");
  CAPTURE(text);
  const FrequencyResponse found = response(text);
  CHECK(found.kind == ResponseKind::receptance);
  CHECK(found.unit == "m/N");
  CHECK_THAT(found.frequency_hz[1], WithinRel(500, 1e-14));
  CHECK(std::abs(found.values[0] - 10.0) < 1e-13);
  CHECK(std::abs(found.values[1] - std::complex(0.0, -0.1)) < 1e-13);
}

TEST_CASE("the kind follows the unit or name and is never guessed") {
  const auto kind = [](const std::string& real) {
    return response("frequency," + real + ",imag\n1.5,1,1\n").kind;
  };
  CHECK(kind("real [mm/kN]") == ResponseKind::receptance);
  CHECK(kind("real [(m/s)/N]") == ResponseKind::mobility);
  CHECK(kind("real [m/(N s)]") == ResponseKind::mobility);
  CHECK(kind("real [g/lbf]") == ResponseKind::accelerance);
  CHECK(kind("real [m/s²/N]") == ResponseKind::accelerance);
  CHECK(kind("inertance real") == ResponseKind::accelerance);
  CHECK(kind("real [V/m]") == ResponseKind::other);
  CHECK(kind("real") == ResponseKind::other);
  CHECK(response("frequency,re,im\n1.5,1,1\n", {.kind = ResponseKind::mobility}).kind ==
        ResponseKind::mobility);
}

TEST_CASE("an unclear frequency response is refused") {
  const std::string small = "frequency,magnitude,phase\n1,2,-0.5\n2,2,-1.5\n";
  CHECK_THROWS_WITH(response(small), Says("degrees or radians"));
  CHECK_THAT(std::arg(response(small, {.phase_unit = "rad"}).values[1]), WithinRel(-1.5, 1e-14));
  CHECK_THROWS_WITH(response("frequency,mag,phase [deg]\n1,-20.5,0\n"),
                    Says("line 2") && Says("dB"));
  CHECK_THROWS_WITH(response("frequency,re 1,im 1,re 2,im 2\n1.5,1,2,3,4\n"), Says("say which"));
  CHECK_THROWS_WITH(response("frequency,a,b\n1.5,1,2\n"), Says("'real' and 'imag'"));
  CHECK(response("0.5,1,2\n1,3,4\n", {.frequency = 1, .real = 2, .imaginary = 3}).values[1] ==
        std::complex(3.0, 4.0));
}

TEST_CASE("the kinds differ by powers of j omega") {
  const double hertz = 1 / std::numbers::pi;
  CHECK(factor_from_receptance(ResponseKind::receptance, hertz) == 1.0);
  CHECK(std::abs(factor_from_receptance(ResponseKind::mobility, hertz) - std::complex(0.0, 2.0)) <
        1e-15);
  CHECK(std::abs(factor_from_receptance(ResponseKind::accelerance, hertz) + 4.0) < 1e-14);
  CHECK_THROWS_AS(factor_from_receptance(ResponseKind::other, hertz), InvalidArgument);
}

}  // namespace response_test
