/// @file
/// The inputs as the system feels them, each after its own delay. An input is smooth between its
/// knots, which are its sample times plus the delay, so a step never straddles one. Before the
/// record it has Equations::before or else its first value, and after it its last.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/detail/ode/course.hpp"
#include "greyfit/detail/ode/equations.hpp"

namespace greyfit::detail::hybrid {

class InputTrack {
 public:
  /// Starts just before any knot at `elapsed`.
  InputTrack(const Course& course, const Equations& equations, double elapsed)
      : course_(course),
        time_(course.time()),
        lanes_(equations.shape.lanes),
        pieces_(course.inputs().pieces()),
        channels_(course.input_count()),
        delays_(equations.delays),
        before_(equations.before),
        loaded_(size() * pieces_),
        cubics_(size() * pieces_) {
    delays_.resize(size() * lanes_);
    before_.resize(size(), missing);
    for (Index input = 0; input < size(); ++input) {
      require<EvaluationError>(std::isfinite(delay(input)[0]), "the delay of input[", input,
                               "] is not finite");
      const double* passed = std::partition_point(
          time_.data(), time_.data() + time_.size(),
          [&](double time) { return (time - time_[0]) + delay(input)[0] < elapsed; });
      enter(input, passed - time_.data() - 1);
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(channels_); }

  /// s, with its derivatives.
  [[nodiscard]] std::span<const double> delay(Index input) const {
    return std::span(delays_).subspan(input * lanes_, lanes_);
  }

  /// s since the initial state; infinite after the last.
  [[nodiscard]] double next_knot(Index input) const { return channels_[input].end; }

  [[nodiscard]] bool any_before() const {
    return !std::ranges::all_of(before_, [](double value) { return std::isnan(value); });
  }

  /// Whether the next knot takes an input from its value before the record to its first sample.
  [[nodiscard]] bool sets_in(Index input) const {
    return !std::isnan(before_[input]) && channels_[input].row + 1 == course_.lead();
  }

  void pass_knot(Index input) { enter(input, channels_[input].row + 1); }

  /// The inputs with their derivatives, on the current pieces even if `elapsed` lies beyond them.
  void evaluate(double elapsed, Bundle& inputs) const {
    inputs.resize(delays_.size());
    const auto pieces = static_cast<double>(pieces_);
    for (Index input = 0; input < size(); ++input) {
      const Channel& channel = channels_[input];
      const double position = (elapsed - channel.start) * channel.inverse_width * pieces;
      const auto piece = static_cast<Index>(std::clamp(position, 0.0, pieces - 1));
      const Cubic& cubic = cubics_[input * pieces_ + piece];
      const double s = position - static_cast<double>(piece);
      const double slope =
          (cubic[1] + s * (2 * cubic[2] + 3 * s * cubic[3])) * channel.inverse_width * pieces;
      inputs[input * lanes_] = evaluate_cubic(cubic, s);
      for (Index at = input * lanes_ + 1; at < (input + 1) * lanes_; ++at) {
        inputs[at] = -slope * delays_[at];
      }
    }
  }

 private:
  struct Channel {
    Index row = -1;  ///< The sample at which the current piece starts.
    double start = 0;
    double end = 0;
    double inverse_width = 0;
  };

  [[nodiscard]] double knot(Index input, Index row) const {
    return row < time_.size() ? (time_[row] - time_[0]) + delay(input)[0] : infinity;
  }

  void enter(Index input, Index row) {
    const Index sample = std::max<Index>(row, 0);
    Channel& channel = channels_[input];
    channel = {.row = row, .start = knot(input, sample), .end = knot(input, row + 1)};
    const bool given = row < course_.lead() && !std::isnan(before_[input]);
    if (given || row < 0 || row + 1 == time_.size()) {
      cubics_[input * pieces_] = {given ? before_[input] : course_.input_samples()(sample, input)};
      return;
    }
    channel.inverse_width = 1 / (time_[row + 1] - time_[row]);
    if (loaded_row_ != row) {
      course_.inputs().load(time_, course_.input_samples(), row, loaded_);
      loaded_row_ = row;
    }
    std::copy_n(&loaded_[input * pieces_], pieces_, &cubics_[input * pieces_]);
  }

  const Course& course_;
  const Eigen::VectorXd& time_;
  Index lanes_;
  Index pieces_;
  std::vector<Channel> channels_;
  Bundle delays_;
  std::vector<double> before_;
  std::vector<Cubic> loaded_;  ///< Every input's pieces for one interval.
  Index loaded_row_ = -1;
  std::vector<Cubic> cubics_;
};

}  // namespace greyfit::detail::hybrid
