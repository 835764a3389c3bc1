/// @file
/// The bodies of io/load_estimate.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/json.hpp"
#include "greyfit/io/load_estimate.hpp"

namespace greyfit {
namespace detail {

/// A place in a JSON document, which may be absent and knows its path for messages.
class JsonField {
 public:
  using Kind = JsonValue::Kind;

  JsonField(const JsonValue* value, std::string_view source, std::string path = "")
      : value_(value), source_(source), path_(std::move(path)) {}

  void check(bool condition, std::string_view demand) const {
    require<FileError>(condition, source_, ": ", path_.empty() ? "the JSON" : path_, " must ",
                       demand);
  }

  [[nodiscard]] bool present() const { return value_ != nullptr; }

  [[nodiscard]] JsonField required() const {
    check(present(), "be there in a saved estimate");
    return *this;
  }

  GREYFIT_LAZY [[nodiscard]] JsonField operator[](std::string_view key) const {
    return {is(Kind::object, "be an object") ? value_->find(key) : nullptr, source_,
            path_ + (path_.empty() ? "" : ".") + printable_text(key)};
  }

  [[nodiscard]] const std::string& key() const { return value_->key; }

  GREYFIT_LAZY [[nodiscard]] std::vector<JsonField> items(Kind kind = Kind::array) const {
    std::vector<JsonField> fields;
    if (is(kind, kind == Kind::array ? "be an array" : "be an object")) {
      for (const JsonValue& item : value_->items) {
        fields.emplace_back(&item, source_,
                            kind == Kind::array ? path_ + "[" + std::to_string(fields.size()) + "]"
                                                : path_ + "." + printable_text(item.key));
      }
    }
    return fields;
  }

  [[nodiscard]] std::string text() const { return is(Kind::string, "be text") ? value_->text : ""; }

  [[nodiscard]] bool flag() const {
    return is(Kind::boolean, "be true or false") && value_->number != 0;
  }

  [[nodiscard]] double number() const {
    if (!present() || value_->kind == Kind::null) {
      return missing;
    }
    if (value_->text == "Infinity" || value_->text == "-Infinity") {
      return value_->text == "Infinity" ? infinity : -infinity;
    }
    check(value_->kind == Kind::number, "be a number");
    return value_->number;
  }

  [[nodiscard]] Index integer() const {
    const double value = present() ? number() : 0;
    check(std::abs(value) <= 0x1p53 && value == std::floor(value), "be a whole number");
    return static_cast<Index>(value);
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd vector() const {
    const std::vector<JsonField> fields = items();
    Eigen::VectorXd values(std::ssize(fields));
    std::ranges::transform(fields, values.begin(), &JsonField::number);
    return values;
  }

  /// Rows with a number for each parameter, or for each of what else the columns are.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd matrix(Index columns,
                                                    std::string_view each = "parameter") const {
    const std::vector<JsonField> rows = items();
    for (const JsonField& row : rows) {
      row.check(std::ssize(row.value_->items) == columns, concat("have a number for each ", each));
    }
    Eigen::MatrixXd values(std::ssize(rows), rows.empty() ? 0 : columns);
    for (Index row = 0; row < values.rows(); ++row) {
      values.row(row) = rows[row].vector().transpose();
    }
    return values;
  }

 private:
  /// False if absent, and an error if of another kind.
  [[nodiscard]] bool is(Kind kind, std::string_view demand) const {
    check(!present() || value_->kind == kind, demand);
    return present();
  }

