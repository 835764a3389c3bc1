/// @file
/// Reads delimited text. The first lines decide the layout; the rest stream past once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/io/assemble.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/dialect.hpp"
#include "greyfit/detail/io/layout.hpp"
#include "greyfit/detail/io/preamble.hpp"
#include "greyfit/detail/io/table.hpp"

namespace greyfit::detail::reading {

/// The first lines that are not blank. Excel's `sep=;` line goes into the options.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Line> take_first_lines(Source& source,
                                                                     ReadOptions& options) {
  constexpr std::size_t most_lines = 1000;
  constexpr std::size_t enough_lines = 50;
  constexpr std::size_t enough_bytes = std::size_t{1} << 20;
  const Index start = options.header_line > 0 ? options.header_line : options.data_line - 100;
  std::vector<Line> lines;
  std::size_t bytes = 0;
  while (source.line_number() < options.data_line ||
         (lines.size() < most_lines && (bytes < enough_bytes || lines.size() < enough_lines))) {
    const auto text = source.next_line();
    if (!text) {
      break;
    }
    if (source.line_number() == 1 && text->size() == 5 && fold(text->substr(0, 4)) == "sep=") {
      options.delimiter = options.delimiter != 0 ? options.delimiter : text->back();
    } else if (!trim(*text).empty() && source.line_number() >= start) {
      bytes += text->size();
      lines.push_back(complete_line(*text, source));
    }
  }
  return lines;
}

/// Refuses `0,001,1,523`: decimal commas between commas, which look like twice the columns.
GREYFIT_LAZY inline void require_separate_marks(std::span<const Row> rows, std::size_t first,
                                                const Pattern& pattern, const Source& source) {
  const Row* padded = nullptr;
  for (const Row& row : rows.subspan(first)) {
    if (!row.comment && contains(row.line.text, ".")) {
      return;
    }
    for (std::size_t at = 1; at < row.cells.size() && padded == nullptr; ++at) {
      padded = row.at(at) == Content::number && has_leading_zero(row.cells[at]) ? &row : nullptr;
    }
  }
  const std::size_t names = first > 0 ? used_width(rows[first - 1].cells) : 0;
  if (names < pattern.width && (padded != nullptr || (names > 1 && 2 * names == pattern.width))) {
    const Line& line = (padded != nullptr ? *padded : rows[first]).line;
    source.fail_at(
        line.number, "in ", excerpt(line.text),
        " the comma seems to be both separator and decimal mark; save the file with "
        "semicolons, or if these are whole numbers set ReadOptions::decimal_mark to a point");
  }
}

/// Where a file holds several traces side by side, each has its own time column: one that is
/// headed like the first and stands between columns of data.
GREYFIT_LAZY inline void mark_further_times(std::vector<ColumnPlan>& columns, const Record& sample,
                                            std::size_t first, const ReadOptions& options) {
  const Channel& time = sample.channels[first];
  const auto words = words_of(time.name);
  for (std::size_t at = first + 2; at + 1 < columns.size(); ++at) {
    const Channel& other = sample.channels[at];
    const auto other_words = words_of(other.name);
    const bool alike =
        words.empty() || other_words.empty()
            ? other.name == time.name && (!time.unit.empty() || other.values == time.values)
            : other_words.front() == words.front();
    if (alike && columns[at - 1].role != Role::time && columns[at].role != Role::ignored &&
        time_evidence(other) > 0 && Trend(other).rising &&
        (words.empty() || time_evidence(sample.channels[at - 1]) == 0)) {
      columns[at].role = Role::time;
      columns[at].time_unit = unit_of_time(other, options).value_or(columns[first].time_unit);
    }
  }
}

/// Reads the first rows as they are, to learn which column is time and in what unit.
GREYFIT_LAZY inline void plan_time(TablePlan& plan, std::span<const Row> data, Source& source,
                                   const ReadOptions& options, double stated_step,
                                   std::vector<Warning>& warnings) {
  TableBuilder builder(plan, source);
  for (const Row& row : data) {
    builder.add(row.line);
  }
  Record sample = std::move(builder).finish().record;
  source.count_values(-sample.rows() * std::ssize(plan.columns));
  std::vector<bool> is_clock;
  for (std::size_t at = 0; at < plan.columns.size(); ++at) {
    is_clock.push_back(plan.columns[at].role == Role::time);
    if (is_clock.back()) {
      sample.channels[at].unit = "s";
      plan.columns[at].role = Role::text;
    }
  }
  // Columns that are not part of the table must not come before the first that is.
  Record candidates = sample;
  std::erase_if(candidates.channels, [](const Channel& channel) {
    return channel.name.empty() && is_all_missing(channel);
  });
  const TimeChoice choice = choose_time(candidates, options, stated_step);
  warnings.insert(warnings.end(), choice.warnings.begin(), choice.warnings.end());
  if (choice.column) {
    const auto at = static_cast<std::size_t>(candidates.channels[*choice.column].position - 1);
    plan.columns[at].role = Role::time;
    plan.columns[at].time_unit = is_clock[at] ? TimeUnit{} : choice.unit;
    if (options.time.empty()) {
      mark_further_times(plan.columns, sample, at, options);
    }
  }
}

struct Layout {
  TablePlan plan{};
  Index first_line = 0;
  StatedSampling sampling{};
  std::vector<Warning> warnings{};
};

