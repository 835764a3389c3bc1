// The modal fit against NumPy, and its growth with the responses and the lines.
#include <sys/resource.h>

#include <fstream>
#include <memory>
#include <stdexcept>
#include <vector>

#include "../tests/modal/structures.hpp"
#include "support/comparison.hpp"

namespace {

using greyfit::Index;
using Responses = std::vector<greyfit::MeasuredFrf>;

Responses measure(Index points, Index lines) {
  structures::Rig rig = structures::hard_rig();
  rig.points = points;
  rig.hz = Eigen::VectorXd::LinSpaced(lines, 20, 400);
  return rig.measure(1);
}

std::function<void()> fit_of(Index points, Index lines) {
  return [responses = std::make_shared<Responses>(measure(points, lines))] {
    const greyfit::ModalEstimate fit = greyfit::ModalFit{}.estimate(*responses);
    bench::require_equal("the number of modes", static_cast<double>(fit.modes.size()), 5, 0);
  };
}

// Linux gives it in KiB.
double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

bench::Comparison growth_with_responses() {
  constexpr double most_bytes = 150;  // For each line of each response.
  const std::function<void()> large = fit_of(200, 6400);
  const double before = peak_bytes();
  large();
  if (peak_bytes() - before > most_bytes * 200 * 6400) {
    throw std::runtime_error("the modal fit takes over 150 bytes for each line");
  }
  return {fit_of(20, 6400), large};
}

bench::Comparison growth_with_lines() { return {fit_of(200, 640), fit_of(200, 6400)}; }

bench::Comparison against_numpy() {
  const Responses responses = measure(20, 6400);
  const std::filesystem::path path = bench::scratch_path("responses.txt");
  std::ofstream file(path);
  file.precision(17);
  for (Index line = 0; line < responses[0].values.size(); ++line) {
    file << responses[0].frequency_hz[line];
    for (const greyfit::MeasuredFrf& response : responses) {
      file << ' ' << response.values[line].real() << ' ' << response.values[line].imag();
    }
    file << '\n';
  }
  file.close();
  const std::vector<double> peer = bench::run_python_peer("modal_numpy.py", {path.string()});
  const std::vector<greyfit::Mode> modes = greyfit::ModalFit{}.estimate(responses).modes;
  bench::require_equal("the number of modes", static_cast<double>(2 * modes.size() + 1),
                       static_cast<double>(peer.size()), 0);
  for (std::size_t m = 0; m < modes.size(); ++m) {
    bench::require_equal("a frequency", modes[m].frequency_hz, peer[2 * m + 1], 1e-4);
    bench::require_equal("a damping ratio", modes[m].damping_ratio, peer[2 * m + 2], 1e-2);
  }
  return {.ours = fit_of(20, 6400), .peer_seconds = peer[0]};
}

const bench::Registration numpy_row{"modal_vs_numpy", "A modal fit, 20 FRFs of 6400 lines", "NumPy",
                                    against_numpy};
const bench::Registration responses_row{"modal_growth_with_responses",
                                        "A modal fit, 20 FRFs of 6400 lines", "The same with 200",
                                        growth_with_responses};
const bench::Registration lines_row{"modal_growth_with_lines", "A modal fit, 200 FRFs of 640 lines",
                                    "The same with 6400", growth_with_lines};

}  // namespace
