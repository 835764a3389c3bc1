// The modal fit against NumPy, and its growth with the responses and the lines.
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <vector>

#include "../tests/modal/records.hpp"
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

// Evenly spaced modes, each 3 Hz wide.
std::function<void()> fit_of_modes(int count) {
  structures::Rig rig{
      .points = 4, .hz = Eigen::VectorXd::LinSpaced(6400, 20, 3220), .relative_noise = 0.01};
  for (int m = 0; m < count; ++m) {
    const double hz = 40 + 3160.0 * m / count;
    rig.modes.push_back({hz, 1.5 / hz, 40 / hz});
  }
  return [count, responses = std::make_shared<Responses>(rig.measure(1))] {
    const greyfit::ModalEstimate fit = greyfit::ModalFit{}.estimate(*responses);
    bench::require_equal("the number of modes", static_cast<double>(fit.modes.size()), count, 0);
  };
}

bench::Comparison growth_with_modes() { return {fit_of_modes(35), fit_of_modes(140)}; }

// Both must find every mode, and our errors, in our sds, may be at most a quarter greater.
bench::Comparison against_subspace() {
  const structures::Bench bridge{.rig = {.modes = {{2.1, 0.02},
                                                   {4.7, 0.012},
                                                   {7.9, 0.015},
                                                   {8.6, 0.01},
                                                   {13.2, 0.008},
                                                   {19.5, 0.02},
                                                   {26.1, 0.01},
                                                   {33.4, 0.012}},
                                         .points = 16},
                                 .samples = 360'000,
                                 .lead = 24'000,
                                 .noise = 0.2};
  const auto test = std::make_shared<greyfit::ModalTest>(structures::test_of({bridge.ambient(1)}));
  const Eigen::MatrixXd rows = test->records[0].runs[0].outputs.transpose();
  const std::filesystem::path path = bench::scratch_path("ambient.bin");
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(rows.data()), rows.size() * Index{sizeof(double)});
  const std::vector<double> peer =
      bench::run_python_peer("ssi_numpy.py", {path.string(), "16", "100"});
  const std::vector<greyfit::Mode> modes = greyfit::ModalFit{}.estimate_test(*test).modes;
  const std::vector<structures::TrueMode>& truth = bridge.rig.modes;
  bench::require_equal("the number of modes", static_cast<double>(modes.size()),
                       static_cast<double>(truth.size()), 0);
  bench::require_equal("the peer's modes", static_cast<double>(peer.size()),
                       static_cast<double>(2 * truth.size() + 1), 0);
  double ours = 0;
  double theirs = 0;
  for (std::size_t m = 0; m < truth.size(); ++m) {
    const auto error = [&](double hz, double damping) {
      return std::pow((hz - truth[m].hz) / modes[m].frequency_sd_hz, 2) +
             std::pow((damping - truth[m].damping) / modes[m].damping_sd, 2);
    };
    ours += error(modes[m].frequency_hz, modes[m].damping_ratio);
    theirs += error(peer[2 * m + 1], peer[2 * m + 2]);
  }
  bench::require_equal("the error of the modes", std::sqrt(std::max(ours, theirs)),
                       std::sqrt(theirs), 0.25);
  return {.ours = [test] { static_cast<void>(greyfit::ModalFit{}.estimate_test(*test)); },
          .peer_seconds = peer[0]};
}

const bench::Registration subspace_row{"modal_output_only_vs_ssi",
                                       "Modes with no force, an hour of 16 channels",
                                       "Subspace identification in NumPy", against_subspace};
const bench::Registration modes_row{"modal_growth_with_modes", "A modal fit, 35 modes in 4 FRFs",
                                    "The same with 140", growth_with_modes};
const bench::Registration numpy_row{"modal_vs_numpy", "A modal fit, 20 FRFs of 6400 lines", "NumPy",
                                    against_numpy};
const bench::Registration responses_row{"modal_growth_with_responses",
                                        "A modal fit, 20 FRFs of 6400 lines", "The same with 200",
                                        growth_with_responses};
const bench::Registration lines_row{"modal_growth_with_lines", "A modal fit, 200 FRFs of 640 lines",
                                    "The same with 6400", growth_with_lines};

}  // namespace
