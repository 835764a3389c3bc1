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

#include "greyfit/io/write_file.hpp"
#include "greyfit/report/svg.hpp"
#include "greyfit/report/table.hpp"
#include "greyfit/report/text.hpp"

namespace greyfit {

/// Headings, text, tables, estimates and plots, in the order in which they are added.
class Report {
 public:
  /// An empty report.
  explicit Report(std::string_view title);

  /// Starts a section.
  Report& heading(std::string_view words) { return element("h2", words); }

  /// Adds a paragraph.
  Report& text(std::string_view words) { return element("p", words); }

  /// Adds a table.
  Report& add(const Table& table);

  /// Adds a plot. @throws InvalidArgument as to_svg() does.
  Report& add(const Plot& plot) { return picture(to_svg(plot)); }

  /// Adds a grid of plots. @throws InvalidArgument as to_svg() does.
  Report& add(const Figure& figure);

  /// Adds a warning, set off from the text.
  Report& add(const Warning& warning);

  /// Adds what verdict_text() says, in the verdict's colour.
  Report& add_verdict(Verdict verdict, std::string_view reason, std::string_view advice = {});

  /// Adds what summary() says of an estimate.
  Report& add(const Estimate& estimate, const SummaryOptions& options = {});

  /// Adds what summary() says of a posterior.
  Report& add(const Posterior& posterior, const SummaryOptions& options = {});

  /// The whole document.
  [[nodiscard]] std::string html() const;

  /// Writes html() to a file. @throws FileError, and then leaves an earlier file whole.
  void save(const std::filesystem::path& path) const { write_file(path, html()); }

 private:
  Report& element(std::string_view tag, std::string_view words, const std::string& kind = "");

  Report& picture(const std::string& svg);

  Report& add_summary(const Estimate& estimate, const Posterior* posterior,
                      const SummaryOptions& options);

  std::string title_;
  std::string body_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/html-inl.hpp"
#endif
