/// @file
/// A beam whose matrices are affine in its parameters over the box of their bounds. The terms are
/// found by moving one parameter at a time, so the user need not name them.
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "greyfit/beam/assembly.hpp"
#include "greyfit/core/parameter.hpp"

namespace greyfit {

/// Describes the beam for one value of each parameter. It may be called from several threads.
using BeamFunction = std::function<Beam(std::span<const double>)>;

namespace detail {

class AffineBeam {
 public:
  /// @throws InvalidArgument if a free parameter is unbounded or does not enter affinely.
  AffineBeam(const std::vector<Parameter>& parameters, const BeamFunction& describe)
      : describe_(describe),
        centre_(std::ssize(parameters)),
        steps_(Eigen::VectorXd::Zero(centre_.size())) {
    for (const Parameter& parameter : parameters) {
      const auto [lower, upper] = parameter.fixed ? Interval{parameter.value, parameter.value}
                                                  : Interval{parameter.lower, parameter.upper};
      require(std::isfinite(upper - lower), "a reduced beam is built for the box of its ",
              "parameters' bounds; give '", parameter.name, "' both bounds, or fix it");
      centre_[std::ssize(box_)] = (lower + upper) / 2;
      steps_[std::ssize(box_)] = (upper - lower) / 4;
      box_.push_back({lower, upper});
    }
    probes_.push_back(at(centre_));
    for (Index k = 0; k < centre_.size(); ++k) {
      probes_.push_back(at(centre_ + steps_[k] * Eigen::VectorXd::Unit(centre_.size(), k)));
    }
    check_affine(parameters);
  }

  [[nodiscard]] const std::vector<Interval>& box() const { return box_; }
  [[nodiscard]] const Eigen::VectorXd& centre() const { return centre_; }

  /// The beam at the centre, and then with each parameter in turn moved by its step.
  [[nodiscard]] const std::vector<AssembledBeam>& probes() const { return probes_; }

  [[nodiscard]] AssembledBeam at(const Eigen::VectorXd& values) const {
    return AssembledBeam(describe_(as_span(values)));
  }

  /// The derivatives by the parameters of quantities that have a column for each probe.
  [[nodiscard]] Eigen::MatrixXd slopes(const Eigen::MatrixXd& probed) const {
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(probed.rows(), steps_.size());
    for (Index k = 0; k < steps_.size(); ++k) {
      if (steps_[k] > 0) {
        result.col(k) = (probed.col(k + 1) - probed.col(0)) / steps_[k];
      }
    }
    return result;
  }

 private:
  /// Every number that the equations of motion hold.
  static Eigen::VectorXd contents(const AssembledBeam& system) {
    std::vector<double> all = system.damping.numbers;
    const auto append = [&](const auto& matrix) {
      all.insert(all.end(), matrix.data(), matrix.data() + matrix.size());
    };
    append(system.matrices.springs);
    append(system.matrices.supports);
    append(system.matrices.per_load);
    append(system.matrices.mass);
    append(system.inputs);
    append(system.outputs);
    return as_vector(all);
  }

  void check_affine(const std::vector<Parameter>& parameters) const {
    const AssembledBeam& nominal = probes_.front();
    const Eigen::VectorXd base = contents(nominal);
    const auto comparable = [&](const AssembledBeam& other, const std::string& name) {
      Eigen::VectorXd numbers = contents(other);
      require(other.mesh.nodes() == nominal.mesh.nodes() && numbers.size() == base.size() &&
                  other.matrices.fixed == nominal.matrices.fixed,
              "cannot reduce the beam, because '", name,
              "' changes its mesh; fix that parameter, or use the full model");
      return numbers;
    };
    // Parameters join in one at a time, so the first that fails is the one to name.
    Eigen::VectorXd values = centre_;
    Eigen::VectorXd expected = base;
    Eigen::ArrayXd scale = base.array().abs();
    for (Index k = 0; k < centre_.size(); ++k) {
      const std::string& name = parameters[k].name;
      const Eigen::VectorXd change = comparable(probes_[k + 1], name) - base;
      const double steps = -1.9 / std::sqrt(1.0 + 0.1 * static_cast<double>(k));
      values[k] += steps * steps_[k];
      expected += steps * change;
      scale += change.array().abs();
      const Eigen::ArrayXd misfit = (comparable(at(values), name) - expected).array().abs();
      require((misfit <= 1e-9 * scale + noise(nominal)).all(),
              "cannot reduce the beam, because its matrices are not affine in '", name,
              "'; make the product or power that enters them the parameter, or use the full model");
    }
  }

  /// Entries that cancel between neighbouring elements are all rounding error, of this size.
  static Eigen::ArrayXd noise(const AssembledBeam& system) {
    AssembledBeam bounds = system;
    bounds.damping.numbers.assign(bounds.damping.numbers.size(), 0);
    bounds.matrices.springs.setZero();
    bounds.matrices.supports.setZero();
    const auto level = [](auto& matrix) {
      matrix.setConstant(matrix.size() > 0 ? matrix.cwiseAbs().maxCoeff() : 0.0);
    };
    level(bounds.matrices.per_load);
    level(bounds.matrices.mass);
    level(bounds.inputs);
    level(bounds.outputs);
    return 1e-13 * contents(bounds).array();
  }

  const BeamFunction& describe_;
  std::vector<Interval> box_;
  Eigen::VectorXd centre_;
  Eigen::VectorXd steps_;
  std::vector<AssembledBeam> probes_;
};

}  // namespace detail
}  // namespace greyfit
