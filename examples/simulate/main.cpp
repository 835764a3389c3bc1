// Uses a fitted model: simulates it, linearises it or sweeps it. docs/simulation.md is the manual.
#include "options.hpp"

int main(int argc, char** argv) {
  support::Program program("simulate",
                           "Simulates a model file for new inputs, linearises it, or finds its "
                           "steady response to a sine, with error bars from a saved fit.");
  simulate::Options options;
  add_options(program, options);
  return program.run(argc, argv, [&] {
    check_options(program, options);
    if (options.linear) {
      run_linear(program, options);
    } else if (program.given("--sweep")) {
      run_sweep(program, options);
    } else {
      run_in_time(program, options);
    }
  });
}
