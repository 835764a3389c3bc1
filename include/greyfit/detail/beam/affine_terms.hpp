/// @file
/// A beam whose matrices are affine in its parameters over the box of their bounds. The terms are
/// found by moving one parameter at a time, so the user need not name them.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "greyfit/beam/affine_beam.hpp"
#include "greyfit/core/parameter.hpp"
#include "greyfit/detail/beam/assembly.hpp"

namespace greyfit::detail {

/// Of an entry's size; far above its rounding error, and far below any reduction's tolerance.
inline constexpr double affine_tolerance = 1e-9;
/// Of a matrix's norm: the least size that an entry is taken to have.
inline constexpr double cancelled_share = 1e-4;

class AffineBeam {
 public:
  /// @throws InvalidArgument if a free parameter is unbounded or does not enter affinely.
  GREYFIT_LAZY AffineBeam(const std::vector<Parameter>& parameters, const BeamFunction& describe)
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
      Eigen::VectorXd moved = centre_;
      moved[k] += steps_[k];
      probes_.push_back(at(moved));
    }
    check_affine(parameters);
  }

  [[nodiscard]] const std::vector<Interval>& box() const { return box_; }
  [[nodiscard]] const Eigen::VectorXd& centre() const { return centre_; }

  /// The beam at the centre, and then with each parameter in turn moved by its step.
  [[nodiscard]] const std::vector<AssembledBeam>& probes() const { return probes_; }

  GREYFIT_LAZY [[nodiscard]] AssembledBeam at(const Eigen::VectorXd& values) const {
    return AssembledBeam(describe_(as_span(values)));
  }

  /// The derivatives by the parameters of numbers that have a list for each probe.
  [[nodiscard]] Eigen::MatrixXd slopes(const std::vector<std::vector<double>>& probed) const {
    Eigen::MatrixXd result(std::ssize(probed[0]), steps_.size());
    for (Index k = 0; k < result.cols(); ++k) {
      for (Index i = 0; i < result.rows(); ++i) {
        result(i, k) = steps_[k] > 0 ? (probed[k + 1][i] - probed[0][i]) / steps_[k] : 0;
      }
    }
    return result;
  }

 private:
  /// Every number that the equations of motion hold.
  struct Contents {
    std::vector<double> numbers;
    std::vector<double> sizes;  ///< What each one's rounding error is relative to.

    GREYFIT_LAZY explicit Contents(const AssembledBeam& system) {
      append(system.damping.numbers, 0);
      append(as_span(system.matrices.springs), 0);
      append(as_span(system.matrices.supports), 0);
      // In these, the entries of neighbouring elements may cancel.
      for (const Eigen::MatrixXd* matrix :
           {&system.matrices.per_load, &system.matrices.mass, &system.inputs, &system.outputs}) {
        append(std::span(matrix->data(), matrix->size()), cancelled_share * matrix->norm());
      }
    }

    void append(std::span<const double> more, double least_size) {
      for (const double number : more) {
        numbers.push_back(number);
        sizes.push_back(std::abs(number) + least_size);
      }
    }
  };

  /// Parameters join in one at a time, so the first that fails is the one to name.
  GREYFIT_LAZY void check_affine(const std::vector<Parameter>& parameters) const {
    const AssembledBeam& nominal = probes_.front();
    const Contents base(nominal);
    const auto comparable = [&](const AssembledBeam& other, const std::string& name) {
      Contents contents(other);
      require(other.mesh.nodes() == nominal.mesh.nodes() &&
                  contents.numbers.size() == base.numbers.size() &&
                  other.matrices.fixed == nominal.matrices.fixed,
              "cannot reduce the beam, because '", name,
              "' changes its mesh; fix that parameter, or use the full model");
      return std::move(contents.numbers);
    };
    Eigen::VectorXd values = centre_;
    Contents expected = base;
    for (Index k = 0; k < centre_.size(); ++k) {
      const std::string& name = parameters[k].name;
      // Nearly to the lower bound, and by unequal shares, so that no two products cancel.
      const double steps = -1.9 / std::sqrt(1.0 + 0.1 * static_cast<double>(k));
      values[k] += steps * steps_[k];
      const std::vector<double> probed = comparable(probes_[k + 1], name);
      const std::vector<double> found = comparable(at(values), name);
      for (std::size_t i = 0; i < found.size(); ++i) {
        expected.numbers[i] += steps * (probed[i] - base.numbers[i]);
        expected.sizes[i] += std::abs(probed[i]);
        require(std::abs(found[i] - expected.numbers[i]) <= affine_tolerance * expected.sizes[i],
                "cannot reduce the beam, because its matrices are not affine in '", name,
                "'; make the product or power that enters them the parameter, or use the full "
                "model");
      }
    }
  }

  const BeamFunction& describe_;
  std::vector<Interval> box_;
  Eigen::VectorXd centre_;
  Eigen::VectorXd steps_;
  std::vector<AssembledBeam> probes_;
};

}  // namespace greyfit::detail
