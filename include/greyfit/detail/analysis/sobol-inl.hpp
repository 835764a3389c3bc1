/// @file
/// The bodies of analysis/sobol.hpp.
#pragma once

#include <algorithm>
#include <boost/random/sobol.hpp>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tuple>
#include <vector>

#include "greyfit/analysis/sobol.hpp"
#include "greyfit/core/batch.hpp"
#include "greyfit/detail/analysis/prior_quantile.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit {

GREYFIT_LAZY const SobolIndex& Sensitivity::operator[](std::string_view name) const {
  return indices[detail::require_one(indices, name)];
}

namespace detail {

/// Sums over samples, with a row for each output. They are taken about an origin near the
/// response, so that a large constant costs no digits.
struct SobolSums {
  double count = 0;
  Eigen::ArrayXd origin{};
  Eigen::ArrayXd sum{};              ///< Of y - origin, at A and at B.
  Eigen::ArrayXd squares{};          ///< Of its square.
  Eigen::ArrayXXd changes{};         ///< Of y(A_i) - y(A), in column i.
  Eigen::ArrayXXd change_squares{};  ///< Of its square.
  Eigen::ArrayXXd products{};        ///< Of its product with y(B) - origin.

  /// @param responses Columns y(A), y(B), y(A_1), y(A_2), ...
  GREYFIT_LAZY void add(const Eigen::ArrayXXd& responses) {
    const Index size = responses.cols() - 2;
    if (count++ == 0) {
      origin = responses.col(0);
      sum = squares = Eigen::ArrayXd::Zero(responses.rows());
      changes = change_squares = products = Eigen::ArrayXXd::Zero(responses.rows(), size);
    }
    const auto first = responses.col(0) - origin;
    const auto second = responses.col(1) - origin;
    sum += first + second;
    squares += first.square() + second.square();
    for (Index i = 0; i < size; ++i) {
      const auto change = responses.col(2 + i) - responses.col(0);
      changes.col(i) += change;
      change_squares.col(i) += change.square();
      products.col(i) += change * second;
    }
  }

  GREYFIT_LAZY void operator+=(const SobolSums& other) {
    if (count == 0) {
      *this = other;
    } else if (other.count > 0) {
      const Eigen::ArrayXd shift = other.origin - origin;
      count += other.count;
      sum += other.sum + 2 * other.count * shift;
      squares += other.squares + 2 * shift * (other.sum + other.count * shift);
      changes += other.changes;
      change_squares += other.change_squares;
      products += other.products + other.changes.colwise() * shift;
    }
  }

