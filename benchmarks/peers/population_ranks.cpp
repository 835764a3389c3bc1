// Fits the population on one rank and on all, by turns. Prints the best seconds and the answer of
// each. Starting the job is not timed.
#include <chrono>
#include <cstdio>
#include <thread>

#include "greyfit/core/mpi_executor.hpp"
#include "population_work.hpp"

namespace {

// A barrier that leaves the processor to the rank that is still at work.
void rest_until_all_arrive() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int arrived = 0; arrived == 0; MPI_Test(&request, &arrived, MPI_STATUS_IGNORE)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace

int main() {
  const greyfit::MpiSession mpi;
  const auto specimens = bench::population_specimens();
  struct Side {
    double seconds = greyfit::infinity;
    double answer = 0;
  };
  const auto time = [&](Side& side, const greyfit::AnyExecutor& executor) {
    const double start = MPI_Wtime();
    side.answer = bench::fit_population(specimens, executor);
    side.seconds = std::min(side.seconds, MPI_Wtime() - start);
  };
  Side serial;
  Side shared;
  for (int turn = 0; turn < 20; ++turn) {
    if (mpi.rank() == 0) {
      time(serial, {});
    }
    rest_until_all_arrive();
    time(shared, mpi.executor());
  }
  if (mpi.rank() == 0) {
    std::printf("%g %.17g %g %.17g\n", serial.seconds, serial.answer, shared.seconds,
                shared.answer);
  }
}
