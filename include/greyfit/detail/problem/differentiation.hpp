/// @file
/// Predictions and Jacobians of any Model, by the best route that it offers: its
/// own `jacobian()`, its regressor, dual numbers, or finite differences.
#pragma once

#include <algorithm>
#include <complex>
#include <span>
#include <type_traits>
#include <vector>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/numeric/finite_difference.hpp"
#include "greyfit/detail/numeric/seeding.hpp"
#include "greyfit/numeric/complex.hpp"
#include "greyfit/numeric/dual.hpp"

namespace greyfit::detail {

template <Model M>
using ValueOf = typename OutputsOf<M>::Scalar;

template <Model M>
inline constexpr bool is_complex = !std::same_as<ValueOf<M>, double>;

template <Model M, Number Scalar>
using PredictionOf = Matrix<std::conditional_t<is_complex<M>, Complex<Scalar>, Scalar>>;

template <typename M>
concept AcceptsDuals = requires(const M& model, std::span<const Dual<4>> parameters,
                                const DataOf<M>& experiment, PredictionOf<M, Dual<4>>& predicted) {
  model.predict(parameters, experiment, predicted);
};

/// The real numbers in a matrix, in memory order: a complex value is two.
template <Measurable Value>
[[nodiscard]] Eigen::Map<const Eigen::VectorXd> flatten(const Matrix<Value>& values) {
  constexpr Index parts = std::same_as<Value, double> ? 1 : 2;
  return {reinterpret_cast<const double*>(values.data()), values.size() * parts};
}

template <Model M>
[[nodiscard]] Index output_count(const M& model, const DataOf<M>& experiment) {
  if constexpr (requires { model.outputs(); }) {
    return model.outputs();
  } else {
    return std::max<Index>(experiment.outputs.cols(), 1);
  }
}

template <Model M>
[[nodiscard]] M prepared(const M& model, const DataOf<M>& experiment) {
  if constexpr (requires { model.prepare(experiment); }) {
    return model.prepare(experiment);
  } else {
    return model;
  }
}

/// Calls `visit(sample, regressor rows)` for each sample.
template <LinearModel M>
void for_each_regressor(const M& model, Index parameters, const Experiment& experiment,
                        const std::invocable<Index, const Eigen::MatrixXd&> auto& visit) {
  const Index outputs = output_count(model, experiment);
  Eigen::MatrixXd rows(outputs, parameters);
  for (Index sample = 0; sample < experiment.samples(); ++sample) {
    rows.setZero();
    model.regressor(experiment, sample, rows);
    require(rows.rows() == outputs && rows.cols() == parameters,
            "the model's regressor() must leave its rows ", outputs, " by ", parameters);
    visit(sample, rows);
  }
}

template <Model M, Number Scalar>
[[nodiscard]] PredictionOf<M, Scalar> prediction(const M& model, std::span<const Scalar> parameters,
                                                 const DataOf<M>& experiment) {
  const Index outputs = output_count(model, experiment);
  // NaN, so that an entry which the model forgets is noticed.
  PredictionOf<M, Scalar> predicted = PredictionOf<M, Scalar>::Constant(
      experiment.samples(), outputs, typename PredictionOf<M, Scalar>::Scalar(missing));
  if constexpr (HasPredict<M>) {
    model.predict(parameters, experiment, predicted);
  } else {
    for_each_regressor(model, std::ssize(parameters), experiment,
                       [&](Index sample, const Eigen::MatrixXd& rows) {
                         for (Index output = 0; output < outputs; ++output) {
                           predicted(sample, output) = rows.row(output).dot(as_vector(parameters));
                         }
                       });
  }
  require(predicted.rows() == experiment.samples() && predicted.cols() == outputs,
          "the model predicted ", predicted.rows(), " by ", predicted.cols(), " values for ",
          experiment.samples(), " samples of ", outputs, " outputs");
  return predicted;
}

/// Streams a stored Jacobian, whose rows are in the order of flatten().
template <Measurable Value>
void stream_stored(const Eigen::VectorXd& values, const Eigen::MatrixXd& jacobian, Index samples,
                   JacobianRows& rows) {
  constexpr Index parts = std::same_as<Value, double> ? 1 : 2;
  const auto entry = [](const auto& column, Index at) -> Value {
    if constexpr (parts == 1) {
      return column[at];
    } else {
      return {column[2 * at], column[2 * at + 1]};
    }
  };
  std::vector<Value> derivatives(jacobian.cols());
  for (Index at = 0; at < values.size() / parts; ++at) {
    for (Index k = 0; k < jacobian.cols(); ++k) {
      derivatives[k] = entry(jacobian.col(k), at);
    }
    rows.add(at % samples, at / samples, entry(values, at), derivatives);
  }
}

template <int Width, Model M>
void differentiate_by_duals(const M& model, std::span<const double> parameters,
                            const DataOf<M>& experiment, JacobianRows& rows) {
  const Index wanted = std::ssize(rows.wanted());
  const Index size =
      experiment.samples() * output_count(model, experiment) * (is_complex<M> ? 2 : 1);
  Eigen::VectorXd values(size);
  Eigen::MatrixXd jacobian(size, wanted);
  for (Index first = 0; first == 0 || first < wanted; first += Width) {
    const std::vector<Dual<Width>> seeded = seed<Width>(parameters, rows.wanted(), first);
    const auto predicted = prediction(model, std::span<const Dual<Width>>(seeded), experiment);
    Index row = 0;
    const auto store = [&](const Dual<Width>& value) {
      const auto derivatives = value.derivatives();
      for (Index k = first; k < std::min(first + Width, wanted); ++k) {
        jacobian(row, k) = derivatives[k - first];
      }
      values[row++] = value.value();
    };
    for (const auto& value : std::span(predicted.data(), predicted.size())) {
      if constexpr (is_complex<M>) {
        store(value.real());
        store(value.imag());
      } else {
        store(value);
      }
    }
  }
  stream_stored<ValueOf<M>>(values, jacobian, experiment.samples(), rows);
}

template <LinearModel M>
void stream_regressor(const M& model, std::span<const double> parameters,
                      const Experiment& experiment, JacobianRows& rows) {
  std::vector<double> derivatives(rows.wanted().size());
  for_each_regressor(model, std::ssize(parameters), experiment,
                     [&](Index sample, const Eigen::MatrixXd& regressor) {
                       for (Index output = 0; output < regressor.rows(); ++output) {
                         std::ranges::transform(rows.wanted(), derivatives.begin(),
                                                [&](Index k) { return regressor(output, k); });
                         rows.add(sample, output, regressor.row(output).dot(as_vector(parameters)),
                                  derivatives);
                       }
                     });
}

/// `bounds` has an entry for each wanted parameter; finite differences stay inside them.
template <Model M>
void differentiate(const M& model, std::span<const double> parameters,
                   std::span<const Interval> bounds, const DataOf<M>& experiment,
                   JacobianRows& rows) {
  if constexpr (HasJacobian<M>) {
    model.jacobian(parameters, experiment, rows);
  } else if constexpr (LinearModel<M>) {
    stream_regressor(model, parameters, experiment, rows);
  } else if constexpr (AcceptsDuals<M>) {
    if (rows.wanted().size() <= 4) {
      differentiate_by_duals<4>(model, parameters, experiment, rows);
    } else {
      differentiate_by_duals<8>(model, parameters, experiment, rows);
    }
  } else {
    const VectorFunction function = [&](const Eigen::VectorXd& point) -> Eigen::VectorXd {
      return flatten(prediction(model, as_span(point), experiment));
    };
    const Eigen::VectorXd point = as_vector(parameters);
    const Eigen::VectorXd values = function(point);
    stream_stored<ValueOf<M>>(values,
                              finite_difference(function, point, values, rows.wanted(), bounds),
                              experiment.samples(), rows);
  }
}

}  // namespace greyfit::detail
