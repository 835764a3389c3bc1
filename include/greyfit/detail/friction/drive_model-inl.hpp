/// @file
/// The bodies of friction/drive_model.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_equations.hpp"
#include "greyfit/detail/friction/drive_loads.hpp"
#include "greyfit/friction/drive_model.hpp"

namespace greyfit {
namespace detail::driving {

/// The logs that some copy of a model is prepared for, by a hash of their times and positions.
struct KnownLogs {
  using Key = std::array<std::size_t, 3>;

  std::mutex mutex;
  std::vector<std::pair<Key, std::weak_ptr<const DriveLog>>> logs;
};

[[nodiscard]] inline std::size_t hash_of(const double* values, Index count) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(values), sizeof(double) * static_cast<std::size_t>(count)});
}

GREYFIT_INLINE std::shared_ptr<const DriveLog> processed(const DriveModel& model,
                                                         const Experiment& log) {
  require(log.inputs.cols() == model.outputs(), name_of(log), " has ", log.inputs.cols(),
          " positions as its inputs, but the mechanism has ", model.outputs(), " drives");
  const KnownLogs::Key key{hash_of(log.axis.data(), log.axis.size()),
                           hash_of(log.inputs.data(), log.inputs.size()),
                           std::hash<std::string>{}(log.name)};
  KnownLogs& known = *model.known_;
  const std::scoped_lock lock(known.mutex);
  std::erase_if(known.logs, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [other, held] : known.logs) {
    if (auto found = held.lock(); found && other == key) {
      return found;
    }
  }
  auto made = std::make_shared<const DriveLog>(model.mechanism_, log, model.options_.filters,
                                               model.options_.smoothing);
  known.logs.emplace_back(key, made);
  return made;
}

/// A model's forces along a log's own samples, each delayed by a cubic through the four nearest.
class DelayedForces {
 public:
  GREYFIT_LAZY DelayedForces(const DriveModel& model, std::span<const double> values,
                             const Experiment& log, bool slopes)
      : equations_(model.mechanism(), model.options().friction),
        log_(processed(model, log)),
        values_(values.begin(), values.end()),
        rigid_(log_->walk()),
        columns_(equations_.friction_columns(slopes)),
        slopes_(slopes) {
    require(
        std::ssize(values) == equations_.size() || std::ssize(values) == equations_.first_offset(),
        "the model has ", equations_.size(), " parameters, but ", values.size(),
        " values were given");
    values_.resize(equations_.size(), 0.0);
    require(std::isfinite(values_.back()), "the delay cannot be ", values_.back(), " s");
    for (Index drive = 0; drive < equations_.drives; ++drive) {
      friction_.push_back(equations_.friction(*log_, drive, values_, slopes));
    }
    recent_.fill(Eigen::MatrixXd(slopes ? equations_.size() + 1 : 1, equations_.drives));
  }

  /// A column for each drive: the derivatives by every parameter, if wanted, and last the force.
  /// Samples must come in order.
  GREYFIT_LAZY [[nodiscard]] const Eigen::MatrixXd& at(Index sample) {
    const DriveMotion& motion = log_->motion();
    const Index last = motion.position.rows() - 1;
    const double instant =
        std::clamp(static_cast<double>(sample) - values_.back() / motion.interval, -2.0,
                   static_cast<double>(last + 1));
    const double x = instant - std::floor(instant);
    // Catmull and Rom's weights, which are smooth in the delay, and twice their slopes.
    const std::array weights{x * (x * (2 - x) - 1) / 2, (x * x * (3 * x - 5) + 2) / 2,
                             x * (x * (4 - 3 * x) + 1) / 2, x * x * (x - 1) / 2};
    const std::array slopes{x * (4 - 3 * x) - 1, x * (9 * x - 10), x * (8 - 9 * x) + 1,
                            x * (3 * x - 2)};
    result_.setZero(recent_[0].rows(), recent_[0].cols());
    for (Index k = 0; k < 4; ++k) {
      const Eigen::MatrixXd& node =
          undelayed(std::clamp<Index>(std::lround(std::floor(instant)) - 1 + k, 0, last));
      if (weights[k] != 0) {
        result_ += weights[k] * node;
      }
      if (slopes_) {
        result_.row(equations_.delay()) -=
            slopes[k] / (2 * motion.interval) * node.row(equations_.size());
      }
    }
    return result_;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] const Eigen::MatrixXd& undelayed(Index sample) {
    for (; next_ <= sample; ++next_) {
      const Eigen::MatrixXd& regressor = rigid_.at(next_);
      Eigen::MatrixXd& all = recent_[next_ % 4];
      for (Index drive = 0; drive < equations_.drives; ++drive) {
        friction_[drive](next_, std::span(columns_.data(), columns_.size()));
        all(all.rows() - 1, drive) =
            equations_.force(values_, regressor.row(drive), columns_, drive);
        if (slopes_) {
          equations_.differentiate(values_, regressor.row(drive), columns_, drive,
                                   std::span(&all(0, drive), equations_.size()));
        }
      }
    }
    return recent_[sample % 4];
  }

  DriveEquations equations_;
  std::shared_ptr<const DriveLog> log_;
  std::vector<double> values_;
  RigidWalk rigid_;
  std::vector<RowFilter::Source> friction_;
  Eigen::RowVectorXd columns_;
  bool slopes_;
  std::array<Eigen::MatrixXd, 4> recent_;
  Eigen::MatrixXd result_;
  Index next_ = 0;
};

