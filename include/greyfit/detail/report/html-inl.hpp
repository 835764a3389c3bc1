/// @file
/// The bodies of report/html.hpp.
#pragma once

#include <cmath>
#include <functional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/report/text-inl.hpp"
#include "greyfit/report/html.hpp"

namespace greyfit {

namespace detail {

/// Takes from a long parameter_table() the rows that a reader looks at last. A problem lists the
/// model's own parameters first, and then its initial states and the like. A parameter that is
/// undetermined or on its bound is never taken.
[[nodiscard]] inline Table take_minor_rows(Table& table, const Estimate& estimate) {
  constexpr std::size_t shown = 6;  // They leave room for a plot on the first screen.
  Table minor{.header = table.header};
  if (table.rows.size() <= shown + 2) {  // A fold would save next to nothing.
    return minor;
  }
  std::vector<std::vector<std::string>> rows = std::exchange(table.rows, {});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const ParameterEstimate& parameter = estimate.parameters[i];
    const bool doubtful = parameter.at_bound || std::isinf(parameter.sd);
    const bool major = !parameter.fixed && (doubtful || table.rows.size() < shown);
    (major ? table : minor).rows.push_back(std::move(rows[i]));
  }
  return minor;
}

[[nodiscard]] inline std::string minor_caption(const Table& minor) {
  constexpr std::size_t length = 80;  // With the last name, it stays within a line.
  std::string caption = concat(minor.rows.size(), " more");
  for (std::size_t i = 0; i < minor.rows.size(); ++i) {
    if (caption.size() > length) {
      return caption + ", ...";
    }
    caption += (i == 0 ? ": " : ", ") + minor.rows[i].front();
  }
  return caption;
}

}  // namespace detail

GREYFIT_LAZY Report::Report(std::string_view title) : title_(detail::escape_markup(title)) {}

GREYFIT_INLINE Report& Report::heading(std::string_view words) {
  blocks_.push_back({detail::page::Block::Kind::heading, std::string(words)});
  return *this;
}

GREYFIT_INLINE Report& Report::text(std::string_view words) {
  blocks_.push_back({detail::page::Block::Kind::text, std::string(words)});
  return *this;
}

GREYFIT_LAZY Report& Report::add(const Table& table) { return add_folded("", table); }

GREYFIT_LAZY Report& Report::add_folded(std::string_view caption, const Table& table) {
  blocks_.push_back(detail::page::table_block(table, std::string(caption)));
  return *this;
}

GREYFIT_LAZY Report& Report::add(const Figure& figure) {
  return figure.plots.empty() ? *this : picture(to_svg(figure));
}

GREYFIT_INLINE Report& Report::add(const Warning& warning) {
  blocks_.push_back({detail::page::Block::Kind::warning, warning.message, warning.code});
  return *this;
}

GREYFIT_LAZY Report& Report::add_verdict(Verdict verdict, std::string_view reason,
                                         std::string_view advice) {
  std::istringstream lines(verdict_text(verdict, reason, advice));
  for (std::string line; std::getline(lines, line);) {
    blocks_.push_back(
        {detail::page::Block::Kind::verdict, line, detail::concat("verdict ", to_string(verdict))});
  }
  return *this;
}

GREYFIT_LAZY Report& Report::add(const Estimate& estimate, const SummaryOptions& options) {
  return add_summary(estimate, nullptr, options);
}

GREYFIT_LAZY Report& Report::add(const Posterior& posterior, const SummaryOptions& options) {
  return add_summary(posterior, &posterior, options);
}

GREYFIT_INLINE Report& Report::reword(const std::function<std::string(std::string)>& change) {
  using Kind = detail::page::Block::Kind;
  for (detail::page::Block& block : blocks_) {
    if (block.kind == Kind::verdict || block.kind == Kind::warning) {
      block.content = change(block.content);
    }
  }
  return *this;
}

GREYFIT_LAZY std::string Report::html() const {
  return R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; background: #fff;
       max-width: 900px; margin: 1em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.5em; margin: .3em 0 }
h2 { font-size: 1.15em; margin: .9em 0 .3em; border-bottom: 1px solid #ccc }
p { margin: .2em 0 }
summary { color: #0072b2; cursor: pointer }
figure { display: inline-block; margin: .4em 0; max-width: 100%; vertical-align: top;
         break-inside: avoid }
figure > svg { display: block; max-width: 100%; height: auto }
table { border-collapse: collapse; margin: .6em 0; font-size: 14px }
th, td { padding: .05em .7em; text-align: left; border-bottom: 1px solid #e4e4e4 }
th { border-bottom: 1px solid #555 }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.verdict { border-left: 4px solid #009e73; background: #ebf7f3; margin: 0; padding: .3em .7em }
.approximate { border-color: #e69f00; background: #fdf7e8 }
.unreliable { border-color: #d55e00; background: #fdf3ea }
.raised h2 { font-size: 1em; margin: .5em 0 0; border: 0 }
.wide { overflow-x: auto }
.warning { border-left: 4px solid #d55e00; background: #fdf3ea; padding: .3em .7em }
</style>
<title>)" +
         title_ + "</title>\n</head>\n<body>\n<h1>" + title_ + "</h1>\n" +
         detail::page::body(blocks_) + "</body>\n</html>\n";
}

GREYFIT_INLINE Report& Report::picture(const std::string& svg) {
  blocks_.push_back({detail::page::Block::Kind::figure, "<figure>" + svg + "</figure>\n"});
  return *this;
}

GREYFIT_LAZY Report& Report::add_summary(const Estimate& estimate, const Posterior* posterior,
                                         const SummaryOptions& options) {
  if (options.verdict) {
    add_verdict(estimate.verdict, estimate.reason, estimate.advice);
  }
  blocks_.push_back({detail::page::Block::Kind::text, detail::headline(estimate, posterior),
                     estimate.status == Status::converged ? "" : "warning"});
  Table table = detail::parameter_table(estimate, posterior, options);
  const Table minor = detail::take_minor_rows(table, estimate);
  add(table);
  if (!minor.rows.empty()) {
    add_folded(detail::minor_caption(minor), minor);
  }
  for (const std::string& line : detail::quality_lines(estimate, options.output_unit)) {
    text(line);
  }
  if (options.warnings) {
    for (const Warning& warning : estimate.warnings) {
      add(warning);
    }
  }
  return *this;
}

}  // namespace greyfit
