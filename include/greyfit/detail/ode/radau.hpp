/// @file
/// The implicit method: Radau IIA collocation with five stages, of order 9 and L-stable. The
/// decoupled Newton iteration and the filtered error estimate are those of Hairer and Wanner.
///
/// The iteration runs on the derivatives along with the values, so they converge to those of the
/// scheme with no second derivatives, however rough the Jacobian. A Rosenbrock method such as
/// Odeint's needs an exact Jacobian, and so its derivatives by the parameters too.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "greyfit/detail/ode/stiffness.hpp"

namespace greyfit::detail::hybrid {

template <int...>
class Radau final : public Stepper {
 public:
  /// With `dense`, the state within a step must be as accurate as that at its end.
  Radau(Flow& flow, ErrorScale& scale, bool dense)
      : flow_(flow),
        scale_(scale),
        states_(flow.shape.states),
        lanes_(flow.shape.lanes),
        size_(states_ * lanes_),
        floor_(std::max(1.0, finest_tolerance / scale.tolerance())),
        leniency_(floor_ * (dense ? 1 : end_leniency)),
        stages_(stage_count * size_),
        decoupled_(stages_),
        residual_(stages_),
        change_(stages_) {}

  Attempt attempt(Step& step, bool tiny) override {
    const double length = step.end - step.start;
    if (std::isnan(last_end_) || last_start_ != step.start) {
      jacobian_ = state_jacobian(flow_, step, scale_, 1);
    }
    factorise(length);
    predict(step);
    last_start_ = step.start;
    last_end_ = missing;
    Index iterations = 0;
    if (!iterate(step, tiny, iterations)) {
      return {.ratio = missing, .factor = 0.4, .work = iterations};
    }
    last_end_ = step.end;
    flow_.rates(step.after, step.end, step.rate_after);
    scale_.weigh(step.after, tiny);
    const double ratio = all_finite(step.rate_after.data(), size_) ? error_ratio(step) : missing;
    const double factor = 0.85 * std::pow(std::max(ratio, epsilon), -1.0 / (stage_count + 1));
    return {ratio, std::isnan(ratio) ? 0.2 : std::clamp(factor, 0.1, most_growth), iterations};
  }

  void interpolate(const Step& step, double elapsed, Bundle& state) const override {
    state = step.before;
    add_collocation(state.data(), (elapsed - step.start) / (step.end - step.start));
  }

  void restart() override { last_end_ = missing; }

 private:
  static constexpr Index stage_count = 5;
  static constexpr Index most_iterations = 10;
  static constexpr double most_growth = 4;  ///< No further can the last step predict the next.
  static constexpr double finest_tolerance = 1e-13;  ///< The transforms round at about this.
  static constexpr double converged = 0.1;           ///< Of the tolerance.

  /// The estimate is of order 5, as is the state within a step. That at its end is far better.
  static constexpr double end_leniency = 30;

  /// 0, and the places of the stages in a step.
  static constexpr std::array<double, stage_count + 1> nodes{
      0, 0.05710419611451768, 0.2768430136381238, 0.5835904323689168, 0.8602401356562195, 1};

  /// The weight of each stage in the polynomial's slope at 0.
  static constexpr std::array<double, stage_count> start_slopes{
      27.78093394406464, -3.641478498049213, 1.2525477211691187, -0.5920031671845428, 0.2};

  /// With A the Runge-Kutta matrix, T^-1 A^-1 T has the diagonal blocks g, [a -b; b a] and
  /// [c -d; d c]. These are g, a, b, c and d, and then T and its inverse by rows.
  static constexpr std::array<double, stage_count> eigenvalues{
      6.2867047517292765, 5.70095329867179, 3.2102656003085497, 3.655694325463572,
      6.543736899360077};
  // clang-format off
  static constexpr std::array<double, stage_count * stage_count> to_stages{
      0.013576867344947943, -0.011478515255229515, -0.01401985889287541, -0.010242047817908826,
          0.04767387729029572,
      0.0016179004017190875, -0.007668830749180163, 0.024708578426518527, 0.05017286451737106,
          -0.09433181918161143,
      0.07915785334744721, 0.01939846399882895, 0.08180035370375117, -0.23053953404341795,
          0.10270304538012591,
      0.4122560826804615, 0.40760117128019907, 0.19968242788680252, 0.37789390224886127,
          0.46674413033249434,
      1, 1, 0, 1, 0};
  static constexpr std::array<double, stage_count * stage_count> from_stages{
      27.697693775684087, 12.783337911304406, 3.20848938671343, -0.9514904122489163,
          0.7415504960259897,
      -33.041880213519, -17.376953479063566, -0.17212906325400554, -0.09916977798254265,
          0.5312281158383066,
      -8.611443979875292, 9.699991409528808, 1.9147286396968743, 2.41869200608494,
          -1.0474634879353375,
      5.344186437834912, 4.593615567759161, -3.0363603234594243, 1.050660190231459,
          -0.2727786118642963,
      3.748059807439805, -3.984965736343885, -1.0444156416080188, 1.1840985681379486,
          -0.44991777015678036};
  // clang-format on

  /// The first stage of each diagonal block, and how many it has.
  struct Block {
    Index first;
    Index width;
  };
  static constexpr std::array<Block, 3> blocks{{{0, 1}, {1, 2}, {3, 2}}};

  /// The entry of T^-1 A^-1 T at a row and column of a block.
  [[nodiscard]] static double entry(const Block& block, Index row, Index column) {
    return row == column ? eigenvalues[block.first]
                         : static_cast<double>(row - column) * eigenvalues[block.first + 1];
  }

