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
//
// No output may be an input or another output. Declare each with output(); whatever any other
// option names, and whatever is read through the Program, is an input. Without --overwrite, an
// output replaces only what greyfit wrote: own_files.hpp tells how that is known.
//
// What a reader assumed is added to the JSON's `warnings`, the saved estimates and the report.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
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
#include "support/file_guard.hpp"
#include "support/text.hpp"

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
  // Has --help, --version, --json and --overwrite.
  Program(const std::string& name, const std::string& description);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  // --report, --save, --seed and --threads. `seed` is the default.
  void add_study_flags(std::uint64_t seed = 1);

  // --time, --rate, --time-unit, --delimiter, --decimal, --header-line, --data-line, --record and
  // --sheet.
  void add_read_flags();

  // An option that names a file to be written. It is checked before the body runs. The extension
  // in `usage`, as in "--predictions OUT.csv", gives its kind.
  void output(const std::string& usage, std::string& target, const std::string& help);

  // Declares an input that no option names, or an output whose name is derived. Throws UsageError.
  void reads(const std::filesystem::path& path) const { guard_.reads(path); }
  void writes(const std::string& flag, const std::filesystem::path& path) {
    guard_.writes(flag, path);
  }

  // Writes several files to a folder; see FileGuard.
  void fill_folder(const std::string& flag, const std::filesystem::path& folder,
                   const std::function<void(const std::filesystem::path&)>& write) {
    guard_.fill_folder(flag, folder, write);
  }

  // Where the library's messages name a member such as "ReadOptions::time", they name `flag`.
  void call(const std::string& member, const std::string& flag) { flags_[member] = flag; }

  // A message of the library's in those terms.
  [[nodiscard]] std::string in_flags(std::string message) const;

  // Parses the command line, calls `body`, and saves the noted estimates if asked to. Returns
  // the exit status: 2 after an exception, 1 if a noted estimate did not converge, or else 0.
  int run(int argc, const char* const* argv, const std::function<void()>& body);

  [[nodiscard]] bool json() const { return json_; }
  [[nodiscard]] bool wants_report() const { return !report_.empty(); }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] greyfit::AnyExecutor executor() const;
  [[nodiscard]] greyfit::ProgressCallback progress() const;  // Draws a bar on a terminal.
  [[nodiscard]] greyfit::ReadOptions read_options() const;

  // As greyfit's, with read_options(). Of several records, `columns` pick those that hold them.
  [[nodiscard]] greyfit::Record read_record(const std::string& path,
                                            const std::vector<std::string>& columns = {}) const;
  [[nodiscard]] std::vector<greyfit::Record> read_records(
      const std::string& path, const std::vector<std::string>& columns = {}) const;

  // A whole file of at most 1 MiB. Throws greyfit::FileError.
  [[nodiscard]] std::string read_text(const std::string& path) const;

  // The same as JSON, with at most 64 levels and 1000 keys in an object, none of them twice.
  [[nodiscard]] Json read_json(const std::string& path) const;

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
    std::string json;
    std::filesystem::path path;  // Where it goes if there are several.
  };

  void tell(const std::string& message);
  void guard_files();
  void take_warnings(greyfit::Record& record) const;
  void add_assumptions(std::vector<greyfit::Warning>& warnings) const;
  void keep(const std::string& label, std::string json);
  void save_noted();

  std::string name_;
  bool json_ = false;
  bool converged_ = true;
  std::string report_;
  std::string save_;
  std::uint64_t seed_ = 1;
  int threads_ = 0;
  std::vector<Noted> noted_;
  mutable std::vector<greyfit::Warning> assumed_;  // By the readers.
  std::vector<greyfit::Warning> in_estimates_;
  std::map<std::string, std::string, std::greater<>> flags_;  // `time_unit` comes before `time`.
  mutable FileGuard guard_;
  std::ostream nowhere_{nullptr};
  std::unique_ptr<greyfit::ProgressBar> bar_;
  std::shared_ptr<greyfit::ReadOptions> read_options_;
};

}  // namespace support
