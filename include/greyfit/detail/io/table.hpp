/// @file
/// Turns the lines of a table, whose layout is known, into channels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/table_plan.hpp"

namespace greyfit::detail::reading {

class TableBuilder {
 public:
  TableBuilder(TablePlan plan, Source& source) : plan_(std::move(plan)), source_(source) {
    for (const ColumnPlan& column : plan_.columns) {
      columns_.push_back({.role = column.role, .timeline = Timeline(column.time_unit)});
    }
  }

  /// Stores a line of plain numbers, stamps and known labels, which nearly every line is. False
  /// leaves it to add().
  GREYFIT_LAZY [[nodiscard]] bool add_quickly(std::string_view line, Index number) {
    if (rows_ == capacity_ || interruption_) {
      return false;
    }
    const char delimiter = plan_.dialect.delimiter;
    const auto take = [&](char letter) {
      const bool found = line.starts_with(letter);
      line.remove_prefix(found ? 1 : 0);
      return found;
    };
    const auto skip_padding = [&] {
      bool padded = false;
      while (take(' ') || (delimiter == ' ' && take('\t'))) {
        padded = true;
      }
      return padded;
    };
    bool any = false;
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      skip_padding();
      if (line.empty() && plan_.columns[at].expected) {
        return false;
      }
      const bool quoted = take('"');
      const double value = take_value(line, columns_[at], quoted ? '"' : delimiter);
      columns_[at].values[rows_] = value;
      any = any || !std::isnan(value);
      if (plan_.dialect.units_in_cells && !plan_.columns[at].cell_unit.empty() &&
          !std::isnan(value)) [[unlikely]] {
        skip_padding();
        const std::string& unit = plan_.columns[at].cell_unit;
        line.remove_prefix(line.starts_with(unit) ? unit.size() : 0);
      }
      if (quoted && !take('"')) {
        return false;
      }
      const bool padded = skip_padding();
      if (!take(delimiter) && !line.empty() && !(padded && delimiter == ' ')) {
        return false;
      }
    }
    if (!any || !line.empty()) {
      return false;
    }
    end_row(number);
    return true;
  }