GREYFIT_LAZY [[nodiscard]] inline Layout find_layout(std::span<const Line> lines, Source& source,
                                                     const ReadOptions& options) {
  const Index earliest = std::max<Index>(options.data_line, Index{options.header_line} + 1);
  const auto body = std::ranges::lower_bound(lines, earliest, {}, &Line::number);
  Layout layout;
  layout.plan.dialect =
      detect_dialect(options.data_line > 0 ? std::span(body, lines.end()) : lines, options, source);
  const Dialect& dialect = layout.plan.dialect;
  std::vector<Row> rows;
  std::size_t above = 0;
  for (const Line& line : lines) {
    Row row(line, dialect, options.limits);
    if (std::ssize(row.cells) > options.limits.columns) {
      source.fail_at(line.number, "the row has more than the limit of ", options.limits.columns,
                     " columns; samples must run down the file, not across");
    }
    if (used_width(row.cells) > 0) {
      above += static_cast<std::size_t>(line.number < earliest);
      rows.push_back(std::move(row));
    }
  }
  const std::span<const Row> all = rows;
  const Pattern pattern = commonest_pattern(all.subspan(above));
  if (pattern.columns.empty()) {
    require<FileError>(!rows.empty(), source.name(), " has no data in the lines that were read");
    source.fail_at(rows.back().line.number, "no data: there is no row of numbers up to this line, ",
                   excerpt(rows.back().line.text),
                   "; if there should be, set ReadOptions::delimiter, ReadOptions::decimal_mark or "
                   "ReadOptions::data_line");
  }
  const std::size_t first =
      options.data_line > 0
          ? above
          : std::max(above, find_first_row(all, pattern, source, layout.warnings));
  if (dialect.delimiter == ',' && options.decimal_mark != '.') {
    require_separate_marks(all, first, pattern, source);
  }
  layout.first_line = rows[first].line.number;
  layout.sampling = find_sampling(all.first(first), dialect.delimiter);
  layout.plan.columns = Preamble(all.first(first), pattern, dialect, source)
                            .columns(options.header_line, layout.warnings);
  for (const Row& row : all.first(first)) {
    if (!pattern.is_full(row)) {
      layout.plan.header_lines.push_back(clean(row.line.text));
    }
  }
  assign_roles(layout.plan.columns, all.subspan(first), pattern);
  if (dialect.units_in_cells) {
    take_units_from_cells(layout.plan.columns, all.subspan(first), dialect.mark);
  }
  read_side_settings(layout.plan.columns, all.subspan(first), pattern);
  plan_time(layout.plan, all.subspan(first), source, options, layout.sampling.step,
            layout.warnings);
  return layout;
}

/// Cells such as `1.5 mm` and `2 cm` together make a column text, which is seldom what was meant.
GREYFIT_LAZY inline void warn_of_numbers_in_text(Record& record) {
  for (const Channel& channel : record.channels) {
    if (!channel.labels.empty() && starts_with_number(channel.labels.front()) &&
        !names_labels(channel.name) && !has_word(channel.name, "date|datum") &&
        !has_word(channel.name, time_words)) {
      record.warnings.push_back(
          {"text_column", concat(place_of(record, 0), ": column ", channel.position,
                                 " is kept as "
                                 "text, since ",
                                 excerpt(channel.labels.front()), " is not a number")});
    }
  }
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<Record> read_delimited(Source& source,
                                                                     ReadOptions options) {
  const std::vector<Line> lines = take_first_lines(source, options);
  require<FileError>(!lines.empty() || options.header_line > 0 || options.data_line > 0,
                     source.name(), " is empty: it has only blank lines");
  const Layout layout = find_layout(lines, source, options);
  TableBuilder builder(layout.plan, source);
  for (const Line& line : lines) {
    if (line.number >= layout.first_line) {
      builder.add(line);
    }
  }
  while (const auto text = source.next_line()) {
    if (!builder.add_quickly(*text, source.line_number())) {
      builder.add(complete_line(*text, source));
    }
  }
  Table table = std::move(builder).finish();
  std::vector<Warning>& warnings = table.record.warnings;
  warnings.insert(warnings.begin(), layout.warnings.begin(), layout.warnings.end());
  std::vector<Record> records = assemble(std::move(table), layout.plan.columns);

  Record& record = records.front();
  warn_of_numbers_in_text(record);
  if (!record.axis && options.rate_hz == 0) {
    find_frequency_axis(record);
  }
  if (!record.axis && layout.sampling.step > 0) {
    // Columns such as `Start` and `Increment` held only the settings.
    std::erase_if(record.channels, [](const Channel& channel) {
      return is_all_missing(channel) && is_sampling_setting(channel.name);
    });
    count_time(record, layout.sampling.start,
               options.rate_hz > 0 ? 1 / options.rate_hz : layout.sampling.step);
    std::erase_if(record.warnings,
                  [](const Warning& warning) { return warning.code == "unclear_time"; });
    if (options.rate_hz == 0) {
      record.warnings.push_back(source.warning_at(
          "assumed_time", layout.sampling.line, "the samples are taken to be ",
          layout.sampling.step, " s apart, as this line says; ReadOptions::rate_hz overrides it"));
    }
  }
  return records;
}

}  // namespace greyfit::detail::reading
