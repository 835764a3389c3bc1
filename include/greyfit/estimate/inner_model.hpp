/// @file
/// How one model builds on another, whichever way that one gets its derivatives.
///
///     void predict(const auto& p, const Experiment& experiment, auto& predicted) const {
///       predicted = inner_prediction(inner, p.first(p.size() - 1), experiment);
///       for (auto& value : predicted.reshaped()) value *= p.back();  // A sensor's gain.
///     }
#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <vector>

#include "greyfit/detail/problem/differentiation.hpp"

namespace greyfit {

/// The model set up for an experiment, by its `prepare()` if it has one. Call it from the outer
/// model's own `prepare()`, so that the inner one checks and sets up each experiment once.
template <Model M>
[[nodiscard]] M prepare_inner(const M& model, const DataOf<M>& experiment) {
  return detail::prepared(model, experiment);
}

namespace detail {

template <Model M>
void require_inner_values(const M& model, Index given) {
  const Index count = std::ssize(model.parameters());
  require(given == count, "the inner model has ", count, " parameters, but ", given,
          " values were given");
}

}  // namespace detail

/// What a model predicts from one value for each of its parameters.
/// @throws InvalidArgument if their number is wrong; EvaluationError if the model throws it.
template <Model M>
[[nodiscard]] auto inner_prediction(const M& model, std::span<const double> values,
                                    const DataOf<M>& experiment) {
  detail::require_inner_values(model, std::ssize(values));
  return detail::prediction(model, values, experiment);
}

/// The same for dual numbers, by the chain rule from the model's own Jacobian. So the model itself
/// need not accept them.
template <Model M, int Width>
[[nodiscard]] auto inner_prediction(const M& model, std::span<const Dual<Width>> values,
                                    const DataOf<M>& experiment) {
  detail::require_inner_values(model, std::ssize(values));
  std::vector<double> plain;
  std::vector<Index> wanted;
  std::vector<Interval> bounds;
  std::vector<Dual<Width>> changes;  // Of the wanted parameters: derivatives, with a value of 0.
  for (const Parameter& parameter : model.parameters()) {
    const Dual<Width>& value = values[plain.size()];
    if (std::ranges::any_of(value.derivatives(), [](double slope) { return slope != 0; })) {
      const Interval own{parameter.lower, parameter.upper};
      wanted.push_back(std::ssize(plain));
      bounds.push_back(own.lower < own.upper && own.contains(value.value()) ? own : Interval{});
      changes.push_back(value - value.value());
    }
    plain.push_back(value.value());
  }

  detail::PredictionOf<M, Dual<Width>> predicted(experiment.samples(),
                                                 detail::output_count(model, experiment));
  constexpr Index parts = detail::is_complex<M> ? 2 : 1;
  JacobianRows rows(wanted, [&](const JacobianBlock& block) {
    const auto chained = [&](Index row) {
      Dual<Width> sum = block.rows(row, std::ssize(wanted));
      for (Index k = 0; k < std::ssize(wanted); ++k) {
        sum += block.rows(row, k) * changes[k];
      }
      return sum;
    };
    for (Index row = 0; row < block.size; row += parts) {
      const Index sample = block.samples[row];
      const Index output = block.outputs[row];
      detail::require(
          sample >= 0 && sample < predicted.rows() && output >= 0 && output < predicted.cols(),
          "the inner model's jacobian() gave a sample or an output that does not exist");
      if constexpr (parts == 1) {
        predicted(sample, output) = chained(row);
      } else {
        predicted(sample, output) = make_complex(chained(row), chained(row + 1));
      }
    }
  });
  detail::differentiate(model, plain, bounds, experiment, rows);
  detail::require(rows.finish() == parts * predicted.size(),
                  "the inner model's jacobian() must give each sample of each output once");
  return predicted;
}

}  // namespace greyfit
