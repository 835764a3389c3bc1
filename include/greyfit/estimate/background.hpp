/// @file
/// What a sensor reads besides the system: drift, hum, and modes that the model leaves out.
///
///     WithBackground model{OdeModel{Duffing{}}, {.drift_degree = 1, .tones = {{50.0}}}};
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/estimate/inner_model.hpp"

namespace greyfit {

/// exp(-decay_rate s) (cosine cos(w s) + sine sin(w s)), where s counts from a run's first sample.
/// Tone k, from 1, has the parameters `tone_k_frequency_hz` and `tone_k_decay_rate`, and for each
/// run `tone_k_cosine` and `tone_k_sine`. A frequency or a rate that starts at 0 is held there.
struct BackgroundTone {
  double frequency_hz = 0;  ///< Where it starts; 0 for a level that settles.
  double decay_rate = 0;    ///< Where it starts, in 1/s; 0 for hum.

  /// It is a mode that the first input drives. Each run then also has `tone_k_direct`,
  /// `tone_k_real` and `tone_k_imaginary`: the gains of the input, and of the mode's response to
  /// it.
  bool driven = false;

  /// How many parameters it has.
  [[nodiscard]] Index size() const { return driven ? 7 : 4; }
};

/// A drift and tones, which add up.
struct Background {
  /// Each run has `drift_0` to `drift_n`, the coefficients of Legendre's polynomials over its
  /// length. Fix `drift_0[1]` if the model has an offset of its own. -1 for none.
  Index drift_degree = -1;
  std::vector<BackgroundTone> tones{};  ///< Hum and other modes.
  std::string unit{};                   ///< That of the output.

  /// The drift's parameters, then each tone's.
  [[nodiscard]] std::vector<Parameter> parameters() const;

  /// The background at a time of a run that lasts for `extent`, but for what is forced(). It sets
  /// `slopes` to its derivatives; that and `values` have an entry for each of parameters().
  GREYFIT_LAZY double at(std::span<const double> values, const Interval& extent, double time,
                         std::span<double> slopes) const;

  /// What the input adds through the driven tones. Each sample has a row of the derivatives, and
  /// then the value. Empty if no tone is driven. @throws InvalidArgument if the run has no input.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd forced(std::span<const double> values,
                                                    const Experiment& run) const;
};

/// A model with one real output, plus a background. Its parameters are the model's, then those.
template <Model M>
  requires std::same_as<DataOf<M>, Experiment>
class WithBackground {
 public:
  /// Keeps both.
  WithBackground(M inner, Background background)
      : inner_(std::move(inner)),
        background_(std::move(background)),
        inner_count_(inner_.parameters().size()) {}

  /// The model.
  [[nodiscard]] const M& inner() const { return inner_; }

  /// The background.
  [[nodiscard]] const Background& background() const { return background_; }

  /// See Model.
  [[nodiscard]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all = detail::to_vector(inner_.parameters());
    std::ranges::move(background_.parameters(), std::back_inserter(all));
    return all;
  }

  /// See Model.
  [[nodiscard]] static Index outputs() { return 1; }

  /// See Model.
  [[nodiscard]] WithBackground prepare(const Experiment& run) const {
    return {prepare_inner(inner_, run), background_};
  }

  /// See Model.
  void predict(std::span<const double> values, const Experiment& run,
               Eigen::MatrixXd& predicted) const {
    predicted = inner_prediction(inner_, values.first(inner_count_), run);
    std::vector<double> slopes(values.size() - inner_count_);
    for (Index sample = 0; sample < run.samples() && !slopes.empty(); ++sample) {
      predicted(sample, 0) += background_at(values, run, sample, slopes);
    }
    if (const Eigen::MatrixXd forced = background_.forced(values.subspan(inner_count_), run);
        forced.size() > 0) {
      predicted += forced.rightCols(1);
    }
  }

  /// See Model.
  void jacobian(std::span<const double> values, const Experiment& run, JacobianRows& rows) const {
    const std::span<const Index> wanted = rows.wanted();
    const Index inner_wanted =
        std::ranges::lower_bound(wanted, static_cast<Index>(inner_count_)) - wanted.begin();
    const std::vector<Interval> bounds(inner_wanted);
    if (values.size() == inner_count_) {
      detail::differentiate(inner_, values, bounds, run, rows);
      return;
    }
    std::vector<double> slopes(values.size() - inner_count_);
    std::vector<double> derivatives(wanted.size());
    const Eigen::MatrixXd forced = background_.forced(values.subspan(inner_count_), run);
    JacobianRows inner_rows(wanted.first(inner_wanted), [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        double added = background_at(values, run, block.samples[row], slopes);
        for (Index k = 0; k < forced.cols(); ++k) {
          (k < std::ssize(slopes) ? slopes[k] : added) += forced(block.samples[row], k);
        }
        for (Index k = 0; k < std::ssize(wanted); ++k) {
          derivatives[k] = k < inner_wanted ? block.rows(row, k) : slopes[wanted[k] - inner_count_];
        }
        rows.add(block.samples[row], 0, block.rows(row, inner_wanted) + added, derivatives);
      }
    });
    detail::differentiate(inner_, values.first(inner_count_), bounds, run, inner_rows);
    inner_rows.finish();
  }

 private:
  double background_at(std::span<const double> values, const Experiment& run, Index sample,
                       std::span<double> slopes) const {
    return background_.at(values.subspan(inner_count_), {run.axis[0], run.axis[run.samples() - 1]},
                          run.axis[sample], slopes);
  }

  M inner_;
  Background background_;
  std::size_t inner_count_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/problem/background-inl.hpp"
#endif
