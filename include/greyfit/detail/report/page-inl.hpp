/// @file
/// The bodies of detail/report/page.hpp.
#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/report/page.hpp"

namespace greyfit::detail::page {

using Kind = Block::Kind;

/// A laptop's window has room for the title, so many lines of text, and a plot.
inline constexpr Index lines_above_plot = 16;

/// The letters that fit the page's width.
inline constexpr Index line_length = 120;

GREYFIT_LAZY [[nodiscard]] inline std::string element(std::string_view tag, std::string_view words,
                                                      std::string_view classes = {}) {
  return concat("<", tag, classes.empty() ? "" : concat(" class='", classes, "'"), ">",
                escape_markup(words), "</", tag, ">\n");
}

GREYFIT_LAZY [[nodiscard]] inline std::string folded(std::string_view caption,
                                                     const std::string& markup) {
  return "<details>" + element("summary", caption) + markup + "</details>\n";
}

GREYFIT_LAZY Block table_block(const Table& table, const std::string& caption) {
  const std::vector<bool> numeric = numeric_columns(table);
  std::string markup = "<div class='wide'><table>\n";
  const auto add_row = [&](std::string_view tag, const std::vector<std::string>& cells) {
    markup += "<tr>";
    for (std::size_t column = 0; column < numeric.size(); ++column) {
      markup +=
          element(tag, column < cells.size() ? cells[column] : "", numeric[column] ? "number" : "");
    }
    markup += "</tr>\n";
  };
  if (!table.header.empty()) {
    add_row("th", table.header);
  }
  for (const std::vector<std::string>& row : table.rows) {
    add_row("td", row);
  }
  markup += "</table></div>\n";
  if (!caption.empty()) {
    return {.kind = Kind::table, .content = folded(caption, markup)};
  }
  return {.kind = Kind::table, .content = markup, .rows = std::ssize(table.rows) + 1};
}

/// A block as markup, with the lines of text that it is as high as.
struct Piece {
  Kind kind = Kind::text;
  std::string markup{};
  Index lines = 0;
};

GREYFIT_LAZY [[nodiscard]] inline Piece piece_of(const Block& block) {
  const Index lines = 1 + std::ssize(block.content) / line_length;
  switch (block.kind) {
    case Kind::heading:
      return {block.kind, element("h2", block.content), 2};
    case Kind::warning:
      return {block.kind,
              element("p", concat("Warning (", block.label, "): ", block.content), "warning"),
              lines + 1};
    case Kind::table:
    case Kind::figure:
      return {block.kind, block.content, block.rows};
    case Kind::text:
    case Kind::verdict:
      break;
  }
  return {block.kind, element("p", block.content, block.label), lines};
}

/// Adds the first warning with each code, and under it a fold with those that say something else.
GREYFIT_LAZY inline void add_warnings(std::vector<Piece>& pieces, std::span<const Block> warnings) {
  for (auto first = warnings.begin(); first != warnings.end(); ++first) {
    if (std::ranges::find(warnings, first->label, &Block::label) != first) {
      continue;
    }
    Piece piece = piece_of(*first);
    std::vector<std::string_view> told{first->content};
    std::string others;
    for (const Block& other : warnings) {
      if (other.label == first->label && std::ranges::find(told, other.content) == told.end()) {
        told.emplace_back(other.content);
        others += piece_of(other).markup;
      }
    }
    if (!others.empty()) {
      piece.markup += folded(concat(told.size() - 1, " more of this kind"), others);
      ++piece.lines;
    }
    pieces.push_back(std::move(piece));
  }
}

/// Moves the first figure up into the first screen, if it lies beyond. It takes along the text that
/// leads up to it, and has its section's heading as a caption. A verdict stays above it.
inline void raise_first_figure(std::vector<Piece>& pieces) {
  const auto figure = std::ranges::find(pieces, Kind::figure, &Piece::kind);
  if (figure == pieces.end()) {
    return;
  }
  auto first = figure;
  while (first != pieces.begin() && std::prev(first)->kind == Kind::text) {
    --first;
  }
  const bool opens_section = first != pieces.begin() && std::prev(first)->kind == Kind::heading;
  first = opens_section ? first : figure;

  auto place = pieces.begin();
  for (Index lines = 0; place != first; ++place) {
    lines += place->lines;
    if (lines > lines_above_plot && place->kind != Kind::verdict) {
      break;
    }
  }
  if (place == first || (opens_section && std::next(place) == first)) {
    return;
  }
  // It parts no heading from its section, and no paragraph from the one before.
  while (place != pieces.begin() &&
         (std::prev(place)->kind == Kind::heading ||
          (std::prev(place)->kind == Kind::text && place->kind == Kind::text))) {
    --place;
  }

  const auto before = std::make_reverse_iterator(first);
  const auto heading = std::ranges::find(before, pieces.rend(), Kind::heading, &Piece::kind);
  std::string markup = heading == pieces.rend() || heading.base() <= place ? "" : heading->markup;
  for (auto moved = first; moved <= figure; ++moved) {
    markup += std::exchange(moved->markup, {});
  }
  const auto next = std::next(figure);
  if (opens_section && (next == pieces.end() || next->kind == Kind::heading)) {
    heading->markup.clear();
  }
  place->markup.insert(0, "<div class='raised'>\n" + markup + "</div>\n");
}

GREYFIT_LAZY std::string body(const std::vector<Block>& blocks) {
  std::vector<Piece> pieces;
  for (auto block = blocks.begin(); block != blocks.end();) {
    const auto end = std::find_if(block, blocks.end(),
                                  [](const Block& one) { return one.kind != Kind::warning; });
    add_warnings(pieces, {block, end});
    block = end;
    if (block != blocks.end()) {
      pieces.push_back(piece_of(*block++));
    }
  }
  raise_first_figure(pieces);
  std::string markup;
  for (const Piece& piece : pieces) {
    markup += piece.markup;
  }
  return markup;
}

}  // namespace greyfit::detail::page
