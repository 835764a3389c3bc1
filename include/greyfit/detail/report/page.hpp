/// @file
/// The parts of a report, and how they are laid out as the body of a page.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "greyfit/report/table.hpp"

namespace greyfit::detail::page {

struct Block {
  enum class Kind : std::uint8_t { heading, text, verdict, warning, table, figure };

  Kind kind = Kind::text;
  std::string content{};  ///< Markup for a table or a figure, and plain words for the others.
  std::string label{};    ///< A warning's code, or the CSS classes of a verdict or a text.
  Index rows = 1;         ///< Of a table, as far as they are not folded away.
};

/// `caption` is that of the fold which hides the table; without one, it is shown.
GREYFIT_LAZY [[nodiscard]] Block table_block(const Table& table, const std::string& caption = {});

GREYFIT_LAZY [[nodiscard]] std::string body(const std::vector<Block>& blocks);

}  // namespace greyfit::detail::page

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/page-inl.hpp"
#endif
