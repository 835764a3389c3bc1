#include "support/program.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iostream>
#include <new>
#include <span>

#include "greyfit/io/save_estimate.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/progress_bar.hpp"

namespace support {
namespace {

namespace fs = std::filesystem;

// Refuses, before any long work, a file that cannot be written or is likely to be the user's
// data: `--report run.csv` is a forgotten name, not a wish to lose run.csv.
void check_output(const std::string& flag, const fs::path& path, const std::string& extension,
                  std::span<const char* const> words) {
  std::error_code ignored;
  const auto refuse = [&](bool condition, const std::string& reason) {
    if (condition) {
      throw UsageError(flag + ": cannot write " + path.string() + ": " + reason);
    }
  };
  refuse(path.has_parent_path() && !fs::is_directory(path.parent_path(), ignored),
         "its folder does not exist");
  refuse(fs::is_directory(path, ignored), "it is a folder");
  if (!fs::is_regular_file(path, ignored) || fs::file_size(path, ignored) == 0) {
    return;
  }
  refuse(!path.extension().string().starts_with(extension.substr(0, 4)),
         "it exists and is not a " + extension + " file; remove it or choose another name");
  for (std::size_t i = 1; i < words.size(); ++i) {
    refuse(words[i - 1] != flag && fs::equivalent(words[i], path, ignored), "it is also an input");
  }
}

Json parsed(const greyfit::detail::JsonTexts& members) {
  return Json::parse(greyfit::detail::json_list("{}", members));
}

}  // namespace

Json to_json(const greyfit::Estimate& estimate) {
  return parsed(greyfit::detail::json_members(estimate));
}

Json to_json(const greyfit::Posterior& posterior) {
  return parsed(greyfit::detail::json_members(posterior));
}

Program::Program(const std::string& name, const std::string& description)
    : CommandLine(name, description),
      name_(name),
      bar_(std::make_unique<greyfit::ProgressBar>(std::cerr,
                                                  greyfit::standard_error_is_terminal())) {
  option("--json", json_, "Print the results as JSON");
  footer("Exit status: 0 done, 1 did not converge, 2 bad input.");
}

Program::~Program() = default;

void Program::add_study_flags(std::uint64_t seed) {
  seed_ = seed;
  const auto file = [](std::string& target) {
    return [&target](const std::string& word) {
      if (word.empty() || word.starts_with("--")) {
        throw UsageError("the name of a file must follow");
      }
      target = word;
    };
  };
  const auto threads = [this](const std::string& word) {
    parse_word(word, threads_);
    if (threads_ < 0 || threads_ > 4096) {
      throw UsageError("choose from 1 to 4096, or 0 for one on each core");
    }
  };
  action("--report FILE.html", file(report_), "Write a report with plots");
  action("--save FILE.json", file(save_),
         "Save the estimate for load_estimate(); several go to FILE-METHOD.json");
  option("--seed N", seed_,
         "Seeds simulated data and sampling (default " + std::to_string(seed) + ")");
  action("--threads N", threads, "Default 0, one for each core. Results do not depend on it");
}

int Program::run(int argc, const char* const* argv, const std::function<void()>& body) {
  try {
    if (!parse(argc, argv)) {
      return 0;
    }
    check_output("--report", report_, ".html", std::span(argv, argc));
    check_output("--save", save_, ".json", std::span(argv, argc));
    body();
    save_noted();
    greyfit::detail::require<greyfit::FileError>(
        out().flush().good() || (json_ && std::cout.good()), "cannot write to standard output");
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
    bar_->clear();
    std::cout << whole.dump(2, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  }
}

void Program::warn(const std::vector<greyfit::Warning>& warnings, const std::string& label) {
  for (const auto& [code, message] : warnings) {
    tell(greyfit::detail::concat("warning (", code, "): ", label, label.empty() ? "" : ": ",
                                 message));
  }
}

void Program::note(const greyfit::Estimate& estimate, const std::string& label) {
  warn(estimate.warnings, label);
  if (estimate.status != greyfit::Status::converged) {
    converged_ = false;
    tell(name_ + ": " + (label.empty() ? "the estimate" : label) + " did not converge");
  }
  if (!save_.empty()) {
    noted_.push_back({label, greyfit::to_json(estimate)});
  }
}

void Program::note(const greyfit::Posterior& posterior, const std::string& label) {
  note(static_cast<const greyfit::Estimate&>(posterior), label);
  if (!save_.empty()) {
    noted_.back().json = greyfit::to_json(posterior);
  }
}

void Program::write(const greyfit::Report& report) {
  if (wants_report()) {
    report.save(report_);
    const std::string line = "report: " + greyfit::detail::printable_text(report_);
    if (json_) {
      tell(line);
    } else {
      out() << '\n' << line << '\n';
    }
  }
}

void Program::tell(const std::string& message) {
  bar_->clear();
  std::cerr << greyfit::detail::printable_text(message) << '\n';
}

void Program::save_noted() {
  std::vector<std::string> used;
  for (const Noted& one : noted_) {
    fs::path path = save_;
    if (noted_.size() > 1) {
      std::string label = one.label;
      std::ranges::replace_if(
          label, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
      if (label.empty() || std::ranges::find(used, label) != used.end()) {
        label += std::to_string(used.size() + 1);
      }
      used.push_back(label);
      path.replace_filename(path.stem().string() + "-" + label + path.extension().string());
    }
    greyfit::write_file(path, one.json + '\n');
    tell("saved: " + path.string());
  }
}

}  // namespace support
