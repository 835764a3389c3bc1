/// @file
/// Reads Touchstone files of version 1 (.s1p, .s2p, ...), which network analysers save.
///
/// `!` starts a comment. The option line, `# GHz S MA R 50` by default, gives the unit of
/// frequency, the parameter, the form of its pairs and the reference resistance, in any order. Each
/// frequency is followed by a matrix of pairs, row by row but for two ports.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/cells.hpp"

namespace greyfit::detail::reading {

struct TouchstoneOptions {
  double hertz = 1e9;
  char parameter = 's';
  std::string form = "ma";
  double resistance = 50;
  int telling = 0;  ///< How many of the parameter, the form and the resistance are stated.

  /// Nothing if the line is no option line.
  GREYFIT_LAZY [[nodiscard]] static std::optional<TouchstoneOptions> parse(std::string_view line) {
    if (!line.starts_with('#')) {
      return std::nullopt;
    }
    TouchstoneOptions options;
    constexpr std::int64_t most_words = 6;
    const Cells words = split_cells(fold(line.substr(1)), ' ', most_words);
    for (std::size_t at = 0; at < used_width(words); ++at) {
      const std::string& word = words[at];
      if (is_one_of(word, "hz|khz|mhz|ghz")) {
        options.hertz = std::pow(1e3, std::string_view("hkmg").find(word[0]));
        continue;
      }
      if (is_one_of(word, "s|y|z|h|g")) {
        options.parameter = word[0];
      } else if (is_one_of(word, "ma|db|ri")) {
        options.form = word;
      } else if (const auto ohms = parse_number(cell_at(words, ++at), '.'); word == "r" && ohms) {
        options.resistance = *ohms;
      } else {
        return std::nullopt;
      }
      ++options.telling;
    }
    return options;
  }
};

/// The 2 of `filter.s2p`; 0 for a name of any other kind.
GREYFIT_LAZY [[nodiscard]] inline Index ports_in_name(std::string_view name) {
  const std::string ending = fold(name.substr(name.rfind('.') + 1));
  const bool fits = ending.size() >= 3 && ending.size() <= 4 && ending.back() == 'p' &&
                    contains("syz", ending.substr(0, 1)) &&
                    std::all_of(ending.begin() + 1, ending.end() - 1, is_digit);
  return fits ? std::stoi(ending.substr(1)) : 0;
}

[[nodiscard]] inline std::string_view without_touchstone_comment(std::string_view line) {
  return trim(line.substr(0, line.find('!')));
}

/// A plain table may be headed `# Hz dB`, so a file of another name needs a fuller option line.
GREYFIT_LAZY [[nodiscard]] inline bool starts_like_touchstone(std::string_view start,
                                                              std::string_view name) {
  std::string_view line;
  while (line.empty() && !start.empty()) {
    const std::size_t end = std::min(start.find_first_of("\r\n"), start.size() - 1) + 1;
    line = without_touchstone_comment(start.substr(0, start.find_first_of("\r\n")));
    start.remove_prefix(end);
  }
  const auto options = TouchstoneOptions::parse(line);
  return (fold(line).starts_with("[version] 2")) || (options && options->telling >= 2) ||
         (ports_in_name(name) > 0 && (line.empty() || line.starts_with('#')));
}

class TouchstoneReader {
 public:
  GREYFIT_LAZY explicit TouchstoneReader(Source& source)
      : source_(source), ports_(ports_in_name(source.name())) {}

  GREYFIT_LAZY [[nodiscard]] std::vector<Record> read() && {
    record_.name = source_.name();
    while (const auto text = source_.next_line()) {
      const std::string_view line = without_touchstone_comment(*text);
      if (line.starts_with('[')) {
        refuse("version 2 is not read; save it as version 1");
      }
      if (line.starts_with('#') && !options_) {
        options_ = TouchstoneOptions::parse(line);
        if (!options_ || options_->parameter == 'h' || options_->parameter == 'g') {
          refuse("the option line must be like # GHz S MA R 50, with S, Y or Z");
        }
      } else if (!line.empty() && !line.starts_with('#') && !take_numbers(line)) {
        break;
      }
    }
    if (numbers_.empty() || std::ssize(numbers_) % width() != 0) {
      refuse("it ends before a frequency has all its numbers; was it cut short?");
    }
    make_channels();
    return {std::move(record_)};
  }

