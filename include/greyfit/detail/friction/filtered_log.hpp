/// @file
/// One log as the rows of a fit: its forces, the model's columns, and which rows count.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_equations.hpp"
#include "greyfit/detail/friction/stops.hpp"
#include "greyfit/friction/drive_model.hpp"

namespace greyfit::detail::driving {

/// Of a drive's rms speed. Above it, a drive is clear of the hysteresis of its last reversal.
inline constexpr double sliding_share = 0.4;

/// The raw log must outlive it, and copies share their friction columns. Matrices have a column for
/// each drive.
class FilteredLog {
 public:
  struct Forces {
    Eigen::MatrixXd values;
    Eigen::MatrixXd weights;  ///< The user's, and 0 near a long gap.
  };

  /// The rows lie evenly about the instant `mirror`, in s; by default they cover the whole log.
  GREYFIT_LAZY FilteredLog(const DriveModel& model, const Experiment& raw, double mirror = missing)
      : raw_(&raw),
        log_(processed(model, raw)),
        centre_(std::isnan(mirror) ? RowFilter::middle_of(motion())
                                   : (mirror - motion().start) / motion().interval),
        filter_(motion(), centre_) {
    require(raw.outputs.cols() == drives(), log_->label(), " has ", raw.outputs.cols(),
            " forces as its outputs, but the mechanism has ", drives(), " drives");
    require(rms_of(motion().velocity) > 0, log_->label(), " shows no motion above its noise");
    require(filter_.rows() > 0, log_->label(), " is too short for a force cutoff of ",
            motion().filters.force_cutoff_hz, " Hz; log for longer, or raise the cutoff");
    kept_.setOnes(filter_.rows(), drives());
  }

  [[nodiscard]] const std::string& label() const { return log_->label(); }
  [[nodiscard]] const DriveMotion& motion() const { return log_->motion(); }
  [[nodiscard]] const RowFilter& filter() const { return filter_; }
  [[nodiscard]] Index drives() const { return motion().position.cols(); }

  /// 1 where a row is to be fitted, else 0.
  [[nodiscard]] const Eigen::MatrixXd& kept() const { return kept_; }

  /// Point-to-point moves accelerate only next to their stops, so that is what must be kept.
  /// A margin of 0 keeps the stops too.
  GREYFIT_LAZY void leave_out_stops(double margin) {
    constexpr double acceleration_kept = 0.75;
    if (margin != 0) {
      const Eigen::VectorXd clear = filter_.least_nearby(clear_of_stops(
          motion(), margin, motion().acceleration.rowwise().squaredNorm(), acceleration_kept));
      kept_.array().colwise() *= clear.array();
    }
  }

  GREYFIT_LAZY void leave_out_below(Index drive, double speed) {
    const Eigen::VectorXd fast =
        (motion().velocity.col(drive).array().abs() >= speed).cast<double>();
    kept_.col(drive).array() *= filter_.least_nearby(fast).array();
  }

  GREYFIT_LAZY void keep_sliding_only() {
    for (Index drive = 0; drive < drives(); ++drive) {
      leave_out_below(drive, sliding_share * rms_of(motion().velocity.col(drive)));
    }
  }

  /// How many forces are missing.
  GREYFIT_LAZY [[nodiscard]] Index gaps() const {
    const auto absent = raw_->outputs.array().isNaN();
    return raw_->weights.size() > 0 ? (absent && raw_->weights.array() > 0).count()
                                    : absent.count();
  }

  /// One drive's force at each sample, with gaps bridged, and its weights.
  GREYFIT_LAZY [[nodiscard]] std::pair<Eigen::VectorXd, Eigen::VectorXd> bridged_force(
      Index drive) const {
    constexpr double longest_bridge = 0.25;  // In periods of the cutoff; a line is then as good.
    Eigen::VectorXd weights = Eigen::VectorXd::Ones(raw_->samples());
    if (raw_->weights.size() > 0) {
      weights = raw_->weights.col(drive);
    }
    Eigen::VectorXd force = (weights.array() > 0).select(raw_->outputs.col(drive), missing);
    bridge_gaps(force, weights, std::lround(longest_bridge * filter_.period()));
    return {std::move(force), std::move(weights)};
  }

