#include "greyfit/signal/fft.hpp"

#include <numbers>

#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace fft_test {
using namespace greyfit;

Eigen::VectorXcd by_definition(const Eigen::VectorXcd& signal) {
  const Index n = signal.size();
  Eigen::VectorXcd spectrum = Eigen::VectorXcd::Zero(n);
  for (Index k = 0; k < n; ++k) {
    for (Index m = 0; m < n; ++m) {
      spectrum[k] += signal[m] * std::polar(1.0, -2 * std::numbers::pi * double(k * m % n) / n);
    }
  }
  return spectrum;
}

TEST_CASE("The FFT equals the defining sum at smooth and awkward lengths") {
  const Index n = GENERATE(1, 2, 3, 4, 6, 8, 12, 31, 37, 74, 100, 148, 211, 256);
  CAPTURE(n);
  Random random(1, n);
  Eigen::VectorXcd signal(n);
  signal.real() = random.normals(n);
  signal.imag() = random.normals(n);
  CHECK(fft(signal).isApprox(by_definition(signal), 1e-13));
  CHECK(inverse_fft(fft(signal)).isApprox(signal, 1e-13));

  const Eigen::VectorXd real = signal.real();
  CHECK(real_fft(real).isApprox(by_definition(real).head(n / 2 + 1), 1e-13));
  CHECK(inverse_real_fft(real_fft(real), n).isApprox(real, 1e-13));
}

TEST_CASE("A tone of a long prime length falls on one line") {
  constexpr Index n = 100003;
  Eigen::VectorXd tone(n);
  for (Index m = 0; m < n; ++m) {
    tone[m] = std::cos(2 * std::numbers::pi * double(777 * m % n) / n);
  }
  Eigen::VectorXcd spectrum = real_fft(tone) / (n / 2.0);
  spectrum[777] -= 1;
  CHECK(spectrum.norm() < 1e-13);
}

TEST_CASE("The FFT refuses an empty signal and a spectrum of the wrong length") {
  CHECK_THROWS_AS(real_fft({}), InvalidArgument);
  CHECK_THROWS_WITH(inverse_real_fft(Eigen::VectorXcd::Zero(4), 10), Says("6 spectral lines"));
}

}  // namespace fft_test