  /// Stores any line, or passes over it for a good reason.
  GREYFIT_LAZY void add(const Line& line) {
    if (is_comment(line.text)) {
      return;
    }
    const Cells cells = split_cells(line.text, plan_.dialect.delimiter, source_.limits().columns);
    if (used_width(cells) == 0 && !(columns_.size() == 1 && contains(line.text, "\"\""))) {
      return;
    }
    const bool has_value = is_value(content_of(cell_at(cells, leading()), plan_.dialect));
    if (!has_value && std::ranges::count(plan_.header_lines, clean(line.text)) > 0) {
      // A block of header lines may differ from the first in a date, but not in all its lines.
      interruption_.reset();
      warn_once("repeated_header", line.number,
                "the header comes again and was passed over, with any text just before it");
      return;
    }
    constexpr Index longest_footer = 100;
    if (!has_value && !starts_like_data(cells) &&
        (!interruption_ || line.number < interruption_->number + longest_footer)) {
      interruption_ = interruption_.value_or(line);
      return;
    }
    if (interruption_) {
      const Cells text = split_cells(interruption_->text, plan_.dialect.delimiter, leading() + 1);
      refuse(cell_at(text, leading()), leading(), interruption_->number);
    }
    check_width(cells, line.number);
    reserve_row();
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      columns_[at].values[rows_] = value_of(cell_at(cells, at), at, line.number);
    }
    end_row(line.number);
  }

  GREYFIT_LAZY [[nodiscard]] Table finish() && {
    if (interruption_) {
      warn_once(
          "footer", interruption_->number,
          excerpt(interruption_->text) + " and what follows is not data, and was passed over");
    }
    drop_total();
    Table table;
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      Storage& column = columns_[at];
      column.values.conservativeResize(rows_);
      mark_overloads(column.values);
      table.origins.push_back(column.timeline.origin());
      table.record.channels.push_back({.name = plan_.columns[at].name,
                                       .unit = plan_.columns[at].unit,
                                       .values = std::move(column.values),
                                       .labels = std::move(column.labels),
                                       .position = static_cast<int>(at) + 1});
    }
    table.record.name = source_.name();
    table.record.warnings = std::move(record_.warnings);
    table.record.lines = std::move(record_.lines);
    return table;
  }

 private:
  struct Storage {
    Role role = Role::number;
    Timeline timeline;
    bool has_clock_times = false;
    Eigen::VectorXd values{};
    std::vector<std::string> labels{};
    std::unordered_map<std::string, double> index_of{};
  };

  /// Takes the cell that ends at `end` off the line if it is plain; if not, takes nothing.
  GREYFIT_LAZY [[nodiscard]] double take_value(std::string_view& line, Storage& column,
                                               char end) const {
    if (column.role != Role::text && !column.has_clock_times) {
      Decimal number;
      if (end == plan_.dialect.mark || !take_decimal(line, plan_.dialect.mark, number)) {
        return missing;
      }
      return column.role == Role::time ? column.timeline.seconds(number) : to_double(number);
    }
    const std::string_view cell = line.substr(0, line.find(end));
    double value = missing;
    if (column.role == Role::text) {
      const auto known = column.index_of.find(std::string(cell));
      value = known == column.index_of.end() ? missing : known->second;
    } else if (const auto clock = ClockParser::parse(cell)) {
      value = column.timeline.seconds(*clock).value_or(missing);
    }
    line.remove_prefix(std::isnan(value) ? 0 : cell.size());
    return value;
  }

  /// The first column that a full row has a value in.
  [[nodiscard]] std::size_t leading() const {
    const auto first = std::ranges::find_if(plan_.columns, [](const ColumnPlan& column) {
      return column.expected && column.role != Role::either && column.role != Role::text;
    });
    return static_cast<std::size_t>(first - plan_.columns.begin());
  }

  /// False for a line of prose or a summary such as `mean,0.5`.
  GREYFIT_LAZY [[nodiscard]] bool starts_like_data(const Cells& cells) const {
    if (leading() == columns_.size()) {
      return true;
    }
    const std::string_view cell = cell_at(cells, leading());
    return (content_of(cell, plan_.dialect) != Content::text ||
            (starts_with_number(cell) && used_width(cells) > 1)) &&
           (used_width(cells) > leading() || cells.size() >= columns_.size() ||
            content_of(cells[0], plan_.dialect) != Content::text);
  }

  GREYFIT_LAZY void check_width(const Cells& cells, Index line) {
    for (std::size_t at = columns_.size(); at < cells.size(); ++at) {
      if (is_value(content_of(cells[at], plan_.dialect))) {
        source_.fail_at(line, "the row has ", used_width(cells), " cells but the table has ",
                        columns_.size(),
                        " columns; if the separator or the header was misjudged, "
                        "set ReadOptions::delimiter or ReadOptions::header_line");
      }
      if (!cells[at].empty()) {
        warn_once("remark", line, excerpt(cells[at]) + " follows the last column and was not kept");
        return;
      }
    }
    for (std::size_t at = cells.size(); at < columns_.size(); ++at) {
      if (!plan_.columns[at].expected) {
        continue;
      }
      if (plan_.dialect.delimiter == ' ') {
        source_.fail_at(line, "the row has ", cells.size(), " of ", columns_.size(),
                        " values, and blanks do not show which are missing; write NaN for them");
      }
      warn_once("short_row", line, "the row ends early; its last columns are taken as missing");
    }
  }

  GREYFIT_LAZY [[nodiscard]] double value_of(std::string_view cell, std::size_t at, Index line) {
    Storage& column = columns_[at];
    if (cell.empty() || column.role == Role::ignored) {
      return missing;
    }
    if (column.role == Role::text) {
      return label_index(column, clean(cell), line);
    }
    Dialect dialect = plan_.dialect;
    dialect.units_in_cells = false;
    if (const std::string& unit = plan_.columns[at].cell_unit;
        !unit.empty() && unit_in_cell(cell, dialect.mark) == unit) {
      Decimal number;
      std::string_view rest = cell;
      cell.remove_suffix(take_decimal(rest, dialect.mark, number) ? rest.size() : 0);
    }
    const Content content = content_of(cell, dialect);
    if (content == Content::number) {
      const std::string plain = parse_number(cell, dialect.mark)
                                    ? std::string(cell)
                                    : without_typography(cell, dialect.mark, true);
      if (plain != cell && plain != without_typography(cell, dialect.mark, false)) {
        warn_once("thousands", line, concat(excerpt(cell), " is taken as ", plain));
      }
      std::string_view text = plain;
      Decimal number;
      if (take_decimal(text, dialect.mark, number)) {
        return column.role == Role::time ? column.timeline.seconds(number) : to_double(number);
      }
    } else if (content == Content::gap) {
      if (fold(cell) != "nan") {
        warn_once("missing_value", line, excerpt(cell) + " and its like are taken as missing");
      }
      return missing;
    } else if (content == Content::clock && column.role == Role::time) {
      column.has_clock_times = true;
      if (const auto seconds = column.timeline.seconds(*ClockParser::parse(cell))) {
        return *seconds;
      }
      source_.fail_at(
          line, "the date in ", excerpt(cell),
          " may have the day or the month first; "
          "save dates as 2024-12-31, or give the sample rate with ReadOptions::rate_hz");
    } else if (column.role == Role::either) {
      turn_to_text(column, line);
      return label_index(column, clean(cell), line);
    }
    refuse(cell, at, line);
  }

  GREYFIT_LAZY [[noreturn]] void refuse(std::string_view cell, std::size_t at, Index line) const {
    const char other = plan_.dialect.mark == '.' ? ',' : '.';
    const std::string& name = plan_.columns[at].name;
    source_.fail_at(
        line, excerpt(cell), " in column ", at + 1, name.empty() ? "" : concat(" (", name, ")"),
        " is not a number; ",
        parse_number(cell, other)
            ? concat("the decimal mark was taken to be '", plan_.dialect.mark,
                     "', which ReadOptions::decimal_mark sets")
            : "correct or empty the cell, or give the table's start with ReadOptions::data_line");
  }

  GREYFIT_LAZY [[nodiscard]] double label_index(Storage& column, const std::string& label,
                                                Index line) {
    constexpr std::size_t most_labels = 100'000;
    if (const auto known = column.index_of.find(label); known != column.index_of.end()) {
      return known->second;
    }
    if (column.labels.size() == most_labels) {
      warn_once("too_many_labels", line,
                concat("a column has over ", most_labels, " different texts; no more are kept"));
      return missing;
    }
    column.labels.push_back(label);
    return column.index_of[label] = static_cast<double>(column.labels.size() - 1);
  }

  /// Under a first column of labels, a spreadsheet's total would pass for one more row.
  GREYFIT_LAZY void drop_total() {
    Storage& first = columns_.front();
    const double last = static_cast<double>(first.labels.size()) - 1;
    if (rows_ > 1 && last > 0 && first.values[rows_ - 1] == last &&
        (first.values.head(rows_).array() == last).count() == 1 &&
        is_one_of(fold(first.labels.back()), "total|totals|sum|mean|average")) {
      warn_once("footer", record_.line_of(--rows_),
                excerpt(first.labels.back()) + " is taken for a summary, and was passed over");
      first.labels.pop_back();
    }
  }

  GREYFIT_LAZY void turn_to_text(Storage& column, Index line) {
    column.role = Role::text;
    for (double& value : column.values.head(rows_)) {
      value = std::isnan(value) ? missing : label_index(column, concat(value), line);
    }
  }

  /// SCPI instruments write 9.9e37 for an overload and 9.91e37 for no reading.
  GREYFIT_LAZY void mark_overloads(Eigen::VectorXd& values) {
    for (Index row = 0; row < values.size(); ++row) {
      const double size = std::abs(values[row]);
      if (size >= 9.9e37 && (size <= 9.91e37 || std::isinf(size))) {
        warn_once("overload", record_.line_of(row),
                  concat(values[row], " marks an overload, and is taken as missing"));
        values[row] = missing;
      }
    }
  }

  /// Eigen grows with realloc, which moves no large block and touches no page ahead of use.
  GREYFIT_LAZY void reserve_row() {
    if (rows_ == capacity_) {
      capacity_ += capacity_ / 2 + 16;
      for (Storage& column : columns_) {
        column.values.conservativeResize(capacity_);
      }
    }
  }

  GREYFIT_LAZY void end_row(Index line) {
    source_.count_values(std::ssize(columns_));
    if (line != next_line_) {
      record_.lines.push_back({rows_, line});
    }
    next_line_ = line + 1;
    ++rows_;
  }

  GREYFIT_LAZY void warn_once(const char* code, Index line, const std::string& message) {
    if (std::ranges::find(record_.warnings, code, &Warning::code) == record_.warnings.end()) {
      record_.warnings.push_back(source_.warning_at(code, line, message));
    }
  }

  TablePlan plan_;
  Source& source_;
  std::vector<Storage> columns_;
  Record record_;                     ///< The warnings and lines so far.
  std::optional<Line> interruption_;  ///< A footer, or an error if more data follow.
  Index rows_ = 0;
  Index capacity_ = 0;
  Index next_line_ = 0;
};

}  // namespace greyfit::detail::reading
