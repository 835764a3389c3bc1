/// @file
/// Finds the columns of a Record by name or position, and splits a Record by one of them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/record.hpp"

namespace greyfit {

/// Names a column: by its name, in any letter case and with or without its unit, or by its
/// position from 1 as the file's columns are counted. A text of digits alone is a position; a
/// column whose name is a number is `name:2`.
class Column {
 public:
  /// No column: the choice is left to whatever takes it.
  Column() = default;
  /// By name, or by position if the text is all digits.
  Column(std::string text) : text_(std::move(text)) {}
  /// The same for a literal.
  Column(const char* text) : text_(text) {}
  /// By position, from 1.
  Column(int position) : text_(std::to_string(position)) {}

  /// Whether no column is named.
  [[nodiscard]] bool empty() const { return text_.empty(); }
  /// The name or position as it was given.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// The channel or axis that `wanted` names, or null if there is none.
/// @throws InvalidArgument if several columns fit equally well.
GREYFIT_LAZY [[nodiscard]] const Channel* find_column(const Record& record, const Column& wanted);

/// The channel or axis that `wanted` names.
/// @throws InvalidArgument, with a list of the columns, unless exactly one fits.
GREYFIT_LAZY [[nodiscard]] const Channel& column(const Record& record, const Column& wanted);

/// One record for each distinct value or label of a column, in order of first appearance. The
/// value is added to each record's name.
/// @throws InvalidArgument if the column is not there or has a gap.
GREYFIT_LAZY [[nodiscard]] std::vector<Record> split_by(const Record& record, const Column& key);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/columns-inl.hpp"
#endif
