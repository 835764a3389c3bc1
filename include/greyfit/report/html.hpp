/// @file
/// One HTML file that holds its own plots, and needs no script and no network.
///
///     Report report("Roll decay");
///     report.add(fit).heading("Friction").add(plot).save("roll.html");
///
/// fit_report() fills one with the plots that judge a fit. All text stays text: none is markup.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/report/page.hpp"
#include "greyfit/io/write_file.hpp"
#include "greyfit/report/svg.hpp"
#include "greyfit/report/table.hpp"
#include "greyfit/report/text.hpp"

namespace greyfit {

/// Headings, text, tables, estimates and plots, in the order in which they are added. Only the
/// first plot is moved, if that is needed to show it on the first screen.
class Report {
 public:
  /// An empty report.
  GREYFIT_LAZY explicit Report(std::string_view title);

  /// Starts a section.
  Report& heading(std::string_view words);

  /// Adds a paragraph.
  Report& text(std::string_view words);

  /// Adds a table.
  GREYFIT_LAZY Report& add(const Table& table);

  /// Adds a table that is hidden until the reader clicks on `caption`.
  GREYFIT_LAZY Report& add_folded(std::string_view caption, const Table& table);

  /// Adds a picture in SVG, which is not escaped.
  Report& picture(const std::string& svg);

  /// Adds a plot. @throws InvalidArgument as to_svg() does.
  GREYFIT_LAZY Report& add(const Plot& plot) { return picture(to_svg(plot)); }

  /// Adds a grid of plots. @throws InvalidArgument as to_svg() does.
  GREYFIT_LAZY Report& add(const Figure& figure);

  /// Adds a warning, set off from the text. Of several in a row with one code, the first is shown
  /// and the others are folded under it.
  Report& add(const Warning& warning);

  /// Adds what verdict_text() says, in the verdict's colour.
  GREYFIT_LAZY Report& add_verdict(Verdict verdict, std::string_view reason,
                                   std::string_view advice = {});

  /// Adds what summary() says of an estimate. Of many parameters, the fixed ones and those after
  /// the first few are folded away.
  GREYFIT_LAZY Report& add(const Estimate& estimate, const SummaryOptions& options = {});

  /// Adds what summary() says of a posterior.
  GREYFIT_LAZY Report& add(const Posterior& posterior, const SummaryOptions& options = {});

  /// Passes the verdicts and warnings so far through `change`, with which a program can name its
  /// flags where they name members of the library.
  Report& reword(const std::function<std::string(std::string)>& change);

  /// The whole document.
  GREYFIT_LAZY [[nodiscard]] std::string html() const;

  /// Writes html() to a file. @throws FileError, and then leaves an earlier file whole.
  GREYFIT_LAZY void save(const std::filesystem::path& path) const { write_file(path, html()); }

 private:
  GREYFIT_LAZY Report& add_summary(const Estimate& estimate, const Posterior* posterior,
                                   const SummaryOptions& options);

  std::string title_;
  std::vector<detail::page::Block> blocks_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/html-inl.hpp"
#endif
