#include "support/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdlib>
#include <iostream>

namespace support {
namespace {

using Words = std::vector<std::string>;

template <std::integral T>
void parse_number(const std::string& word, T& target) {
  const char* end = word.data() + word.size();
  const auto [stop, error] =
      std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, target);
  if (error == std::errc::result_out_of_range) {
    throw UsageError("'" + word + "' is out of range");
  }
  if (error != std::errc{} || stop != end) {
    throw UsageError("'" + word + "' is not a whole number" +
                     (std::unsigned_integral<T> ? " from 0 up" : ""));
  }
}

// The programs never leave the "C" locale, so strtod takes a point for the decimal mark.
std::optional<double> decimal_number(const std::string& word) {
  char* stop = nullptr;
  const double value = std::strtod(word.c_str(), &stop);
  const bool plain =
      !word.empty() && word.find_first_not_of("0123456789+-.eE") == std::string::npos;
  return plain && *stop == '\0' ? std::optional(value) : std::nullopt;
}

Words between_commas(const Words& lists) {
  Words words;
  for (const std::string& list : lists) {
    for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
      end = std::min(list.find(',', start), list.size());
      std::string& word = words.emplace_back(list.substr(start, end - start));
      word.erase(word.find_last_not_of(' ') + 1).erase(0, word.find_first_not_of(' '));
      if (word.empty()) {
        throw UsageError("an entry is empty");
      }
    }
  }
  return words;
}

std::string joined(const Words& words) {
  std::string text;
  for (const std::string& word : words) {
    text += (text.empty() ? "" : ", ") + word;
  }
  return text;
}

void require_among(const std::string& word, const Words& allowed) {
  if (!allowed.empty() && std::ranges::find(allowed, word) == allowed.end()) {
    throw UsageError("there is no '" + word + "'; choose from " + joined(allowed));
  }
}

// Breaks the help into lines that fit beside the column of options.
std::string wrapped(std::string text) {
  constexpr std::size_t width = 66;
  for (std::size_t start = 0; text.size() - start > width;) {
    const std::size_t space = text.rfind(' ', start + width);
    if (space == std::string::npos || space <= start) {
      break;
    }
    text[space] = '\n';
    start = space + 1;
  }
  return text;
}

}  // namespace

void parse_word(const std::string& word, std::string& target) { target = word; }
void parse_word(const std::string& word, double& target) {
  errno = 0;
  const std::optional<double> value = decimal_number(word);
  if (!value) {
    throw UsageError("'" + word + "' is not a finite number");
  }
  if (errno == ERANGE && (*value == 0 || std::isinf(*value))) {
    throw UsageError("'" + word + "' is out of range");
  }
  target = *value;
}
void parse_word(const std::string& word, int& target) { parse_number(word, target); }
void parse_word(const std::string& word, long& target) { parse_number(word, target); }
void parse_word(const std::string& word, long long& target) { parse_number(word, target); }
void parse_word(const std::string& word, unsigned long& target) { parse_number(word, target); }
void parse_word(const std::string& word, unsigned long long& target) { parse_number(word, target); }

struct CommandLine::Parser {
  CLI::App app;
  std::string group = "Options";
  std::vector<std::pair<std::string, std::string>> values;

  Parser(const std::string& name, const std::string& description) : app(description, name) {}

  void add(const std::string& usage, const std::function<void(const Words&)>& take,
           const std::string& help, bool repeats) {
    const bool positional = !usage.starts_with('-');
    const std::size_t end = usage.find(positional ? "..." : " ");
    const std::string name = usage.substr(0, end);
    const auto call = [this, name, take](const Words& words) {
      for (const std::string& word : words) {
        values.emplace_back(name, word);
      }
      try {
        take(words);
      } catch (const UsageError& error) {
        throw UsageError(name + ": " + error.what());
      }
      return true;
    };
    CLI::Option* option = app.add_option(name, CLI::callback_t(call), wrapped(help));
    option->type_name(positional || end == std::string::npos ? "" : usage.substr(end + 1));
    option->group(group);
    if (repeats && positional) {
      option->expected(-1)->allow_extra_args();
    }
    if (repeats) {
      option->take_all();
    }
  }
};

CommandLine::CommandLine(const std::string& name, const std::string& description)
    : parser_(std::make_unique<Parser>(name, description)) {
  parser_->app.set_version_flag("--version", name + " (greyfit " GREYFIT_VERSION ")");
}

CommandLine::~CommandLine() = default;

void CommandLine::option(const std::string& usage, bool& target, const std::string& help) {
  parser_->app.add_flag_callback(
                  usage, [&target] { target = true; }, wrapped(help))
      ->group(parser_->group);
}

void CommandLine::option(const std::string& usage, Words& target, const std::string& help) {
  parser_->add(usage, [&target](const Words& words) { target = words; }, help, true);
}

void CommandLine::list(const std::string& usage, Words& target, const std::string& help,
                       const Words& allowed) {
  const auto take = [&target, allowed](const Words& lists) {
    target.clear();
    for (const std::string& word : between_commas(lists)) {
      require_among(word, allowed);
      if (!decimal_number(word) && std::ranges::find(target, word) != target.end()) {
        throw UsageError("'" + word + "' is given twice");
      }
      target.push_back(word);
    }
  };
  parser_->add(usage, take, help + (allowed.empty() ? "" : " (" + joined(allowed) + ")"), true);
}

void CommandLine::list(const std::string& usage, std::vector<double>& target,
                       const std::string& help) {
  const auto take = [&target](const Words& lists) {
    target.clear();
    for (const std::string& word : between_commas(lists)) {
      parse_word(word, target.emplace_back());
    }
  };
  parser_->add(usage, take, help, true);
}

void CommandLine::choice(const std::string& usage, std::string& target, const std::string& help,
                         const Words& allowed) {
  const auto take = [&target, allowed](const std::string& word) {
    require_among(word, allowed);
    target = word;
  };
  action(usage, take, help + " (" + joined(allowed) + ")");
}

void CommandLine::action(const std::string& usage,
                         const std::function<void(const std::string&)>& take,
                         const std::string& help) {
  parser_->add(usage, [take](const Words& words) { take(words.front()); }, help, false);
}

void CommandLine::group(const std::string& heading) { parser_->group = heading; }

void CommandLine::footer(const std::string& text) { parser_->app.footer(text); }

bool CommandLine::given(const std::string& name) const { return parser_->app.count(name) > 0; }

const std::vector<std::pair<std::string, std::string>>& CommandLine::values() const {
  return parser_->values;
}

bool CommandLine::parse(int argc, const char* const* argv) {
  try {
    parser_->app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    parser_->app.exit(request);
    return false;
  } catch (const CLI::Error& error) {
    throw UsageError(error.what());
  }
  return true;
}

}  // namespace support
