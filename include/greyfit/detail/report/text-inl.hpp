/// @file
/// The bodies of report/text.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/report/text.hpp"

namespace greyfit {

GREYFIT_LAZY std::string verdict_text(Verdict verdict, std::string_view reason,
                                      std::string_view advice) {
  if (verdict == Verdict::unknown) {
    return "";
  }
  return detail::concat("verdict: ", to_string(verdict), reason.empty() ? "" : " - ",
                        detail::printable_text(reason),
                        advice.empty() ? "" : "\nnext: ", detail::printable_text(advice), "\n");
}

namespace detail {

[[nodiscard]] inline std::string parameter_note(const ParameterEstimate& parameter) {
  if (parameter.fixed) {
    return "fixed";
  }
  if (std::isinf(parameter.sd)) {
    return parameter.at_bound ? "at bound, undetermined" : "undetermined";
  }
  return parameter.at_bound ? "at bound" : "";
}

/// The 95% interval, R-hat and the smaller effective sample size of one parameter.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::string> chain_cells(const Posterior* posterior,
                                                                       Index i) {
  if (posterior == nullptr || posterior->parameters[i].fixed || posterior->draws.rows() == 0 ||
      i >= posterior->draws.cols()) {
    return std::vector<std::string>(4);
  }
  const auto entry = [&](const Eigen::VectorXd& all) { return i < all.size() ? all[i] : missing; };
  const auto cell = [](double value, int decimals) {
    return std::isfinite(value) ? with_decimals(value, decimals) : format_number(value);
  };
  const ParameterEstimate& parameter = posterior->parameters[i];
  const SdRounding rounding(parameter.value, parameter.sd);
  return {rounding.value(posterior->quantile(parameter.name, 0.025)),
          rounding.value(posterior->quantile(parameter.name, 0.975)),
          cell(entry(posterior->r_hat), 3),
          cell(std::fmin(entry(posterior->bulk_ess), entry(posterior->tail_ess)), 0)};
}

GREYFIT_LAZY [[nodiscard]] inline Table parameter_table(const Estimate& estimate,
                                                        const Posterior* posterior,
                                                        const SummaryOptions& options) {
  Table table{.header = {"parameter", "value", "sd", "unit", "truth", "error/sd", "2.5%", "97.5%",
                         "R-hat", "ESS", "note"}};
  for (const ParameterEstimate& parameter : estimate.parameters) {
    const SdRounding rounding(parameter.value, parameter.sd);
    const bool spread = std::isfinite(parameter.sd) && !parameter.fixed;
    std::vector<std::string> row{parameter.name,
                                 rounding.value(parameter.value),
                                 spread ? rounding.sd(parameter.sd) : "",
                                 parameter.unit,
                                 "",
                                 ""};
    if (const auto known = options.truth.find(parameter.name); known != options.truth.end()) {
      const double error = (parameter.value - known->second) / parameter.sd;
      row[4] = rounding.value(known->second);
      if (spread && std::isfinite(error)) {
        row[5] = std::abs(error) < 1e4 ? with_decimals(error, 1) : format_number(error, 2);
      }
    }
    for (std::string& cell : chain_cells(posterior, std::ssize(table.rows))) {
      row.push_back(std::move(cell));
    }
    row.push_back(parameter_note(parameter));
    table.rows.push_back(std::move(row));
  }
  for (Index column = std::ssize(table.header) - 1; column > 1; --column) {
    if (std::ranges::all_of(table.rows, [&](const auto& row) { return row[column].empty(); })) {
      table.header.erase(table.header.begin() + column);
      for (std::vector<std::string>& row : table.rows) {
        row.erase(row.begin() + column);
      }
    }
  }
  return table;
}

/// The method and how it ended.
[[nodiscard]] inline std::string headline(const Estimate& estimate, const Posterior* posterior) {
  std::string text = estimate.method.empty() ? "estimate" : estimate.method;
  text += estimate.status == Status::converged   ? ": converged"
          : estimate.status == Status::cancelled ? ": CANCELLED"
                                                 : ": NOT CONVERGED";
  if (posterior != nullptr && posterior->chains > 0) {
    text += concat(", ", posterior->chains, posterior->chains == 1 ? " chain of " : " chains of ",
                   posterior->draws.rows() / posterior->chains, " draws");
    if (std::isfinite(posterior->acceptance_rate)) {
      text += ", " + with_decimals(100 * posterior->acceptance_rate, 0) + "% accepted";
    }
  } else if (estimate.iterations > 0) {
    text += concat(" after ", estimate.iterations, estimate.iterations == 1 ? " step" : " steps");
  }
  return estimate.status == Status::converged ? text : text + "; do not rely on these values";
}

[[nodiscard]] inline std::string rmse_text(double value, const std::string& unit) {
  return "rmse " + format_number(value) + (unit.empty() ? "" : " " + unit);
}

[[nodiscard]] inline std::string score_text(const Score& score, const std::string& unit) {
  std::string text = rmse_text(score.rmse, unit);
  if (score.samples > 0) {
    text += concat(" on ", score.samples, " values");
  }
  if (!std::isnan(score.fit_percent)) {
    text += ", fit " + format_number(score.fit_percent) + "%";
  }
  return text;
}

/// A line each for the misfit, the noise and the validation scores.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::string> quality_lines(const Estimate& estimate,
                                                                         const std::string& unit) {
  std::vector<std::string> lines;
  if (!std::isnan(estimate.rmse)) {
    lines.push_back("fit: " + rmse_text(estimate.rmse, unit));
    if (estimate.observations > 0) {
      lines.back() += concat(" on ", estimate.observations, " values");
    }
    if (estimate.degrees_of_freedom > 0) {
      lines.back() += concat(", ", estimate.degrees_of_freedom, " degrees of freedom");
    }
  }
  if (estimate.horizon > 0) {
    lines.push_back(concat("horizon: ", estimate.horizon,
                           " samples; the motion is chaotic, so the rmse is of joined segments"));
  }
  if (estimate.noise_sd.size() > 0) {
    lines.emplace_back("noise: sd ");
    for (const double sd : estimate.noise_sd) {
      lines.back() += format_number(sd) + ", ";
    }
    lines.back() += estimate.noise_known ? "known" : "estimated from the residuals";
  }
  if (estimate.noise_factors.size() > 0) {
    lines.push_back("the experiments differ in noise: from " +
                    format_number(estimate.noise_factors.minCoeff(), 2) + " to " +
                    format_number(estimate.noise_factors.maxCoeff(), 2) + " times that");
  }
  for (Index i = 0; i < std::ssize(estimate.validation); ++i) {
    const Score& score = estimate.validation[i];
    lines.push_back(concat("validation ", i + 1, ": ", score_text(score, unit)));
    if (score.horizon > 0) {
      lines.back() += concat(", in windows of ", score.horizon, " samples");
    }
    for (Index output = 0; output < std::ssize(score.outputs); ++output) {
      lines.push_back(
          concat("  output ", output + 1, ": ", score_text(score.outputs[output], unit)));
    }
  }
  return lines;
}

