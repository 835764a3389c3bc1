// A program that starts MPI itself without threads may use ranks, but no threads within them.
#include <iostream>

#include "greyfit/core/mpi_executor.hpp"

int main() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SINGLE, &provided);
  try {
    const greyfit::MpiSession mpi;
    static_cast<void>(mpi.executor());
    std::cout << (provided > MPI_THREAD_SINGLE ? "SKIPPED-FOR-LACK-OF a single level" : "serial, ");
    static_cast<void>(mpi.executor(greyfit::ThreadExecutor{2}));
  } catch (const greyfit::InvalidArgument& error) {
    std::cout << error.what() << '\n';
  }
  MPI_Finalize();
}