 private:
  GREYFIT_LAZY [[noreturn]] void refuse(std::string_view reason) const {
    source_.fail_at(source_.line_number(), "this is a Touchstone file, and ", reason);
  }

  [[nodiscard]] Index width() const { return 1 + 2 * ports_ * ports_; }

  /// False at the noise parameters of two ports, whose frequencies start again.
  GREYFIT_LAZY bool take_numbers(std::string_view line) {
    const Cells cells = split_cells(line, ' ', source_.limits().columns);
    ports_ = ports_ > 0 ? ports_ : (cells.size() == 3 ? 1 : (cells.size() == 9 ? 2 : 0));
    if (ports_ == 0 || !options_) {
      refuse("it needs an option line, and a name such as .s3p that gives its ports");
    }
    if (ports_ == 2 && cells.size() == 5 && !numbers_.empty() &&
        parse_number(cells[0], '.') <= *(numbers_.end() - width())) {
      record_.warnings.push_back(source_.warning_at("footer", source_.line_number(),
                                                    "the noise parameters were passed over"));
      return false;
    }
    // Each frequency starts a line, and only such a line has an odd count.
    const bool starts = std::ssize(numbers_) % width() == 0;
    if (ports_ <= 2 ? std::ssize(cells) != width() : starts != (cells.size() % 2 == 1)) {
      refuse(concat("the line's ", cells.size(), " numbers do not fit ", ports_, " ports"));
    }
    source_.count_values(std::ssize(cells));
    for (const std::string& cell : cells) {
      const std::optional<double> number = parse_number(cell, '.');
      if (!number) {
        refuse(excerpt(cell) + " is not a number");
      }
      numbers_.push_back(*number);
    }
    return true;
  }

  [[nodiscard]] std::complex<double> value_of(double first, double second) const {
    // Impedances and admittances are stored in units of the reference resistance.
    const double power = options_->parameter == 's' ? 0 : (options_->parameter == 'z' ? 1 : -1);
    const double scale = std::pow(options_->resistance, power);
    if (options_->form == "ri") {
      return {scale * first, scale * second};
    }
    const double size = scale * (options_->form == "db" ? std::pow(10.0, first / 20) : first);
    const double angle = second * std::numbers::pi / 180;
    return {size * std::cos(angle), size * std::sin(angle)};
  }

  GREYFIT_LAZY void make_channels() {
    const Index rows = std::ssize(numbers_) / width();
    const Eigen::Map<const Eigen::MatrixXd> table(numbers_.data(), width(), rows);
    record_.axis = Channel{.name = "frequency",
                           .unit = "Hz",
                           .values = table.row(0).transpose() * options_->hertz,
                           .position = 1};
    const std::size_t which = std::string_view("szy").find(options_->parameter);
    for (Index pair = 0; pair < ports_ * ports_; ++pair) {
      const Index slow = pair / ports_ + 1;
      const Index fast = pair % ports_ + 1;
      Channel channel{.name = concat("SZY"[which], ports_ == 2 ? fast : slow, ports_ > 9 ? "," : "",
                                     ports_ == 2 ? slow : fast),
                      .unit = which == 0 ? "" : (which == 1 ? "ohm" : "1/ohm"),
                      .values = Eigen::VectorXd(rows),
                      .imaginary = Eigen::VectorXd(rows),
                      .position = static_cast<int>(pair) + 2};
      for (Index row = 0; row < rows; ++row) {
        const std::complex<double> value =
            value_of(table(2 * pair + 1, row), table(2 * pair + 2, row));
        channel.values[row] = value.real();
        channel.imaginary[row] = value.imag();
      }
      record_.channels.push_back(std::move(channel));
    }
  }

  Source& source_;
  Index ports_;
  std::optional<TouchstoneOptions> options_;
  std::vector<double> numbers_;
  Record record_;
};

}  // namespace greyfit::detail::reading
