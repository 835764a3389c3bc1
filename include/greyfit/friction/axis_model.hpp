/// @file
/// One drive that moves one mass: force = mass * acceleration + offset + friction.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "greyfit/friction/drive_model.hpp"

namespace greyfit {

namespace detail {

class SingleAxis final : public Mechanism {
 public:
  explicit SingleAxis(bool has_offset) : has_offset_(has_offset) {}

  [[nodiscard]] Index axes() const override { return 1; }

  [[nodiscard]] std::vector<Parameter> parameters() const override {
    return {{.name = "mass", .unit = "kg"}, {.name = "offset", .unit = "N", .fixed = !has_offset_}};
  }

  [[nodiscard]] RigidRegressor follow(const DriveMotion& motion,
                                      const std::string& /*label*/) const override {
    return [&motion](Index sample, Eigen::MatrixXd& rows) {
      rows(0, 0) = motion.acceleration(sample, 0);
      rows(0, 1) = 1;
    };
  }

  [[nodiscard]] std::vector<std::string> faults(const Estimate& estimate) const override {
    if (const double mass = estimate["mass"].value; mass < 0) {
      return {concat("the mass, ", rounded(mass, 4), " kg, is negative")};
    }
    return {};
  }

 private:
  bool has_offset_;
};

}  // namespace detail

/// The model of a slide, with the parameters `mass` and `offset` (a weight, or a bias of
/// the force) and those of its friction. For a motor, read kg m^2, rad and N m. Asymmetric
/// friction contains the offset, which is then fixed at 0.
/// @throws InvalidArgument if an option is out of range.
[[nodiscard]] inline DriveModel axis_model(const DriveOptions& options = {}) {
  return {std::make_shared<detail::SingleAxis>(options.friction != FrictionLaw::asymmetric),
          options};
}

}  // namespace greyfit
