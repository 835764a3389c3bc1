// A population fit on two threads and on two MPI ranks, against the same fit on one.
#include <thread>

#include "peers/population_work.hpp"
#include "support/comparison.hpp"

namespace {

void require_two_cores() {
  if (std::thread::hardware_concurrency() < 2) {
    throw bench::Skipped("only one core");
  }
}

bench::Comparison two_threads() {
  require_two_cores();
  const auto specimens = bench::population_specimens();
  const auto threaded = [=] {
    return bench::fit_population(specimens, greyfit::ThreadExecutor{2});
  };
  const auto serial = [=] { return bench::fit_population(specimens, {}); };
  bench::require_equal("the population", threaded(), serial(), 0);
  return {.ours = threaded, .peer = serial, .wall_clock = true};
}

bench::Comparison two_ranks() {
  require_two_cores();
#ifdef GREYFIT_TWO_RANKS_COMMAND
  const std::vector<double> printed = bench::run_peer({GREYFIT_TWO_RANKS_COMMAND});
  bench::require_equal("the population", printed.at(3), printed.at(1), 0);
  return {.peer_seconds = printed[0], .ours_seconds = printed[2]};
#else
  throw bench::Skipped("no MPI");
#endif
}

const bench::Registration threads_row{"population_two_threads",
                                      "48 oscillators fitted on 2 threads", "Serial", two_threads};
const bench::Registration ranks_row{"population_two_ranks", "48 oscillators fitted on 2 MPI ranks",
                                    "Serial", two_ranks};

}  // namespace
