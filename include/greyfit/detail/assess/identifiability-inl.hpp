/// @file
/// The bodies of detail/assess/identifiability.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/identifiability.hpp"

namespace greyfit::detail {

GREYFIT_INLINE void append_name(std::string& list, const std::string& name) {
  list += (list.empty() ? "'" : ", '") + name + "'";
}

GREYFIT_LAZY Eigen::MatrixXd disentangle(Eigen::MatrixXd directions, double leak) {
  for (Index k = 0; k < directions.cols(); ++k) {
    Index pivot = 0;
    directions.col(k).cwiseAbs().maxCoeff(&pivot);
    directions.col(k) /= double{directions(pivot, k)};
    for (Index other = 0; other < directions.cols(); ++other) {
      if (other != k) {
        directions.col(other) -= double{directions(pivot, other)} * directions.col(k);
      }
    }
  }
  return (directions.array().abs() < leak).select(0.0, directions);
}

GREYFIT_LAZY Identifiability::Identifiability(const ArrowFactor& factor, std::vector<Index> free,
                                              double rank_tolerance)
    : free_(std::move(free)),
      norms_(factor.column_norms()),
      svd_(factor, norms_, rank_tolerance),
      shared_(factor.shared_unknowns()),
      places_(free_) {
  // Rounding leaks about this much of a null direction into the other parameters.
  const double leak = 0.1 * std::sqrt(rank_tolerance);
  add_null_directions(0, svd_.null_space().full, leak);
  Index first = shared_;
  for (const Eigen::MatrixXd& directions : svd_.null_space().own) {
    add_null_directions(first, directions, leak);
    first += directions.rows();
  }
}

GREYFIT_LAZY void Identifiability::add_null_directions(Index first,
                                                       const Eigen::MatrixXd& directions,
                                                       double leak) {
  const Eigen::MatrixXd simple = disentangle(directions, leak);
  for (Index direction = 0; direction < simple.cols(); ++direction) {
    null_directions_.push_back({first, simple.col(direction)});
    for (Index k = 0; k < simple.rows(); ++k) {
      places_[first + k] = simple(k, direction) == 0 ? places_[first + k] : -1;
    }
  }
}

GREYFIT_LAZY void Identifiability::describe(Estimate& estimate,
                                            std::span<const Parameter> parameters,
                                            const Eigen::VectorXd& values,
                                            const Covariance& covariance, double signal) const {
  estimate.covariance = covariance.dense(values.size(), places_);
  double largest_term = 0;
  for (Index k = 0; k < norms_.size(); ++k) {
    if (!determined(k)) {
      estimate.covariance(free_[k], free_[k]) = infinity;
    }
    largest_term = std::max(largest_term, norms_[k] * std::abs(values[free_[k]]));
  }
  set_parameters(estimate, parameters, values, estimate.covariance);
  warn_of_rank(estimate);
  warn_of_confounding(estimate, parameters, signal > 0 ? signal : largest_term);
  warn_of_rounding(estimate, parameters, signal);
  warn_of_bounds(estimate);
}

GREYFIT_INLINE void Identifiability::warn_of_rank(Estimate& estimate) const {
  for (const auto& [first, parts] : null_directions_) {
    std::string names;
    std::string proportions;
    double unit = 0;
    for (Index k = first; k < first + parts.size(); ++k) {
      if (parts[k - first] != 0) {
        const double change = parts[k - first] / (norms_[k] > 0 ? norms_[k] : 1);
        unit = unit == 0 ? change : unit;
        append_name(names, estimate.parameters[free_[k]].name);
        estimate.parameters[free_[k]].vague = true;
        proportions += concat(proportions.empty() ? "" : " : ", rounded(change / unit, 4));
      }
    }
    estimate.warnings.push_back(
        {"unidentifiable",
         proportions == "1"
             ? concat(names, " has no effect on these data; fix it, or excite it")
             : concat("the data cannot separate ", names, ": changing them in the proportion ",
                      proportions, " changes no prediction; fix one of them")});
  }
}

GREYFIT_INLINE std::vector<bool> Identifiability::split_sums(const Estimate& estimate) const {
  std::vector<bool> split(free_.size());
  const auto compare = [&](Index k, Index begin, Index end) {
    const ParameterEstimate& first = estimate.parameters[free_[k]];
    const double a = first.value / first.sd;
    for (Index other = begin; other < end && std::abs(a) < like_zero; ++other) {
      const ParameterEstimate& second = estimate.parameters[free_[other]];
      const double correlation =
          estimate.covariance(free_[other], free_[k]) / (first.sd * second.sd);
      const double b = second.value / second.sd;
      if (std::abs(correlation) > inseparable && std::abs(b) < like_zero &&
          a * a - 2 * correlation * a * b + b * b >
              well_measured * well_measured * (1 - correlation * correlation)) {
        split[k] = split[other] = true;
      }
    }
  };
  for (Index k = 0; k < norms_.size(); ++k) {
    compare(k, 0, std::min(k, shared_));
  }
  Index first = shared_;
  for (const Eigen::MatrixXd& block : root().own) {
    for (Index k = first; k < first + block.rows(); ++k) {
      compare(k, first, k);
    }
    first += block.rows();
  }
  return split;
}

GREYFIT_LAZY void Identifiability::warn_of_confounding(Estimate& estimate,
                                                       std::span<const Parameter> parameters,
                                                       double signal) const {
  const Eigen::VectorXd inflation = svd_.spread().cwiseProduct(norms_);
  const std::vector<bool> split = split_sums(estimate);
  std::string names;
  for (Index k = 0; k < norms_.size(); ++k) {
    const Parameter& parameter = parameters[free_[k]];
    const double sd = estimate.parameters[free_[k]].sd;
    const double size = std::abs(estimate.parameters[free_[k]].value);
    const bool confounded =
        inflation[k] > confounding && sd > size / 2 && sd * norms_[k] > visible_share * signal;
    const bool unseen =
        sd > parameter.upper - parameter.lower || (size > 0 && sd > boundless * size);
    // A prior around 0, as on the bend of a curve, expects a value that is lost in its error bar.
    const bool shrunk =
        parameter.prior.kind() == Prior::Kind::normal && parameter.prior.location() == 0;
    if (determined(k) && !shrunk && (confounded || unseen || split[k])) {
      estimate.parameters[free_[k]].vague = true;
      append_name(names, parameter.name);
    }
  }
  if (!names.empty()) {
    estimate.warnings.push_back(
        {"unidentifiable",
         concat("the data barely determine ", names,
                ": other values fit almost as well; fix what you know, or add a run that "
                "excites the system differently")});
  }
}

GREYFIT_LAZY void Identifiability::warn_of_rounding(Estimate& estimate,
                                                    std::span<const Parameter> parameters,
                                                    double signal) const {
  const double largest_norm = norms_.size() > 0 ? norms_.maxCoeff() : 0;
  for (Index k = 0; k < norms_.size(); ++k) {
    const Parameter& parameter = parameters[free_[k]];
    ParameterEstimate& result = estimate.parameters[free_[k]];
    const bool limited = std::isfinite(parameter.upper - parameter.lower) ||
                         parameter.prior.kind() != Prior::Kind::uniform;
    const double size = std::abs(result.value);
    const bool unseen = size <= beyond_chance * result.sd || size * norms_[k] < rounding * signal;
    const double effect = norms_[k] * std::max(1.0, std::abs(parameter.value));
    if (determined(k) && !limited && unseen && norms_[k] < rounding * largest_norm &&
        effect < rounding * signal) {
      result.vague = true;
      estimate.warnings.push_back(
          {"unidentifiable",
           concat("the effect of '", parameter.name,
                  "' on these data is as small as rounding error; fix it, or if its unit is that "
                  "small, give it a start or bounds of its true size")});
    }
  }
}

GREYFIT_INLINE void Identifiability::warn_of_bounds(Estimate& estimate) {
  for (const ParameterEstimate& parameter : estimate.parameters) {
    if (parameter.at_bound) {
      estimate.warnings.push_back(
          {"at_bound", concat("'", parameter.name, "' ended on its bound ", parameter.value,
                              "; its error bar holds on one side only")});
    }
  }
}

}  // namespace greyfit::detail
