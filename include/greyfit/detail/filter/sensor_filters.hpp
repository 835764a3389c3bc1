/// @file
/// A model with faulty sensors, for a Kalman filter. A lag or an AC coupling is one more state,
/// z' = rate (signal - z), and the sensor reads z or the signal less z.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/core/repair.hpp"
#include "greyfit/detail/filter/dynamics.hpp"

namespace greyfit::detail {

/// A lag, an AC coupling, an offset or a drift, with the parameter that gives its size.
struct SensorFault {
  Repair repair;
  Parameter parameter;
  std::vector<std::pair<Index, double>> zeros{};  ///< As challenge::Sensor::zeros, for a coupling.

  [[nodiscard]] bool has_state() const {
    return repair.kind == Repair::Kind::sensor_lag || repair.kind == Repair::Kind::ac_coupling;
  }
};

/// Its values are the model's parameters, the faults', the model's states and the faults'.
template <FilterNumber Real>
class SensorDynamics final : public Dynamics<Real> {
 public:
  SensorDynamics(const ErasedOdeModel& model, std::vector<SensorFault> faults,
                 const DynamicsSetting& setting)
      : faults_(std::move(faults)),
        states_(model.states),
        sizes_(lane_vector<Real>(std::ssize(faults_))),
        zeros_(sizes_),
        rates_(lane_matrix<Real>(states_ + 1, states_)),
        outputs_(lane_matrix<Real>(states_ + 1, model.outputs)),
        readings_(lane_matrix<Real>(std::ssize(setting.variables) + 1, model.outputs)),
        all_rates_(lane_matrix<Real>(readings_.rows(), readings_.rows() - 1)) {
    const Index first = model.first_state();
    DynamicsSetting own{.record = setting.record};
    for (Index lane = 0; lane < std::ssize(setting.values); ++lane) {
      const Eigen::VectorXd& values = setting.values[lane];
      own.values.emplace_back(first + states_) << values.head(first),
          values.segment(first + sizes_.size(), states_);
      for (Index k = 0; k < sizes_.size(); ++k) {
        const double size = values[first + k];
        in_lane(sizes_[k], lane) =
            faults_[k].repair.kind == Repair::Kind::sensor_lag ? 1 / size : size;
        for (const auto& [position, gain] : faults_[k].zeros) {
          in_lane(zeros_[k], lane) += gain * values[position];
        }
      }
    }
    for (Index state = 0; state < states_; ++state) {
      own.variables.push_back(first + state);
    }
    model_ = std::get<DynamicsMaker<Real>>(model.dynamics)(own);
  }

  [[nodiscard]] bool exact() const override { return model_->exact(); }

  void rates(const FilterPoint<Real>& point, Matrix<Real>& results) override {
    model_->rates(point, rates_);
    widen(rates_, results);
    read(point, readings_, results);
  }

  void outputs(const FilterPoint<Real>& point, Matrix<Real>& results) override {
    read(point, results, all_rates_);
  }

 private:
  /// Gives the model's results a slope of 0 by each sensor's state.
  void widen(const Matrix<Real>& own, Matrix<Real>& all) const {
    for (Index k = 0; k < own.cols(); ++k) {
      std::copy_n(&own(0, k), states_, &all(0, k));
      std::fill_n(&all(states_, k), all.rows() - states_, all_lanes<Real>(0));
      all(all.rows() - 1, k) = own(states_, k);
    }
  }

  /// Takes the model's outputs through the faults, and sets the rates of their states.
  void read(const FilterPoint<Real>& point, Matrix<Real>& signals, Matrix<Real>& rates) {
    const Index last = signals.rows() - 1;
    model_->outputs(point, outputs_);
    widen(outputs_, signals);
    for (Index k = 0, state = states_; k < sizes_.size(); ++k) {
      const auto [kind, output] = faults_[k].repair;
      Real* const signal = &signals(0, output);
      if (!faults_[k].has_state()) {
        signal[last] +=
            sizes_[k] * (kind == Repair::Kind::drift ? point.stretch.elapsed(point.offset) : 1);
        continue;
      }
      for (Index i = 0; i <= last; ++i) {
        const Real passed = i == last ? point.mean[state] : all_lanes<Real>(i == state ? 1 : 0);
        signal[i] -= passed;
        rates(i, state) = sizes_[k] * signal[i];
        signal[i] = kind == Repair::Kind::sensor_lag ? passed : signal[i];
      }
      rates(last, state++) -= sizes_[k] * zeros_[k];
    }
  }

  std::unique_ptr<Dynamics<Real>> model_;
  std::vector<SensorFault> faults_;
  Index states_;        ///< The model's own.
  Vector<Real> sizes_;  ///< Of the faults; for a lag, its rate.
  Vector<Real> zeros_;
  Matrix<Real> rates_;
  Matrix<Real> outputs_;
  Matrix<Real> readings_;
  Matrix<Real> all_rates_;
};

/// The faults that have a state act first.
[[nodiscard]] inline ErasedOdeModel with_sensor_faults(const ErasedOdeModel& model,
                                                       std::vector<SensorFault> faults) {
  std::ranges::partition(faults, &SensorFault::has_state);
  ErasedOdeModel faulty = model;
  for (const SensorFault& fault : faults) {
    faulty.parameters.insert(faulty.parameters.end() - faulty.states, fault.parameter);
    if (fault.has_state()) {
      faulty.parameters.push_back(
          {.name = fault.parameter.name + "_state", .per_experiment = true});
      ++faulty.states;
    }
  }
  if (!faults.empty()) {
    faulty.dynamics = {[=](const DynamicsSetting& setting) {
                         return std::make_unique<SensorDynamics<double>>(model, faults, setting);
                       },
                       [=](const DynamicsSetting& setting) {
                         return std::make_unique<SensorDynamics<FilterLanes>>(model, faults,
                                                                              setting);
                       }};
  }
  return faulty;
}

}  // namespace greyfit::detail
