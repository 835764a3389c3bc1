/// @file
/// Problems from a bare function, for when a model class would be ceremony.
///
/// A generic lambda gets exact derivatives. One that takes
/// `std::span<const double>` gets finite differences.
#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/seeding.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit {

/// A curve y = function(x, parameters) along an experiment's axis. If the
/// function returns a Complex, the model predicts a ComplexExperiment.
///
///     CurveModel decay{{{.name = "height", .value = 1}, {.name = "rate", .value = 1}},
///                      [](double t, const auto& p) { return p[0] * exp(-p[1] * t); }};
template <std::invocable<double, std::span<const double>> Function>
class CurveModel {
 public:
  /// Experiment or ComplexExperiment.
  using Data = BasicExperiment<std::invoke_result_t<Function, double, std::span<const double>>>;

  /// Keeps both.
  CurveModel(std::vector<Parameter> parameters, Function function)
      : parameters_(std::move(parameters)), function_(std::move(function)) {}

  /// See Model.
  [[nodiscard]] std::vector<Parameter> parameters() const { return parameters_; }

  /// A curve has one output.
  [[nodiscard]] static Index outputs() { return 1; }

  /// See Model.
  template <Number Scalar, std::copyable Value>
    requires std::invocable<Function, double, std::span<const Scalar>>
  void predict(std::span<const Scalar> parameters, const Data& experiment,
               Matrix<Value>& predicted) const {
    for (Index sample = 0; sample < experiment.samples(); ++sample) {
      predicted(sample, 0) = function_(experiment.axis[sample], parameters);
    }
  }

  /// Streams the derivatives sample by sample, so that they are never all in memory.
  void jacobian(std::span<const double> parameters, const Data& experiment,
                JacobianRows& rows) const
    requires std::same_as<Data, Experiment> &&
             std::invocable<Function, double, std::span<const Dual<4>>>
  {
    if (rows.wanted().size() <= 4) {
      stream<4>(parameters, experiment, rows);
    } else {
      stream<8>(parameters, experiment, rows);
    }
  }

 private:
  template <int Width>
  void stream(std::span<const double> parameters, const Data& experiment,
              JacobianRows& rows) const {
    std::vector<std::vector<Dual<Width>>> chunks;
    for (Index first = 0; first == 0 || first < std::ssize(rows.wanted()); first += Width) {
      chunks.push_back(detail::seed<Width>(parameters, rows.wanted(), first));
    }
    std::vector<double> derivatives(chunks.size() * Width);
    for (Index sample = 0; sample < experiment.samples(); ++sample) {
      Dual<Width> value;
      auto next = derivatives.begin();
      for (const std::span<const Dual<Width>> seeded : chunks) {
        value = function_(experiment.axis[sample], seeded);
        next = std::ranges::copy(value.derivatives(), next).out;
      }
      rows.add(sample, 0, value.value(), derivatives);
    }
  }

  std::vector<Parameter> parameters_;
  Function function_;
};

namespace detail {

template <typename Function, typename Scalar>
concept ResidualFunction = std::invocable<Function, std::span<const Scalar>, std::span<Scalar>>;

/// Presents residuals as predictions of measurements that are all zero.
template <ResidualFunction<double> Function>
struct ResidualModel {
  std::vector<Parameter> list;
  Function function;

  [[nodiscard]] std::vector<Parameter> parameters() const { return list; }

  template <Number Scalar>
    requires ResidualFunction<Function, Scalar>
  void predict(std::span<const Scalar> values, const Experiment& /*zeros*/,
               Matrix<Scalar>& predicted) const {
    function(values, std::span<Scalar>(predicted.data(), predicted.size()));
  }
};

}  // namespace detail

/// The problem of making `count` residuals small. `function(parameters, residuals)`
/// fills the second span from the first:
///
///     residual_problem({{.name = "x", .value = 1}}, 1,
///                      [](const auto& p, auto r) { r[0] = p[0] * p[0] - 2.0; });
///
/// The residuals are taken to have no order, so they are not tested for correlation.
/// @throws InvalidArgument if `count` is not positive or the parameters are malformed.
template <detail::ResidualFunction<double> Function>
[[nodiscard]] Objective residual_problem(std::vector<Parameter> parameters, Index count,
                                         Function function) {
  detail::require(count > 0, "a residual function needs at least one residual, not ", count);
  return Problem{detail::ResidualModel<Function>{std::move(parameters), std::move(function)},
                 Experiment{.axis = Eigen::VectorXd::Zero(count),
                            .outputs = Eigen::MatrixXd::Zero(count, 1),
                            .name = "the residual function"}};
}

}  // namespace greyfit
