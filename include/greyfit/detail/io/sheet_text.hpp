/// @file
/// Writes a worksheet's cells as tab-separated text, a line for each row, for the reader of
/// delimited text to lay out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/cell_format.hpp"
#include "greyfit/detail/io/numbers.hpp"
#include "greyfit/detail/io/zip_archive.hpp"

namespace greyfit::detail::reading {

/// Writers choose their own prefixes for XML namespaces.
[[nodiscard]] inline std::string_view local_name(std::string_view name) {
  return name.substr(name.find(':') + 1);
}

[[nodiscard]] inline pugi::xml_node xml_child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return local_name(node.name()) == name; });
}

/// A string is one `t`, or runs that each have one. Those of a phonetic guide are no part of it.
[[nodiscard]] inline std::string rich_text(pugi::xml_node string) {
  std::string text = xml_child(string, "t").child_value();
  for (const pugi::xml_node run : string) {
    text += local_name(run.name()) == "r" ? xml_child(run, "t").child_value() : "";
  }
  replace_all(text, "_x000D_", "");
  return clean(text);
}

/// What the cells of all sheets refer to.
struct WorkbookTables {
  std::vector<std::string> strings{};
  std::vector<CellFormat> formats{};
  bool from_1904 = false;
};

class SheetText {
 public:
  bool has_numbers = false;
  std::string uncomputed{};  ///< The first formula that was saved without its result.

  /// `name` stands for the sheet in messages.
  SheetText(pugi::xml_node data, std::string name, const WorkbookTables& tables,
            ZipArchive& archive)
      : name_(std::move(name)), tables_(tables), archive_(archive) {
    std::size_t row = 0;
    for (const pugi::xml_node line : data) {
      row = line.attribute("r").as_ullong(row + 1);
      std::size_t column = 0;
      for (const pugi::xml_node cell : line) {
        if (local_name(cell.name()) == "c") {
          column = column_of(cell.attribute("r").value(), column + 1);
          add(row, column, cell);
        }
      }
    }
  }

  /// With `comma`, numbers are written so that they read alike with either decimal mark.
  [[nodiscard]] std::string text(bool comma) const {
    archive_.count_bytes(cells_.empty() ? 0 : cells_.back().row * width_);
    std::string text;
    auto cell = cells_.begin();
    for (std::size_t row = 1; cell != cells_.end(); ++row) {
      const bool empty = cell->row != row;
      for (std::size_t column = 1; !empty && column <= width_; ++column) {
        if (cell != cells_.end() && cell->row == row && cell->column == column) {
          text += comma || has_commas_ ? without_point(cell->text) : cell->text;
          ++cell;
        }
        text += column < width_ ? "\t" : "";
      }
      text += '\n';
    }
    return text;
  }

 private:
  static constexpr std::size_t most_rows = 1U << 20U;  // Of the format, as are the columns.
  static constexpr std::size_t most_columns = 1U << 14U;

  struct Cell {
    std::size_t row;
    std::size_t column;
    std::string text;
  };

  /// The 28 of `AB7`.
  static std::size_t column_of(std::string_view reference, std::size_t otherwise) {
    std::size_t column = 0;
    for (const char letter : reference.substr(0, 4)) {
      column = letter >= 'A' && letter <= 'Z' ? 26 * column + (letter - 'A' + 1) : column;
    }
    return column > 0 ? column : otherwise;
  }

  /// `1.25E-3` becomes `125e-5`. Texts and times stay.
  static std::string without_point(std::string_view text) {
    Decimal number;
    std::string_view rest = text;
    if (!take_decimal(rest, '.', number) || number.fraction.empty()) {
      return std::string(text);
    }
    return concat(number.negative ? "-" : "", number.whole, number.fraction, "e",
                  number.exponent - std::ssize(number.fraction), rest);
  }

  void add(std::size_t row, std::size_t column, pugi::xml_node cell) {
    std::string text = text_of(cell);
    if (text.empty()) {
      return;
    }
    const bool in_order = cells_.empty() || std::pair(row, column) >
                                                std::pair(cells_.back().row, cells_.back().column);
    require<FileError>(in_order && row >= 1 && row <= most_rows && column <= most_columns, name_,
                       " is damaged: row ", row, " has a cell out of its place");
    archive_.count_bytes(text.size());
    width_ = std::max(width_, column);
    cells_.push_back({row, column, std::move(text)});
  }

  std::string text_of(pugi::xml_node cell) {
    const std::string_view type = cell.attribute("t").as_string("n");
    const pugi::xml_text value = xml_child(cell, "v").text();
    if (type == "inlineStr") {
      return in_quotes(rich_text(xml_child(cell, "is")));
    }
    if (*value.get() == '\0') {
      if (uncomputed.empty() && type != "str" && !xml_child(cell, "f").empty()) {
        uncomputed = clean(cell.attribute("r").as_string("a cell"));
      }
      return "";
    }
    if (type == "s") {
      require<FileError>(value.as_ullong() < tables_.strings.size(), name_,
                         " is damaged: a cell's text is missing");
      return in_quotes(tables_.strings[value.as_ullong()]);
    }
    const auto number =
        type == "n" || type == "b" ? parse_number(trim(value.get()), '.') : std::nullopt;
    if (!number) {
      return in_quotes(clean(value.get()));
    }
    has_numbers = true;
    const std::size_t style = cell.attribute("s").as_ullong();
    const CellFormat format =
        style < tables_.formats.size() ? tables_.formats[style] : CellFormat{};
    if (format.date || format.clock) {
      // A format may hide the day of a stamp. No run lasts 10 000 hours, so that is one.
      constexpr double longest_run = 10'000.0 / 24;
      return stamp_of_days(*number, *number >= (format.date ? 61 : longest_run), tables_.from_1904);
    }
    return exact_digits(*number) + (format.unit.empty() ? "" : " " + format.unit);
  }

  /// So that no text is taken for a comment, or for several cells.
  std::string in_quotes(std::string text) {
    has_numbers = has_numbers || parse_number(text, '.') || parse_number(text, ',');
    has_commas_ = has_commas_ || (contains(text, ",") && starts_with_number(text));
    replace_all(text, "\"", "\"\"");
    return text.empty() ? text : '"' + text + '"';
  }

  std::string name_;
  const WorkbookTables& tables_;
  ZipArchive& archive_;
  std::vector<Cell> cells_;
  std::size_t width_ = 0;
  bool has_commas_ = false;  ///< In numbers that were typed as text.
};

}  // namespace greyfit::detail::reading