  /// The sd of the white noise in each row of the forces.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd force_noise() const {
    Eigen::RowVectorXd sds(drives());
    for (Index drive = 0; drive < drives(); ++drive) {
      sds[drive] = noise_by_differences(bridged_force(drive).first, 2);
    }
    return Eigen::VectorXd::Constant(filter_.rows(), filter_.noise_gain()) * sds;
  }

  /// The rows of the forces, which were logged `delay` seconds late.
  GREYFIT_LAZY [[nodiscard]] Forces forces(double delay) const {
    const double shift = delay / motion().interval;
    Forces rows{kept_, kept_};
    for (Index drive = 0; drive < drives(); ++drive) {
      const auto [force, weights] = bridged_force(drive);
      rows.values.col(drive) = rows_of(force, shift);
      rows.weights.col(drive) = filter_.least_nearby(weights, shift);
    }
    return rows;
  }

  /// The rows of columns that have a value for each sample.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd rows_of(
      const Eigen::Ref<const Eigen::MatrixXd>& columns, double shift = 0) const {
    const auto source = [&](Index sample, std::span<double> values) {
      Eigen::RowVectorXd::Map(values.data(), columns.cols()) = columns.row(sample);
    };
    return filter_.apply(columns.cols(), source, shift);
  }

  /// See DriveLog::rigid_rows().
  GREYFIT_LAZY [[nodiscard]] const Eigen::MatrixXd& rigid() const {
    return log_->rigid_rows(centre_);
  }

  /// The friction columns of each drive, at least with their slopes if those are asked for.
  /// Filtering is most of a fit's work, and most calls change the amplitudes alone.
  GREYFIT_LAZY [[nodiscard]] std::shared_ptr<const std::vector<Eigen::MatrixXd>> friction(
      const DriveEquations& equations, std::span<const double> values, bool slopes) const {
    const std::span<const double> shapes = equations.shapes_in(values);
    const Index width = equations.friction_columns(slopes);
    const std::scoped_lock lock(latest_->mutex);
    if (!latest_->columns || latest_->columns->front().cols() < width ||
        !std::ranges::equal(shapes, latest_->shapes)) {
      latest_->columns.reset();
      std::vector<Eigen::MatrixXd> columns(drives());
      for (Index drive = 0; drive < drives(); ++drive) {
        columns[drive] = filter_.apply(width, equations.friction(*log_, drive, values, slopes));
      }
      latest_->shapes.assign(shapes.begin(), shapes.end());
      latest_->columns = std::make_shared<const std::vector<Eigen::MatrixXd>>(std::move(columns));
    }
    return latest_->columns;
  }

 private:
  struct LatestFriction {
    std::mutex mutex;
    std::vector<double> shapes;
    std::shared_ptr<const std::vector<Eigen::MatrixXd>> columns;
  };

  const Experiment* raw_;
  std::shared_ptr<const DriveLog> log_;
  double centre_;
  RowFilter filter_;
  Eigen::MatrixXd kept_;

  std::shared_ptr<LatestFriction> latest_ = std::make_shared<LatestFriction>();
};

/// The logs, each with rows that cover all of it.
[[nodiscard]] inline std::vector<FilteredLog> filtered_logs(const DriveModel& model,
                                                            const std::vector<Experiment>& logs) {
  std::vector<FilteredLog> filtered;
  filtered.reserve(logs.size());
  for (const Experiment& log : logs) {
    filtered.emplace_back(model, log);
  }
  return filtered;
}

/// The longest range of a drive's position in any of the logs.
GREYFIT_LAZY [[nodiscard]] inline double travel_of(std::span<const FilteredLog> logs, Index drive) {
  double travel = 0;
  for (const FilteredLog& log : logs) {
    const auto position = log.motion().position.col(drive);
    travel = std::max(travel, position.maxCoeff() - position.minCoeff());
  }
  return travel;
}

/// Adds rows to the end of a matrix, which may be empty.
GREYFIT_LAZY inline void append_rows(Eigen::MatrixXd& all, const Eigen::MatrixXd& more) {
  all.conservativeResize(all.rows() + more.rows(), more.cols());
  all.bottomRows(more.rows()) = more;
}

GREYFIT_LAZY inline void append_columns(Eigen::MatrixXd& all, const Eigen::MatrixXd& more) {
  all.conservativeResize(more.rows(), all.cols() + more.cols());
  all.rightCols(more.cols()) = more;
}

}  // namespace greyfit::detail::driving