GREYFIT_LAZY [[nodiscard]] inline std::string summary(const Estimate& estimate,
                                                      const Posterior* posterior,
                                                      const SummaryOptions& options) {
  std::string text =
      options.verdict ? verdict_text(estimate.verdict, estimate.reason, estimate.advice) : "";
  text += text.empty() ? "" : "\n";
  text += printable_text(headline(estimate, posterior)) + "\n\n" +
          to_string(parameter_table(estimate, posterior, options));
  std::vector<std::string> lines = quality_lines(estimate, options.output_unit);
  if (options.warnings) {
    for (const Warning& warning : estimate.warnings) {
      lines.push_back("warning (" + warning.code + "): " + warning.message);
    }
  }
  text += lines.empty() ? "" : "\n";
  for (const std::string& line : lines) {
    text += printable_text(line) + '\n';
  }
  return text;
}

}  // namespace detail

GREYFIT_LAZY std::string summary(const Estimate& estimate, const SummaryOptions& options) {
  return detail::summary(estimate, nullptr, options);
}

GREYFIT_LAZY std::string summary(const Posterior& posterior, const SummaryOptions& options) {
  return detail::summary(posterior, &posterior, options);
}

GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const Estimate& estimate) {
  return stream << summary(estimate);
}

GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const Posterior& posterior) {
  return stream << summary(posterior);
}

}  // namespace greyfit