GREYFIT_LAZY inline void check_mechanism(const Mechanism& mechanism) {
  require(!mechanism.drives.empty() && mechanism.regressor,
          "a mechanism needs at least one drive, and a regressor");
  for (const Parameter& parameter : mechanism.parameters) {
    require(!parameter.per_experiment, "'", parameter.name,
            "' cannot be per experiment: all logs share a mechanism's parameters");
  }
  for (const auto* names : {&mechanism.essential, &mechanism.offsets}) {
    for (const std::string& name : *names) {
      static_cast<void>(require_one(mechanism.parameters, name));
    }
  }
  for (const PhysicalCondition& condition : mechanism.conditions) {
    require(static_cast<bool>(condition.matrix), "the condition '", condition.fault,
            "' has no matrix");
    const Eigen::MatrixXd matrix = condition.matrix(values_of(mechanism.parameters));
    require(matrix.size() > 0 && matrix.rows() == matrix.cols(), "the matrix of the condition '",
            condition.fault, "' is not square");
  }
}

}  // namespace detail::driving

GREYFIT_LAZY DriveModel::DriveModel(Mechanism mechanism, const DriveOptions& options)
    : mechanism_(std::make_shared<const Mechanism>(std::move(mechanism))),
      options_(options),
      known_(std::make_shared<detail::driving::KnownLogs>()) {
  detail::require(!(options.smoothing < 0), "the smoothing cannot be ", options.smoothing);
  detail::driving::check_mechanism(*mechanism_);
}

GREYFIT_LAZY std::vector<Parameter> DriveModel::parameters() const {
  namespace driving = detail::driving;
  const FrictionLaw law = options_.friction;
  const std::vector<DriveUnits>& drives = mechanism_->drives;
  const driving::DriveEquations equations(*mechanism_, law);
  const bool has_offsets = law != FrictionLaw::asymmetric;
  std::vector<Parameter> list = mechanism_->parameters;
  for (const std::string& name : mechanism_->offsets) {
    list[detail::require_one(list, name)].fixed |= !has_offsets;
  }
  list.resize(equations.size());
  for (Index drive = 0; drive < outputs(); ++drive) {
    for (Index term = 0; Parameter & one : driving::friction_amplitudes(law, drives[drive])) {
      one.name = outputs() == 1 ? one.name : detail::indexed_name(one.name, drive);
      list[equations.amplitude(term++, drive)] = std::move(one);
    }
    if (equations.offsets > 0) {
      list[equations.first_offset() + drive] = {.name = detail::concat("force_offset_", drive + 1),
                                                .unit = drives[drive].force,
                                                .fixed = true,
                                                .provisional = has_offsets};
    }
  }
  std::ranges::move(driving::friction_shapes(law, drives.front()),
                    list.begin() + equations.first_shape());
  list.back() = {.name = "delay", .unit = "s", .fixed = true, .provisional = true};
  return list;
}

GREYFIT_INLINE DriveModel DriveModel::with_friction(FrictionLaw law) const {
  DriveModel copy = *this;
  copy.options_.friction = law;
  return copy;
}

GREYFIT_LAZY DriveModel DriveModel::prepare(const Experiment& log) const {
  DriveModel copy = *this;
  copy.prepared_ = detail::driving::processed(*this, log);
  const double middle = detail::driving::RowFilter::middle_of(copy.prepared_->motion());
  static_cast<void>(copy.prepared_->rigid_rows(middle));  // This visits every pose.
  return copy;
}

GREYFIT_LAZY void DriveModel::predict(std::span<const double> values, const Experiment& log,
                                      Eigen::MatrixXd& predicted) const {
  detail::driving::DelayedForces forces(*this, values, log, false);
  predicted.resize(log.samples(), outputs());
  for (Index sample = 0; sample < log.samples(); ++sample) {
    predicted.row(sample) = forces.at(sample);
  }
}

GREYFIT_LAZY void DriveModel::jacobian(std::span<const double> values, const Experiment& log,
                                       JacobianRows& rows) const {
  detail::driving::DelayedForces forces(*this, values, log, true);
  std::vector<double> wanted(rows.wanted().size());
  for (Index sample = 0; sample < log.samples(); ++sample) {
    const Eigen::MatrixXd& all = forces.at(sample);
    for (Index drive = 0; drive < outputs(); ++drive) {
      std::ranges::transform(rows.wanted(), wanted.begin(), [&](Index k) { return all(k, drive); });
      rows.add(sample, drive, all(all.rows() - 1, drive), wanted);
    }
  }
}

GREYFIT_LAZY Eigen::VectorXd model_values(const DriveModel& model, const Estimate& estimate,
                                          Index /*fitted*/) {
  const std::vector<Parameter> parameters = model.parameters();
  const detail::driving::DriveEquations equations(model.mechanism(), model.options().friction);
  Eigen::VectorXd values = Eigen::VectorXd::Zero(equations.size());
  for (Index k = 0; k < values.size(); ++k) {
    const std::string& name = parameters[k].name;
    if (k < equations.first_offset() || !detail::find_all(estimate.parameters, name).empty()) {
      values[k] = estimate[name].value;
    }
  }
  return values;
}

GREYFIT_LAZY DriveModel with_loads(const DriveModel& model, const Estimate& estimate) {
  const auto loads = detail::driving::loads_in(model.mechanism(), estimate);
  return loads.empty() ? model
                       : DriveModel(detail::driving::loaded_mechanism(model.mechanism(), loads),
                                    model.options());
}

GREYFIT_LAZY Eigen::MatrixXd predict(const DriveModel& model, const Estimate& estimate,
                                     const Experiment& log) {
  const DriveModel loaded = with_loads(model, estimate);
  return predict(loaded, model_values(loaded, estimate), log);
}

GREYFIT_LAZY Eigen::MatrixXd predict(const DriveModel& model, const Eigen::VectorXd& values,
                                     const Experiment& log) {
  Eigen::MatrixXd predicted;
  model.predict(detail::as_span(values), log, predicted);
  return predicted;
}

}  // namespace greyfit
