/// @file
/// One HTML file that holds its own plots, and needs no script and no network.
///
///     Report report("Roll decay");
///     report.add(fit).heading("Friction").add(plot).save("roll.html");
///
/// fit_report() fills one with the plots that judge a fit. All text stays text: none is markup.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/io/write_file.hpp"
#include "greyfit/report/svg.hpp"
#include "greyfit/report/table.hpp"
#include "greyfit/report/text.hpp"

namespace greyfit {

/// Headings, text, tables, estimates and plots, in the order in which they are added.
class Report {
 public:
  /// An empty report.
  explicit Report(std::string_view title) : title_(detail::escape_markup(title)) {}

  /// Starts a section.
  Report& heading(std::string_view words) { return element("h2", words); }

  /// Adds a paragraph.
  Report& text(std::string_view words) { return element("p", words); }

  /// Adds a table.
  Report& add(const Table& table) {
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

  /// Adds a plot. @throws InvalidArgument as to_svg() does.
  Report& add(const Plot& plot) { return picture(to_svg(plot)); }

  /// Adds a grid of plots. @throws InvalidArgument as to_svg() does.
  Report& add(const Figure& figure) {
    return figure.plots.empty() ? *this : picture(to_svg(figure));
  }

  /// Adds a warning, set off from the text.
  Report& add(const Warning& warning) {
    return element("p", "Warning (" + warning.code + "): " + warning.message, "warning");
  }

  /// Adds what summary() says of an estimate.
  Report& add(const Estimate& estimate, const SummaryOptions& options = {}) {
    return add_summary(estimate, nullptr, options);
  }

  /// Adds what summary() says of a posterior.
  Report& add(const Posterior& posterior, const SummaryOptions& options = {}) {
    return add_summary(posterior, &posterior, options);
  }

  /// The whole document.
  [[nodiscard]] std::string html() const {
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
.wide { overflow-x: auto }
.warning { border-left: 4px solid #d55e00; background: #fdf3ea; padding: .3em .7em }
</style>
<title>)" + title_ +
           "</title>\n</head>\n<body>\n<h1>" + title_ + "</h1>\n" + body_ + "</body>\n</html>\n";
  }

  /// Writes html() to a file. @throws FileError, and then leaves an earlier file whole.
  void save(const std::filesystem::path& path) const { write_file(path, html()); }

 private:
  Report& element(std::string_view tag, std::string_view words, const std::string& kind = "") {
    body_.append("<").append(tag).append(kind.empty() ? ">" : " class='" + kind + "'>");
    body_.append(detail::escape_markup(words)).append("</").append(tag).append(">\n");
    return *this;
  }

  Report& picture(const std::string& svg) {
    body_ += "<figure>" + svg + "</figure>\n";
    return *this;
  }

  Report& add_summary(const Estimate& estimate, const Posterior* posterior,
                      const SummaryOptions& options) {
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

  std::string title_;
  std::string body_;
};

}  // namespace greyfit
