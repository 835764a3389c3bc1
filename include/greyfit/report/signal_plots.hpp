/// @file
/// Plots of records along an axis. Each returns a Plot, which can take more series, and throws
/// InvalidArgument if the lengths differ. Labels are as in Labels, with one output.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "greyfit/io/labels.hpp"
#include "greyfit/report/plot.hpp"
#include "greyfit/signal/zero_crossings.hpp"

namespace greyfit {

namespace detail {

GREYFIT_LAZY [[nodiscard]] bool runs_one_way(const Eigen::VectorXd& axis);

/// Points while they can be told apart, and a line for a long record.
GREYFIT_LAZY void add_samples(Plot& plot, const Eigen::VectorXd& axis,
                              const Eigen::VectorXd& values, const PlotStyle& style);

/// Grey, and wide enough to show on both sides of a model's line.
GREYFIT_LAZY void add_measured(Plot& plot, const Eigen::VectorXd& axis,
                               const Eigen::VectorXd& values);

}  // namespace detail

/// A model's output over the measurement: a simulation, a fitted curve or a predicted force.
GREYFIT_LAZY [[nodiscard]] Plot prediction_plot(const Eigen::VectorXd& axis,
                                                const Eigen::VectorXd& measured,
                                                const Eigen::VectorXd& predicted,
                                                const Labels& labels = {});

/// Residuals about a line at zero.
GREYFIT_LAZY [[nodiscard]] Plot residual_plot(const Eigen::VectorXd& axis,
                                              const Eigen::VectorXd& residuals,
                                              const Labels& labels = {});

/// The autocorrelation of n residuals about their mean, up to a lag of 100 or n / 4, over the band
/// of 1.96 / sqrt(n) that holds 95% of the lags of white noise. Missing ones count as the mean.
GREYFIT_LAZY [[nodiscard]] Plot autocorrelation_plot(const Eigen::VectorXd& residuals);

/// Velocity against displacement. The labels carry their units.
[[nodiscard]] Plot phase_portrait(const Eigen::VectorXd& displacement,
                                  const Eigen::VectorXd& velocity,
                                  const std::string& displacement_label = "displacement",
                                  const std::string& velocity_label = "velocity");

/// A record with its crossings of `level`, as zero_crossings() finds them.
GREYFIT_LAZY [[nodiscard]] Plot zero_crossing_plot(const Eigen::VectorXd& time,
                                                   const Eigen::VectorXd& values,
                                                   const std::vector<Crossing>& crossings,
                                                   const Labels& labels = {}, double level = 0);

/// A friction law, `force(velocity)`, over measured forces and across their range of velocities.
GREYFIT_LAZY [[nodiscard]] Plot friction_plot(const Eigen::VectorXd& velocity,
                                              const Eigen::VectorXd& measured,
                                              const std::function<double(double)>& force,
                                              const Labels& labels = {"velocity [m/s]",
                                                                      {"friction [N]"}});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/signal_plots-inl.hpp"
#endif