  /// Adds the change of the state from the start of the last attempt to a place in or beyond it.
  void add_collocation(double* target, double place) const {
    for (Index stage = 0; stage < stage_count; ++stage) {
      accumulate(target, lagrange_weight(nodes, stage + 1, place), &stages_[stage * size_], size_);
    }
  }

  /// Inverts the transpose of (block / length - Jacobian), for each block.
  void factorise(double length) {
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      const Index size = blocks[k].width * states_;
      std::vector<double>& matrix = inverses_[k];
      matrix.assign(size * size, 0);
      for (Index row = 0; row < size; ++row) {
        const Index stage = row / states_;
        const Index state = row % states_;
        accumulate(&matrix[row * size + stage * states_], -1, &jacobian_[state * states_], states_);
        for (Index other = 0; other < blocks[k].width; ++other) {
          matrix[row * size + other * states_ + state] += entry(blocks[k], stage, other) / length;
        }
      }
      invert(matrix, size);
    }
  }

  /// Starts the stages on the last step's polynomial if that reaches, or else at no change.
  void predict(const Step& step) {
    const bool continues = last_end_ == step.start;
    const double growth = (step.end - step.start) / (last_end_ - last_start_);
    std::ranges::fill(change_, 0);
    for (Index stage = 0; continues && growth < 1.1 * most_growth && stage < stage_count; ++stage) {
      add_collocation(&change_[stage * size_], 1 + growth * nodes[stage + 1]);
      accumulate(&change_[stage * size_], -1, &stages_[(stage_count - 1) * size_], size_);
    }
    stages_.swap(change_);
    multiply(decoupled_.data(), stages_.data(), from_stages.data(), size_, stage_count);
  }

  void stage_state(const Step& step, Index stage, Bundle& state) const {
    state = step.before;
    accumulate(state.data(), 1, &stages_[stage * size_], size_);
  }

  /// One Newton step on the stages, whose change it leaves in `residual_`.
  void correct(const Step& step) {
    const double length = step.end - step.start;
    for (Index stage = 0; stage < stage_count; ++stage) {
      stage_state(step, stage, state_);
      flow_.rates(state_, std::min(step.start + nodes[stage + 1] * length, step.end), rate_);
      std::ranges::copy(rate_, &change_[stage * size_]);
    }
    multiply(residual_.data(), change_.data(), from_stages.data(), size_, stage_count);
    for (std::size_t k = 0; k < blocks.size(); ++k) {
      const Block& block = blocks[k];
      double* residual = &residual_[block.first * size_];
      for (Index row = 0; row < block.width; ++row) {
        for (Index column = 0; column < block.width; ++column) {
          accumulate(residual + row * size_, -entry(block, row, column) / length,
                     &decoupled_[(block.first + column) * size_], size_);
        }
      }
      multiply(&change_[block.first * size_], residual, inverses_[k].data(), lanes_,
               block.width * states_);
    }
    accumulate(decoupled_, 1, change_);
    multiply(residual_.data(), change_.data(), to_stages.data(), size_, stage_count);
    accumulate(stages_, 1, residual_);
  }

  /// Whether the stages converge.
  [[nodiscard]] bool iterate(Step& step, bool tiny, Index& iterations) {
    // Derivatives follow the values an iteration late, so the first changes may grow.
    constexpr Index unsteady = 3;
    for (double previous = 0; iterations < most_iterations;) {
      correct(step);
      stage_state(step, stage_count - 1, step.after);
      if (++iterations <= unsteady) {
        scale_.weigh(step.after, tiny);
      }
      const double change = scale_.ratio(residual_) / floor_;
      const double remaining =
          2 * change < previous ? change * change / (previous - change) : change;
      if (remaining <= converged) {
        return true;
      }
      if (std::isnan(change) || (iterations > unsteady && change >= previous)) {
        return false;
      }
      previous = change;
    }
    return false;
  }

  /// The polynomial misses the rate at the start of the step. The first block's inverse turns that
  /// into an error, and damps it in the fast modes; a second pass damps it once more.
  [[nodiscard]] double error_ratio(const Step& step) {
    const auto filtered = [&] {
      for (Index stage = 0; stage < stage_count; ++stage) {
        accumulate(rate_.data(), -start_slopes[stage] / (step.end - step.start),
                   &stages_[stage * size_], size_);
      }
      multiply(state_.data(), rate_.data(), inverses_[0].data(), lanes_, states_);
      return scale_.ratio(state_) / leniency_;
    };
    rate_ = step.rate_before;
    const double ratio = filtered();
    if (!(ratio > 1) || rejected_start_ != step.start) {
      rejected_start_ = ratio > 1 ? step.start : missing;
      return ratio;
    }
    accumulate(state_, 1, step.before);
    flow_.rates(state_, step.start, rate_);
    return filtered();
  }

  Flow& flow_;
  ErrorScale& scale_;
  Index states_;
  Index lanes_;
  Index size_;
  double floor_;
  double leniency_;
  double last_start_ = missing;
  double last_end_ = missing;  ///< Missing unless `stages_` solve the last attempt.
  double rejected_start_ = missing;
  std::vector<double> jacobian_;
  std::array<std::vector<double>, blocks.size()> inverses_;
  Bundle stages_;     ///< The change of the state up to each stage.
  Bundle decoupled_;  ///< The same times T^-1.
  Bundle residual_;
  Bundle change_;
  Bundle state_;
  Bundle rate_;
};

}  // namespace greyfit::detail::hybrid
