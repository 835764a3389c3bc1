/// @file
/// The bodies of report/html.hpp.
#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/report/text-inl.hpp"
#include "greyfit/report/html.hpp"

namespace greyfit {

GREYFIT_INLINE Report::Report(std::string_view title) : title_(detail::escape_markup(title)) {}

GREYFIT_INLINE Report& Report::add(const Table& table) {
  const std::vector<bool> numeric = detail::numeric_columns(table);
  const auto add_row = [&](std::string_view tag, const std::vector<std::string>& cells) {
    body_ += "<tr>";
    for (std::size_t column = 0; column < numeric.size(); ++column) {
      element(tag, column < cells.size() ? cells[column] : "", numeric[column] ? "number" : "");
    }
    body_ += "</tr>\n";
  };
  body_ += "<div class='wide'><table>\n";
  if (!table.header.empty()) {
    add_row("th", table.header);
  }
  for (const std::vector<std::string>& row : table.rows) {
    add_row("td", row);
  }
  body_ += "</table></div>\n";
  return *this;
}

GREYFIT_INLINE Report& Report::add(const Figure& figure) {
  return figure.plots.empty() ? *this : picture(to_svg(figure));
}

GREYFIT_INLINE Report& Report::add(const Warning& warning) {
  return element("p", "Warning (" + warning.code + "): " + warning.message, "warning");
}

GREYFIT_INLINE Report& Report::add_verdict(Verdict verdict, std::string_view reason,
                                           std::string_view advice) {
  std::istringstream lines(verdict_text(verdict, reason, advice));
  for (std::string line; std::getline(lines, line);) {
    element("p", line, detail::concat("verdict ", to_string(verdict)));
  }
  return *this;
}

GREYFIT_INLINE Report& Report::add(const Estimate& estimate, const SummaryOptions& options) {
  return add_summary(estimate, nullptr, options);
}

GREYFIT_INLINE Report& Report::add(const Posterior& posterior, const SummaryOptions& options) {
  return add_summary(posterior, &posterior, options);
}

GREYFIT_INLINE std::string Report::html() const {
  return R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; background: #fff;
       max-width: 900px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.7em }
h2 { font-size: 1.25em; margin-top: 1.8em; border-bottom: 1px solid #ccc }
p { margin: .5em 0 }
figure { display: inline-block; margin: .7em 0; max-width: 100%; vertical-align: top;
         break-inside: avoid }
figure > svg { display: block; max-width: 100%; height: auto }
table { border-collapse: collapse; margin: .6em 0; font-size: 14px }
th, td { padding: .15em .7em; text-align: left; border-bottom: 1px solid #e4e4e4 }
th { border-bottom: 1px solid #555 }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.verdict { border-left: 4px solid #009e73; background: #ebf7f3; margin: 0; padding: .3em .7em }
.approximate { border-color: #e69f00; background: #fdf7e8 }
.unreliable { border-color: #d55e00; background: #fdf3ea }
.wide { overflow-x: auto }
.warning { border-left: 4px solid #d55e00; background: #fdf3ea; padding: .3em .7em }
</style>
<title>)" +
         title_ + "</title>\n</head>\n<body>\n<h1>" + title_ + "</h1>\n" + body_ +
         "</body>\n</html>\n";
}

GREYFIT_INLINE Report& Report::element(std::string_view tag, std::string_view words,
                                       const std::string& kind) {
  body_.append("<").append(tag).append(kind.empty() ? ">" : " class='" + kind + "'>");
  body_.append(detail::escape_markup(words)).append("</").append(tag).append(">\n");
  return *this;
}

GREYFIT_INLINE Report& Report::picture(const std::string& svg) {
  body_ += "<figure>" + svg + "</figure>\n";
  return *this;
}

GREYFIT_INLINE Report& Report::add_summary(const Estimate& estimate, const Posterior* posterior,
                                           const SummaryOptions& options) {
  add_verdict(estimate.verdict, estimate.reason, estimate.advice);
  element("p", detail::headline(estimate, posterior),
          estimate.status == Status::converged ? "" : "warning");
  add(detail::parameter_table(estimate, posterior, options));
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
