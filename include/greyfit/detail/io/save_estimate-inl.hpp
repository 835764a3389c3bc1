/// @file
/// The bodies of io/save_estimate.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/io/json.hpp"
#include "greyfit/io/save_estimate.hpp"

namespace greyfit {
namespace detail {

using JsonTexts = std::vector<std::string>;

[[nodiscard]] inline std::string json_number(double value) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "null" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  }
  // Many readers take "2" and "-0" for integers, and the second then loses its sign.
  const std::string digits = exact_digits(value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

GREYFIT_LAZY [[nodiscard]] inline std::string json_member(std::string_view key,
                                                          std::string_view value) {
  return quote_json(key).append(": ").append(value);
}

/// An array or an object: on one line, or with an item on each line at a `depth` from 1.
[[nodiscard]] inline std::string json_list(std::string_view brackets, const JsonTexts& items,
                                           std::size_t depth = 0) {
  std::string text(1, brackets[0]);
  const std::string indent = depth > 0 ? "\n" + std::string(2 * depth, ' ') : "";
  for (const std::string& item : items) {
    text.append(text.size() == 1 ? "" : depth > 0 ? "," : ", ").append(indent).append(item);
  }
  return text + (depth > 0 && !items.empty() ? indent.substr(0, 2 * depth - 1) : "") + brackets[1];
}

GREYFIT_LAZY [[nodiscard]] inline std::string json_vector(const Eigen::VectorXd& values) {
  JsonTexts items;
  for (const double value : values) {
    items.push_back(json_number(value));
  }
  return json_list("[]", items);
}

GREYFIT_LAZY [[nodiscard]] inline std::string json_matrix(const Eigen::MatrixXd& matrix) {
  JsonTexts rows;
  for (Index row = 0; row < matrix.rows(); ++row) {
    rows.push_back(json_vector(matrix.row(row).transpose()));
  }
  return json_list("[]", rows, 2);
}

GREYFIT_LAZY [[nodiscard]] inline std::string json_parameters(const Estimate& estimate) {
  JsonTexts all;
  for (const ParameterEstimate& parameter : estimate.parameters) {
    const bool undetermined = parameter.sd == infinity;
    const JsonTexts members{json_member("value", json_number(parameter.value)),
                            json_member("sd", json_number(undetermined ? missing : parameter.sd)),
                            json_member("unit", quote_json(parameter.unit)),
                            json_member("fixed", parameter.fixed ? "true" : "false"),
                            json_member("at_bound", parameter.at_bound ? "true" : "false"),
                            json_member("undetermined", undetermined ? "true" : "false")};
    all.push_back(json_member(parameter.name, json_list("{}", members)));
  }
  return json_list("{}", all, 2);
}

GREYFIT_LAZY [[nodiscard]] inline std::string json_scores(const std::vector<Score>& scores,
                                                          std::size_t depth) {
  JsonTexts all;
  for (const Score& score : scores) {
    JsonTexts members{json_member("rmse", json_number(score.rmse)),
                      json_member("fit_percent", json_number(score.fit_percent)),
                      json_member("samples", concat(score.samples))};
    if (score.horizon != 0) {
      members.push_back(json_member("horizon", concat(score.horizon)));
    }
    if (!score.outputs.empty()) {
      members.push_back(json_member("outputs", json_scores(score.outputs, 0)));
    }
    all.push_back(json_list("{}", members));
  }
  return json_list("[]", all, depth);
}

/// What else could explain the data. A key is left out where its list is empty.
GREYFIT_LAZY inline void add_json_rivals(JsonTexts& members, const Estimate& estimate) {
  const auto add = [&](std::string_view key, const JsonTexts& items) {
    if (!items.empty()) {
      members.push_back(json_member(key, json_list("[]", items, 2)));
    }
  };
  JsonTexts repairs;
  for (const Repair& repair : estimate.repairs) {
    repairs.push_back(json_list("{}", {json_member("kind", quote_json(to_string(repair.kind))),
                                       json_member("channel", concat(repair.channel))}));
  }
  add("repairs", repairs);
  JsonTexts suggestions;
  for (const Suggestion& one : estimate.suggestions) {
    suggestions.push_back(json_list(
        "{}",
        {json_member("state", quote_json(one.state)), json_member("term", quote_json(one.term)),
         json_member("value", json_number(one.value)), json_member("sd", json_number(one.sd))}));
  }
  add("suggestions", suggestions);
  JsonTexts solutions;
  const Eigen::MatrixXd& others = estimate.other_solutions;
  for (Index row = 0; row < others.rows(); ++row) {
    JsonTexts values;
    for (Index k = 0; k < std::min(others.cols(), std::ssize(estimate.parameters)); ++k) {
      values.push_back(json_member(estimate.parameters[k].name, json_number(others(row, k))));
    }
    solutions.push_back(json_list("{}", values));
  }
  add("other_solutions", solutions);
}

GREYFIT_LAZY [[nodiscard]] inline JsonTexts json_members(const Estimate& estimate) {
  JsonTexts warnings;
  for (const Warning& warning : estimate.warnings) {
    warnings.push_back(json_list("{}", {json_member("code", quote_json(warning.code)),
                                        json_member("message", quote_json(warning.message))}));
  }
  JsonTexts members{json_member("format", concat(estimate_format)),
                    json_member("method", quote_json(estimate.method)),
                    json_member("status", quote_json(to_string(estimate.status))),
                    json_member("verdict", quote_json(to_string(estimate.verdict))),
                    json_member("reason", quote_json(estimate.reason)),
                    json_member("advice", quote_json(estimate.advice)),
                    json_member("parameters", json_parameters(estimate)),
                    json_member("rmse", json_number(estimate.rmse)),
                    json_member("validation", json_scores(estimate.validation, 2)),
                    json_member("warnings", json_list("[]", warnings, 2)),
                    json_member("noise_sd", json_vector(estimate.noise_sd)),
                    json_member("noise_known", estimate.noise_known ? "true" : "false"),
                    json_member("log_likelihood", json_number(estimate.log_likelihood)),
                    json_member("observations", concat(estimate.observations)),
                    json_member("degrees_of_freedom", concat(estimate.degrees_of_freedom)),
                    json_member("iterations", concat(estimate.iterations)),
                    json_member("covariance", json_matrix(estimate.covariance))};
  if (estimate.noise_factors.size() > 0) {
    members.push_back(json_member("noise_factors", json_matrix(estimate.noise_factors)));
  }
  if (estimate.horizon != 0) {
    members.push_back(json_member("horizon", concat(estimate.horizon)));
  }
  add_json_rivals(members, estimate);
  return members;
}

/// All but the draws.
GREYFIT_LAZY [[nodiscard]] inline JsonTexts json_members(const Posterior& posterior) {
  JsonTexts members = json_members(static_cast<const Estimate&>(posterior));
  members.insert(members.end(),
                 {json_member("chains", concat(posterior.chains)),
                  json_member("acceptance_rate", json_number(posterior.acceptance_rate)),
                  json_member("r_hat", json_vector(posterior.r_hat)),
                  json_member("bulk_ess", json_vector(posterior.bulk_ess)),
                  json_member("tail_ess", json_vector(posterior.tail_ess))});
  return members;
}

}  // namespace detail

GREYFIT_LAZY std::string to_json(const Estimate& estimate) {
  return detail::json_list("{}", detail::json_members(estimate), 1);
}

GREYFIT_LAZY std::string to_json(const Posterior& posterior) {
  detail::JsonTexts members = detail::json_members(posterior);
  members.push_back(detail::json_member("draws", detail::json_matrix(posterior.draws)));
  return detail::json_list("{}", members, 1);
}

GREYFIT_LAZY void save_estimate(const std::filesystem::path& path, const Estimate& estimate) {
  write_file(path, to_json(estimate) + '\n');
}

GREYFIT_LAZY void save_estimate(const std::filesystem::path& path, const Posterior& posterior) {
  write_file(path, to_json(posterior) + '\n');
}

}  // namespace greyfit