  const JsonValue* value_;
  std::string_view source_;
  std::string path_;
};

[[nodiscard]] inline Status status_from(const JsonField& field) {
  for (const Status status : {Status::converged, Status::cancelled}) {
    if (field.text() == to_string(status)) {
      return status;
    }
  }
  field.check(field.text() == to_string(Status::not_converged),
              "be converged, not_converged or cancelled");
  return Status::not_converged;
}

[[nodiscard]] inline Verdict verdict_from(const JsonField& field) {
  for (const Verdict verdict : {Verdict::good, Verdict::approximate, Verdict::unreliable}) {
    if (field.text() == to_string(verdict)) {
      return verdict;
    }
  }
  field.check(!field.present() || field.text() == to_string(Verdict::unknown),
              "be good, approximate, unreliable or unknown");
  return Verdict::unknown;
}

[[nodiscard]] inline Index horizon_from(const JsonField& field) {
  field.check(field.integer() >= 0, "be a number of samples");
  return field.integer();
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<Score> scores_from(const JsonField& list) {
  std::vector<Score> scores;
  for (const JsonField& field : list.items()) {
    scores.push_back({.rmse = field["rmse"].number(),
                      .fit_percent = field["fit_percent"].number(),
                      .samples = field["samples"].integer(),
                      .outputs = scores_from(field["outputs"]),
                      .horizon = horizon_from(field["horizon"])});
  }
  return scores;
}

GREYFIT_LAZY inline void read_json_rivals(const JsonField& root, Estimate& estimate) {
  for (const JsonField& field : root["repairs"].items()) {
    const auto kind =
        std::ranges::find(Repair::names, field["kind"].text()) - Repair::names.begin();
    field["kind"].check(kind < std::ssize(Repair::names), "be a repair that this greyfit knows");
    estimate.repairs.push_back({static_cast<Repair::Kind>(kind), field["channel"].integer()});
  }
  for (const JsonField& field : root["suggestions"].items()) {
    estimate.suggestions.push_back({field["state"].text(), field["term"].text(),
                                    field["value"].number(), field["sd"].number()});
  }
  const std::vector<JsonField> solutions = root["other_solutions"].items();
  Eigen::MatrixXd& others = estimate.other_solutions;
  for (const JsonField& solution : solutions) {
    solution.check(solution.items(JsonField::Kind::object).size() == estimate.parameters.size(),
                   "have a value for each parameter");
  }
  others.resize(std::ssize(solutions), solutions.empty() ? 0 : std::ssize(estimate.parameters));
  for (Index row = 0; row < others.rows(); ++row) {
    for (Index k = 0; k < others.cols(); ++k) {
      others(row, k) = solutions[row][estimate.parameters[k].name].number();
    }
  }
}

GREYFIT_LAZY [[nodiscard]] inline Estimate estimate_from(const JsonField& root) {
  const Index format = root["format"].required().integer();
  root["format"].check(
      format == estimate_format,
      concat("be ", estimate_format, ", not ", format,
             format > estimate_format ? "; a newer greyfit wrote this file, so upgrade to read it"
                                      : ""));
  Estimate estimate{.method = root["method"].text(),
                    .status = status_from(root["status"].required()),
                    .rmse = root["rmse"].number(),
                    .noise_sd = root["noise_sd"].vector(),
                    .noise_known = root["noise_known"].flag(),
                    .log_likelihood = root["log_likelihood"].number(),
                    .observations = root["observations"].integer(),
                    .degrees_of_freedom = root["degrees_of_freedom"].integer(),
                    .iterations = root["iterations"].integer(),
                    .verdict = verdict_from(root["verdict"]),
                    .reason = root["reason"].text(),
                    .advice = root["advice"].text(),
                    .horizon = horizon_from(root["horizon"])};
  if (const std::vector<JsonField> rows = root["noise_factors"].items(); !rows.empty()) {
    estimate.noise_factors = root["noise_factors"].matrix(rows.front().vector().size(), "output");
  }
  for (const JsonField& field : root["parameters"].required().items(JsonField::Kind::object)) {
    estimate.parameters.push_back(
        {.name = field.key(),
         .unit = field["unit"].text(),
         .value = field["value"].required().number(),
         .sd = field["undetermined"].flag() ? infinity : field["sd"].number(),
         .fixed = field["fixed"].flag(),
         .at_bound = field["at_bound"].flag()});
  }
  const Index count = std::ssize(estimate.parameters);
  estimate.covariance = root["covariance"].matrix(count);
  root["covariance"].check(estimate.covariance.rows() == estimate.covariance.cols(),
                           "have a row for each parameter");
  read_json_rivals(root, estimate);
  for (const JsonField& field : root["warnings"].items()) {
    estimate.warnings.push_back({.code = field["code"].text(), .message = field["message"].text()});
  }
  estimate.validation = scores_from(root["validation"]);
  return estimate;
}

[[nodiscard]] inline std::string read_saved_estimate(const std::filesystem::path& path) {
  constexpr std::size_t largest = std::size_t{1} << 30;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  while (file.read(block.data(), std::ssize(block)) || file.gcount() > 0) {
    text.append(block, 0, file.gcount());
    require<FileError>(text.size() <= largest, path.string(),
                       ": a saved estimate is at most 1 GiB");
  }
  require<FileError>(file.eof(), "cannot read ", path.string(),
                     "; check that it is a file and may be read");
  return text;
}

}  // namespace detail

GREYFIT_LAZY Estimate estimate_from_json(std::string_view json, std::string_view source) {
  const detail::JsonValue document = detail::JsonParser::parse(json, source);
  return detail::estimate_from({&document, source});
}

GREYFIT_LAZY Posterior posterior_from_json(std::string_view json, std::string_view source) {
  const detail::JsonValue document = detail::JsonParser::parse(json, source);
  const detail::JsonField root(&document, source);
  Posterior posterior{detail::estimate_from(root)};
  const Index count = std::ssize(posterior.parameters);
  root["draws"].check(root["draws"].present(), "be there in a posterior; use load_estimate()");
  posterior.draws = root["draws"].matrix(count);
  posterior.chains = root["chains"].integer();
  const Index draws = posterior.draws.rows();
  root["chains"].check(posterior.chains > 0 ? draws % posterior.chains == 0 : draws == 0,
                       "divide the draws into chains of equal length");
  posterior.acceptance_rate = root["acceptance_rate"].number();
  const auto diagnostic = [&](std::string_view key) {
    Eigen::VectorXd values = root[key].vector();
    root[key].check(values.size() == 0 || values.size() == count,
                    "have a number for each parameter");
    return values;
  };
  posterior.r_hat = diagnostic("r_hat");
  posterior.bulk_ess = diagnostic("bulk_ess");
  posterior.tail_ess = diagnostic("tail_ess");
  return posterior;
}

GREYFIT_LAZY Estimate load_estimate(const std::filesystem::path& path) {
  return estimate_from_json(detail::read_saved_estimate(path), path.string());
}

GREYFIT_LAZY Posterior load_posterior(const std::filesystem::path& path) {
  return posterior_from_json(detail::read_saved_estimate(path), path.string());
}

}  // namespace greyfit
