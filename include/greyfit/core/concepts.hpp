/// @file
/// The one idea: a Model says what would be measured for given parameters, and
/// an Estimator turns a model and its data into an Estimate.
///
///     struct Decay {
///       static auto parameters() {
///         return std::to_array<Parameter>({{.name = "height"}, {.name = "rate", .value = 1}});
///       }
///       void predict(const auto& p, const Experiment& experiment, auto& predicted) const {
///         for (Index i = 0; i < experiment.samples(); ++i) {
///           predicted(i, 0) = p[0] * exp(-p[1] * experiment.axis[i]);
///         }
///       }
///     };
///
/// `p` is a `std::span<const Scalar>` and `predicted` a `Matrix<Scalar>` that
/// already has its size. A `predict` that is a template gets exact derivatives
/// from dual numbers; one for `double` alone gets finite differences.
///
/// A model may also have:
///
/// | Member | Purpose |
/// |---|---|
/// | `using Data = ComplexExperiment` | Complex outputs: `predicted` holds `Complex<Scalar>` |
/// | `Index outputs() const` | How many outputs; otherwise as many as were measured |
/// | `jacobian(p, experiment, rows)` | Its own derivatives: see JacobianRows |
/// | `prepare(experiment) const` | Checks an experiment once; returns a copy set up for it |
/// | `static constexpr bool causal = true` | Errors build up along the axis: see LeastSquares |
///
/// Estimators call a model's `const` members from several threads at once. One model can
/// build on another through inner_prediction().
#pragma once

#include <concepts>
#include <span>

#include "greyfit/core/estimate.hpp"
#include "greyfit/core/experiment.hpp"
#include "greyfit/core/jacobian_rows.hpp"
#include "greyfit/core/parameter.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

namespace detail {

template <typename M>
concept HasParameters = std::copy_constructible<M> && requires(const M& model) {
  { model.parameters() } -> ParameterList;
};

template <HasParameters M>
struct DataTrait {
  using Type = Experiment;
};

template <HasParameters M>
  requires requires { typename M::Data; }
struct DataTrait<M> {
  using Type = typename M::Data;
};

}  // namespace detail

/// The kind of experiment that a model predicts: Experiment or ComplexExperiment.
template <detail::HasParameters M>
using DataOf = typename detail::DataTrait<M>::Type;

namespace detail {

template <HasParameters M>
using OutputsOf = decltype(DataOf<M>::outputs);

template <typename M>
concept HasPredict =
    requires(const M& model, std::span<const double> parameters, const DataOf<M>& experiment,
             OutputsOf<M>& predicted) { model.predict(parameters, experiment, predicted); };

template <typename M>
concept HasRegressor =
    requires(const M& model, const Experiment& experiment, Index sample, Eigen::MatrixXd& rows) {
      model.regressor(experiment, sample, rows);
    };

template <typename M>
concept HasJacobian =
    requires(const M& model, std::span<const double> parameters, const DataOf<M>& experiment,
             JacobianRows& rows) { model.jacobian(parameters, experiment, rows); };

}  // namespace detail

/// Has `parameters()`, and `predict()` or a `regressor()` that implies it.
template <typename M>
concept Model = detail::HasParameters<M> && (detail::HasPredict<M> || detail::HasRegressor<M>);

/// A model whose outputs at each sample are `rows * parameters`. Its
/// `regressor(experiment, sample, rows)` fills `rows`, which arrives as zeros,
/// with a row for each output and a column for each parameter.
template <typename M>
concept LinearModel = Model<M> && detail::HasRegressor<M>;

/// Anything whose `estimate()` accepts the problem P. assess() and linearise() help to write one.
template <typename E, typename P>
concept Estimator = requires(const E& estimator, const P& problem) {
  { estimator.estimate(problem) } -> std::derived_from<Estimate>;
};

}  // namespace greyfit