  /// Zero where only rounding moves the response.
  GREYFIT_LAZY [[nodiscard]] Eigen::ArrayXd variance() const {
    const Eigen::ArrayXd raw = (squares - sum.square() / (2 * count)) / (2 * count);
    return (raw > (8 * epsilon * origin).square()).select(raw, 0.0);
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::ArrayXXd first_order() const {
    return (products - changes.colwise() * (sum / (2 * count))) / count;
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::ArrayXXd total() const { return change_squares / (2 * count); }

  /// Two columns, first-order and total, with a row for each parameter.
  GREYFIT_LAZY [[nodiscard]] Eigen::ArrayXXd summed_indices() const {
    Eigen::ArrayXXd both(changes.cols(), 2);
    both.col(0) = first_order().colwise().sum();
    both.col(1) = total().colwise().sum();
    const double whole = variance().sum();
    return both / (whole > 0 ? whole : missing);
  }
};

struct SobolBlock {
  SobolSums sums{};
  ResponseTally tally{};
  bool cancelled = false;
};

auto fields(MaybeConst<SobolSums> auto& item) {
  auto& [count, origin, sum, squares, changes, change_squares, products] = item;
  return std::tie(count, origin, sum, squares, changes, change_squares, products);
}

auto fields(MaybeConst<SobolBlock> auto& item) {
  return std::tie(item.sums, item.tally, item.cancelled);
}

/// Owen's nested scrambling of a binary fraction: a hash of the digits before each one decides
/// whether to flip it. The first `depth` digits tell the points apart, and the rest become random.
[[nodiscard]] inline std::uint64_t scramble_digits(std::uint64_t digits, std::uint64_t key,
                                                   int depth) {
  const auto hash = [key](std::uint64_t node) {
    node = (node + key) * 0x9e3779b97f4a7c15U;
    node = (node ^ (node >> 32U)) * 0xd6e8feb86659fd93U;
    return (node ^ (node >> 32U)) * 0xd6e8feb86659fd93U;
  };
  std::uint64_t node = 1;
  for (int place = 63; place > 63 - depth; --place) {
    const std::uint64_t flip = hash(node) >> 63U;
    node = 2 * node + ((digits >> place) & 1U);
    digits ^= flip << place;
  }
  return digits ^ (hash(node) >> depth);
}

/// The points of the analysis, in blocks that can be evaluated anywhere.
class SobolDesign {
 public:
  static constexpr Index replicates = 16;
  static constexpr double student_t =
      2.1314495;  ///< For 95% and replicates - 1 degrees of freedom.

  SobolDesign(const Sobol& options, const std::vector<Parameter>& parameters)
      : seed_(options.seed),
        length_((options.samples + replicates - 1) / replicates),
        values_(values_of(parameters)),
        free_(free_indices(parameters)) {
    check_parameters(parameters);
    require(options.samples >= 2 * replicates, "Sobol indices need at least ", 2 * replicates,
            " samples, not ", options.samples);
    require(!free_.empty(), "every parameter is fixed, so there is nothing to vary");
    require(2 * free_.size() <= boost::random::default_sobol_table::max_dimension,
            "the Sobol sequence has too few dimensions for ", free_.size(), " parameters");
    for (const Index i : free_) {
      quantiles_.emplace_back(parameters[i]);
    }
  }

  [[nodiscard]] Index samples() const { return length_ * replicates; }
  [[nodiscard]] Index blocks() const { return replicates * parts(); }

  /// Block b continues replicate b % replicates.
  GREYFIT_LAZY [[nodiscard]] SobolBlock evaluate(Index position, const ResponseFunction& response,
                                                 Monitor& monitor) const {
    const Index part = position / replicates;
    const Index first = length_ * part / parts();
    const Index end = length_ * (part + 1) / parts();
    Random random(seed_, position % replicates);
    std::vector<std::uint64_t> keys(2 * free_.size());
    std::ranges::generate(keys, std::ref(random));
    boost::random::sobol sequence(keys.size());
    const int depth = 1 + std::ilogb(static_cast<double>(length_));
    sequence.seed(std::max<Index>(first, 1) - 1);  // Boost leaves out the first point, the origin.
    SobolBlock block;
    Eigen::MatrixXd pair = values_.replicate(1, 2);
    for (Index sample = first; sample < end && !monitor.cancelled(); ++sample) {
      for (std::size_t k = 0; k < keys.size(); ++k) {
        const std::uint64_t bits = scramble_digits(sample == 0 ? 0 : sequence(), keys[k], depth);
        pair(free_[k / 2], static_cast<Index>(k % 2)) =
            quantiles_[k / 2]((static_cast<double>(bits >> 12U) + 0.5) * 0x1p-52);
      }
      add_sample(block, pair, response);
      monitor.advance();
    }
    block.cancelled = monitor.cancelled();
    return block;
  }

 private:
  [[nodiscard]] Index parts() const { return std::min<Index>((length_ + 127) / 128, 16); }

  GREYFIT_LAZY void add_sample(SobolBlock& block, const Eigen::MatrixXd& pair,
                               const ResponseFunction& response) const {
    Eigen::ArrayXXd responses;
    Eigen::VectorXd point;
    for (Index k = 0; k < std::ssize(free_) + 2; ++k) {
      point = pair.col(k == 1 ? 1 : 0);
      if (k >= 2) {
        point[free_[k - 2]] = pair(free_[k - 2], 1);
      }
      const auto result = block.tally.attempt(response, point);
      if (!result) {
        return;
      }
      responses.resize(result->size(), std::ssize(free_) + 2);
      responses.col(k) = result->reshaped();
    }
    block.sums.add(responses);
  }

  std::uint64_t seed_;
  Index length_;  ///< Samples for each replicate.
  Eigen::VectorXd values_;
  std::vector<Index> free_;
  std::vector<PriorQuantile> quantiles_;
};

/// Half the width of each interval, by the jackknife over replicates; NaN unless each has samples.
GREYFIT_LAZY [[nodiscard]] inline Eigen::ArrayXXd sobol_margins(
    const std::vector<SobolSums>& by_replicate, const Eigen::ArrayXXd& indices) {
  Eigen::ArrayXXd scatter = Eigen::ArrayXXd::Zero(indices.rows(), 2);
  if (std::ranges::any_of(by_replicate, [](const SobolSums& sums) { return sums.count == 0; })) {
    return scatter + missing;
  }
  for (const SobolSums& left_out : by_replicate) {
    SobolSums rest;
    for (const SobolSums& sums : by_replicate) {
      if (&sums != &left_out) {
        rest += sums;
      }
    }
    scatter += (rest.summed_indices() - indices).square();
  }
  return SobolDesign::student_t * (scatter * (1 - 1.0 / SobolDesign::replicates)).sqrt();
}

GREYFIT_LAZY inline void set_indices(Sensitivity& result,
                                     const std::vector<SobolSums>& by_replicate,
                                     const SobolSums& all) {
  const Eigen::ArrayXXd indices = all.summed_indices();
  const Eigen::ArrayXXd margins = sobol_margins(by_replicate, indices);
  for (Index i = 0; i < indices.rows(); ++i) {
    const auto interval = [&](Index kind) {
      return Interval{indices(i, kind) - margins(i, kind), indices(i, kind) + margins(i, kind)};
    };
    result.indices[i] = {result.indices[i].name, indices(i, 0), indices(i, 1), interval(0),
                         interval(1)};
  }
  const Eigen::ArrayXd variance = all.variance();
  const Eigen::ArrayXd divisor = (variance > 0).select(variance, missing);
  result.first_order_by_output = all.first_order().colwise() / divisor;
  result.total_by_output = all.total().colwise() / divisor;
  if (variance.sum() == 0) {
    result.warnings.push_back({"constant_output",
                               "the response is constant over the parameters' ranges, so there is "
                               "no variance to share out"});
  }
}

GREYFIT_LAZY Sensitivity sobol_indices(const Sobol& options,
                                       const std::vector<Parameter>& parameters,
                                       const ResponseFunction& response) {
  const SobolDesign design(options, parameters);
  Monitor monitor(options.progress, "Sobol indices", design.samples());
  const std::vector<SobolBlock> blocks =
      parallel_map(options.executor, design.blocks(),
                   [&](Index position) { return design.evaluate(position, response, monitor); });
  Sensitivity result;
  ResponseTally tally;
  SobolSums all;
  std::vector<SobolSums> by_replicate(SobolDesign::replicates);
  for (Index position = 0; position < design.blocks(); ++position) {
    const SobolBlock& block = blocks[position];
    tally += block.tally;
    all += block.sums;
    by_replicate[position % SobolDesign::replicates] += block.sums;
    result.status = block.cancelled ? Status::cancelled : result.status;
  }
  require<EvaluationError>(all.count > 0 || result.status == Status::cancelled,
                           "the response failed in every sample; the first: ", tally.first_failure);
  result.evaluated = tally.evaluated;
  result.failed = tally.failed;
  tally.warn(result.warnings, "the indices are biased; narrow the ranges to where the model works");
  for (const Index i : free_indices(parameters)) {
    result.indices.push_back({.name = parameters[i].name});
  }
  if (all.count > 0) {
    set_indices(result, by_replicate, all);
  }
  return result;
}

}  // namespace detail

GREYFIT_LAZY Sensitivity Sobol::analyse(const Objective& problem) const {
  return detail::sobol_indices(*this, problem.parameters(), [&](const Eigen::VectorXd& values) {
    Eigen::VectorXd all;
    for (Index experiment = 0; experiment < problem.experiment_count(); ++experiment) {
      const Eigen::MatrixXd own = detail::predicted_response(problem, values, experiment);
      all.conservativeResize(all.size() + own.size());
      all.tail(own.size()) = own.reshaped();
    }
    return Eigen::MatrixXd(all);
  });
}

}  // namespace greyfit
