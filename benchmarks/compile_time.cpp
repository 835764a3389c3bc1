// The time to compile a file that fits an ODE, against one that only integrates it with Odeint.
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "support/comparison.hpp"

namespace {

using Words = std::vector<std::string>;

double seconds_of_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

double seconds_to_compile(const Words& arguments) {
  Words command{GREYFIT_COMPILE_COMMAND, "-std=c++20", "-O2", "-DNDEBUG", "-w"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const double before = seconds_of_children();
  bench::run_peer(command);
  return seconds_of_children() - before;
}

bench::Comparison compare(Words flags, const std::string& file = "fit.cpp") {
  const std::string folder = GREYFIT_COMPILE_DIR;
  const std::string object = bench::scratch_path("compiled.o");
  flags.insert(flags.end(), {"-c", folder + "/" + file, "-o", object});
  double ours = std::numeric_limits<double>::infinity();
  double peer = ours;
  for (int turn = 0; turn < 2; ++turn) {
    ours = std::min(ours, seconds_to_compile(flags));
    peer = std::min(peer, seconds_to_compile({"-c", folder + "/integrate.cpp", "-o", object}));
  }
  return {.peer_seconds = peer, .ours_seconds = ours};
}

// With the definition and the precompiled header that greyfit::compiled gives.
bench::Comparison compiled() {
  const std::string header = bench::scratch_path("precompiled.hpp");
  std::ofstream(header) << "#include <greyfit/estimate/least_squares.hpp>\n"
                           "#include <greyfit/ode/ode_model.hpp>\n";
  seconds_to_compile({"-DGREYFIT_COMPILED", "-xc++-header", header, "-o", header + ".gch"});
  return compare({"-DGREYFIT_COMPILED", "-Werror=invalid-pch", "-include", header});
}

const bench::Registration compiled_row{"compile_vs_odeint", "Rebuilding a fit, greyfit::compiled",
                                       "A file that only integrates", compiled};
const bench::Registration header_only_row{
    "compile_header_only_vs_odeint", "Rebuilding a fit, header-only", "A file that only integrates",
    [] { return compare({}); }};
const bench::Registration umbrella_row{
    "compile_umbrella_vs_odeint", "Including greyfit.hpp, header-only",
    "A file that only integrates", [] { return compare({}, "umbrella.cpp"); }};

}  // namespace
