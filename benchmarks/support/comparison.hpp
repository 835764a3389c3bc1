// One row of the table that `./run bench` prints: greyfit and a peer, on the same work.
//
//     const bench::Registration row{"nist_vs_ceres", "All of NIST", "Ceres", [] {
//       ...set up, run both sides once, and bench::require_equal() their answers...
//       return bench::Comparison{.ours = [=] { ... }, .peer = [=] { ... }};
//     }};
#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

struct Comparison {
  std::function<void()> ours{};
  std::function<void()> peer{};  // Empty if the peer is another process, which timed itself:
  double peer_seconds = 0;       // its seconds for the work that `ours` does once.
  bool wall_clock = false;       // For parallel work; otherwise processor time is compared.
  double ours_seconds = 0;       // In place of `ours`, if another process timed that too.
};

// Thrown by a set-up whose peer or data is not there. The row is shown as skipped.
class Skipped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Registration {
  Registration(std::string name, std::string work, std::string peer,
               std::function<Comparison()> set_up);
};

// Fails the run unless |ours - peer| <= tolerance |peer|.
void require_equal(const std::string& what, double ours, double peer, double tolerance);

// A file of measured data. Throws Skipped if it is absent.
std::filesystem::path data_path(const std::string& relative);

// A file for this run to write; it is removed at the end.
std::filesystem::path scratch_path(const std::string& name);

// Runs a program and returns the numbers that it prints. Status 77 throws Skipped.
std::vector<double> run_peer(const std::vector<std::string>& command);

// The same for a script in benchmarks/peers/, on one thread, with the interpreter that the
// variable GREYFIT_PYTHON names, or else python3. A script that lacks a module exits with 77.
std::vector<double> run_python_peer(const std::string& script,
                                    const std::vector<std::string>& arguments);

}  // namespace bench
