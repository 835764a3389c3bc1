#include "support/program.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>

#include "greyfit/io/labels.hpp"
#include "greyfit/io/save_estimate.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/progress_bar.hpp"

namespace support {
namespace {

namespace fs = std::filesystem;

bool holds(const std::vector<greyfit::Warning>& warnings, const greyfit::Warning& warning) {
  return std::ranges::find(warnings, warning) != warnings.end();
}

// The installed launcher gives its own name, so that messages show what the user typed.
std::string as_typed(const std::string& name) {
  const char* launcher = std::getenv("GREYFIT_COMMAND");
  return launcher == nullptr ? name : concat(launcher, " ", name);
}

}  // namespace

Json to_json(const greyfit::Estimate& estimate) { return Json::parse(greyfit::to_json(estimate)); }

Json to_json(const greyfit::Posterior& posterior) {
  greyfit::Posterior without_draws = posterior;
  without_draws.draws.resize(0, 0);
  Json json = Json::parse(greyfit::to_json(without_draws));
  json.erase("draws");
  return json;
}

Program::Program(const std::string& name, const std::string& description)
    : CommandLine(as_typed(name), description),
      name_(as_typed(name)),
      bar_(std::make_unique<greyfit::ProgressBar>(std::cerr,
                                                  greyfit::standard_error_is_terminal())) {
  bar_->fill_silences();
  option("--json", json_, "Print the results as JSON");
  option("--overwrite", guard_.overwrite,
         "Let an output replace a file that greyfit did not write");
  footer("Exit status: 0 done, 1 did not converge, 2 bad input.");
}

Program::~Program() = default;

void Program::add_study_flags(std::uint64_t seed) {
  seed_ = seed;
  const auto threads = [this](const std::string& word) {
    parse_word(word, threads_);
    if (threads_ < 0 || threads_ > 4096) {
      throw UsageError("choose from 1 to 4096, or 0 for one on each core");
    }
  };
  output("--report FILE.html", report_, "Write a report with plots");
  output("--save FILE.json", save_,
         "Save the estimate for load_estimate(); several go to FILE-METHOD.json");
  option("--seed N", seed_,
         "Seeds simulated data and sampling (default " + std::to_string(seed) + ")");
  action("--threads N", threads, "Default 0, one for each core. Results do not depend on it");
}

void Program::output(const std::string& usage, std::string& target, const std::string& help) {
  guard_.declare(usage.substr(0, usage.find(' ')), fs::path(usage).extension().string());
  const auto take = [&target](const std::string& word) {
    require<UsageError>(!word.empty() && !word.starts_with("--"), "the name of a file must follow");
    target = word;
  };
  action(usage, take, help);
}

std::string Program::in_flags(std::string message) const {
  for (const auto& [member, flag] : flags_) {
    for (auto at = message.find(member); at != std::string::npos;
         at = message.find(member, at + flag.size())) {
      message.replace(at, member.size(), flag);
    }
  }
  return message;
}

int Program::run(int argc, const char* const* argv, const std::function<void()>& body) {
  try {
    if (!parse(argc, argv)) {
      return 0;
    }
    guard_files();
    take_interrupts_on_this_thread();
    body();
    save_noted();
    require<greyfit::FileError>(out().flush().good() || (json_ && std::cout.good()),
                                "cannot write to standard output");
    return converged_ ? 0 : 1;
  } catch (const UsageError& error) {
    tell(name_ + ": " + error.what() + " (see " + name_ + " --help)");
  } catch (const std::bad_alloc&) {
    tell(name_ + ": out of memory; use fewer samples or draws");
  } catch (const std::exception& error) {
    tell(name_ + ": " + error.what());
  }
  return 2;
}

greyfit::AnyExecutor Program::executor() const { return greyfit::ThreadExecutor{threads_}; }

greyfit::ProgressCallback Program::progress() const { return bar_->callback(); }

std::ostream& Program::out() {
  bar_->clear();
  return json_ ? nowhere_ : std::cout;
}

void Program::print(const Json& results) {
  if (json_) {
    Json whole{{"format", 1}};
    whole.update(results);
    for (const auto& [code, message] : assumed_) {
      const Json warning{{"code", code}, {"message", message}};
      Json& listed = whole["warnings"];
      if (std::find(listed.begin(), listed.end(), warning) == listed.end()) {
        listed.push_back(warning);
      }
    }
    bar_->clear();
    std::cout << whole.dump(2, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  }
}

void Program::warn(const std::vector<greyfit::Warning>& warnings, const std::string& label) {
  for (const auto& [code, message] : warnings) {
    tell(concat("warning (", code, "): ", label, label.empty() ? "" : ": ", message));
  }
}

void Program::note(const greyfit::Estimate& estimate, const std::string& label) {
  warn(estimate.warnings, label);
  in_estimates_.insert(in_estimates_.end(), estimate.warnings.begin(), estimate.warnings.end());
  if (estimate.status != greyfit::Status::converged) {
    converged_ = false;
    tell(name_ + ": " + (label.empty() ? "the estimate" : label) + " did not converge");
  }
  if (!save_.empty()) {
    greyfit::Estimate saved = estimate;
    add_assumptions(saved.warnings);
    keep(label, greyfit::to_json(saved));
  }
}

void Program::note(const greyfit::Posterior& posterior, const std::string& label) {
  note(static_cast<const greyfit::Estimate&>(posterior), label);
  if (!save_.empty()) {
    greyfit::Posterior saved = posterior;
    add_assumptions(saved.warnings);
    noted_.back().json = greyfit::to_json(saved);
  }
}

void Program::write(const greyfit::Report& report) {
  if (wants_report()) {
    guard_.writes("--report", report_);
    greyfit::Report whole = report;
    std::vector<greyfit::Warning> unshown = assumed_;
    std::erase_if(unshown, [&](const auto& warning) { return holds(in_estimates_, warning); });
    if (!unshown.empty()) {
      whole.heading("How the files were read");
    }
    for (const greyfit::Warning& warning : unshown) {
      whole.add(warning);
    }
    whole.reword([this](const std::string& words) { return in_flags(words); }).save(report_);
    const std::string line = "report: " + greyfit::printable(report_);
    if (json_) {
      tell(line);
    } else {
      out() << '\n' << line << '\n';
    }
  }
}

void Program::tell(const std::string& message) {
  bar_->clear();
  std::cerr << greyfit::printable(in_flags(message)) << '\n';
}

void Program::guard_files() {
  for (const auto& [flag, word] : values()) {
    if (!guard_.is_declared(flag)) {
      guard_.reads(word);
    }
  }
  for (const auto& [flag, word] : values()) {
    if (guard_.is_declared(flag)) {
      guard_.writes(flag, word);
    }
  }
}

void Program::take_warnings(greyfit::Record& record) const {
  for (greyfit::Warning& warning : record.warnings) {
    warning.message = in_flags(warning.message);
    if (!holds(assumed_, warning)) {
      assumed_.push_back(warning);
    }
  }
}

void Program::add_assumptions(std::vector<greyfit::Warning>& warnings) const {
  for (const greyfit::Warning& warning : assumed_) {
    if (!holds(warnings, warning)) {
      warnings.push_back(warning);
    }
  }
}

// A second estimate shows that each needs a name of its own, and those are checked at once.
void Program::keep(const std::string& label, std::string json) {
  std::string tag = label;
  std::ranges::replace_if(tag, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const auto path_for = [&](const std::string& ending) {
    fs::path path = save_;
    return path.replace_filename(path.stem().string() + "-" + ending + path.extension().string());
  };
  while (tag.empty() || std::ranges::find(noted_, path_for(tag), &Noted::path) != noted_.end()) {
    tag += std::to_string(noted_.size() + 1);
  }
  noted_.push_back({std::move(json), path_for(tag)});
  if (noted_.size() > 1) {
    guard_.writes("--save", noted_.front().path);
    guard_.writes("--save", noted_.back().path);
  }
}

void Program::save_noted() {
  for (const Noted& one : noted_) {
    const fs::path path = noted_.size() > 1 ? one.path : fs::path(save_);
    guard_.writes("--save", path);
    greyfit::write_file(path, one.json + '\n');
    tell("saved: " + path.string());
  }
}

}  // namespace support
