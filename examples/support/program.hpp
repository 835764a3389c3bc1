// What every example program has in common: its flags, its output and its exit status.
//
//     support::Program program("decay", "Fits a free decay.");
//     program.option("FILE", file, "The record");
//     program.add_read_flags();
//     program.add_study_flags();
//     return program.run(argc, argv, [&] {
//       const greyfit::Estimate fit = ...;
//       program.note(fit);
//       program.out() << greyfit::summary(fit, {.warnings = false});
//       program.print(support::to_json(fit));
//     });
//
// Results go to standard output; progress, warnings and errors go to standard error.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <ostream>
#include <string>
#include <vector>

#include "greyfit/core/executor.hpp"
#include "greyfit/core/posterior.hpp"
#include "greyfit/core/progress.hpp"
#include "greyfit/core/record.hpp"
#include "support/command_line.hpp"

namespace greyfit {
class ProgressBar;
class Report;
struct ReadOptions;
}  // namespace greyfit

namespace support {

using Json = nlohmann::ordered_json;

// What save_estimate() writes, less a posterior's draws.
Json to_json(const greyfit::Estimate& estimate);
Json to_json(const greyfit::Posterior& posterior);

class Program : public CommandLine {
 public:
  // Has --help, --version and --json.
  Program(const std::string& name, const std::string& description);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // --report, --save, --seed and --threads. `seed` is the default.
  void add_study_flags(std::uint64_t seed = 1);

  // --time, --rate, --time-unit, --delimiter, --decimal, --header-line, --data-line and --record.
  void add_read_flags();

  // Parses the command line, calls `body`, and saves the noted estimates if asked to. Returns
  // the exit status: 2 after an exception, 1 if a noted estimate did not converge, or else 0.
  int run(int argc, const char* const* argv, const std::function<void()>& body);

  [[nodiscard]] bool json() const { return json_; }
  [[nodiscard]] bool wants_report() const { return !report_.empty(); }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] greyfit::AnyExecutor executor() const;
  [[nodiscard]] greyfit::ProgressCallback progress() const;  // Draws a bar on a terminal.
  [[nodiscard]] greyfit::ReadOptions read_options() const;

  // As greyfit's, with read_options(). Calling these spares a program compiling the parsers.
  [[nodiscard]] greyfit::Record read_record(const std::string& path) const;
  [[nodiscard]] std::vector<greyfit::Record> read_records(const std::string& path) const;

  // For results as text. Under --json it discards them.
  std::ostream& out();

  // Under --json, prints an object with "format": 1 in front.
  void print(const Json& results);

  // Prints warnings. `label` says what they are about, where there are several results.
  void warn(const std::vector<greyfit::Warning>& warnings, const std::string& label = "");

  // Prints a result's warnings, counts it towards the exit status, and keeps it for --save.
  void note(const greyfit::Estimate& estimate, const std::string& label = "");
  void note(const greyfit::Posterior& posterior, const std::string& label = "");

  // Saves the report if there was a --report, and prints its path.
  void write(const greyfit::Report& report);

 private:
  struct Noted {
    std::string label;
    std::string json;
  };

  void tell(const std::string& message);
  void save_noted();

  std::string name_;
  bool json_ = false;
  bool converged_ = true;
  std::string report_;
  std::string save_;
  std::uint64_t seed_ = 1;
  int threads_ = 0;
  std::vector<Noted> noted_;
  std::ostream nowhere_{nullptr};
  std::unique_ptr<greyfit::ProgressBar> bar_;
  std::shared_ptr<greyfit::ReadOptions> read_options_;
};

}  // namespace support
