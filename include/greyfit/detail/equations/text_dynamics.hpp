/// @file
/// A model file's equations as a Kalman filter sees them.
#pragma once

#include <algorithm>
#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/compiled_model.hpp"
#include "greyfit/detail/filter/dynamics.hpp"

namespace greyfit::detail::equations {

/// The bundles have a lane for each of the filter's variables. Nothing is allocated after it is
/// made.
class TextDynamics final : public Dynamics {
  using Bundle = hybrid::Bundle;

 public:
  TextDynamics(std::shared_ptr<const CompiledModel> model, std::span<const double> values,
               std::vector<Index> variables)
      : model_(std::move(model)),
        layout_(model_->description.layout),
        variables_(std::move(variables)),
        seeds_(values.first(layout_.parameters), variables_),
        lanes_(seeds_.lanes),
        rates_(model_->rates, seeds_),
        outputs_(model_->outputs, seeds_),
        start_(layout_.states * lanes_),
        forces_(start_),
        first_rate_(start_),
        last_rate_(start_),
        middle_(start_),
        end_(start_),
        inputs_(layout_.inputs * lanes_),
        measured_(model_->description.outputs.size() * lanes_) {
    for (Index k = 0; k < layout_.states; ++k) {
      start_[k * lanes_] = values[layout_.state(k)];
    }
    for (Index k = 0; k < lanes_ - 1; ++k) {
      if (variables_[k] >= layout_.parameters) {
        slot(variables_[k])[1 + k] = 1;
      }
    }
    stepper_.adjust_size(start_);
  }

  [[nodiscard]] bool exact() const override { return true; }

  void step(const Stretch& stretch, double offset, double length, const FilterPoint& point,
            Eigen::VectorXd& results, Eigen::MatrixXd& slopes) override {
    move_to(point);
    const auto rates = [&](const Bundle& state, Bundle& rate, double when) {
      rates_(situation(stretch, when, state), rate);
      numbers(rate) += stretch.force_gain * numbers(forces_);
      last_rate_ = rate;
    };
    rates(start_, first_rate_, offset);
    stepper_.do_step(rates, start_, first_rate_, offset, end_, length);
    // Hermite's cubic through both ends.
    numbers(middle_) = 0.5 * (numbers(start_) + numbers(end_)) +
                       length / 8 * (numbers(first_rate_) - numbers(last_rate_));
    hand_over(end_, 0, results, slopes);
    hand_over(middle_, layout_.states, results, slopes);
    hand_over(first_rate_, 2 * layout_.states, results, slopes);
  }

  void observe(const Stretch& stretch, const FilterPoint& point, Eigen::VectorXd& results,
               Eigen::MatrixXd& slopes) override {
    move_to(point);
    outputs_(situation(stretch, 0, start_), measured_);
    hand_over(measured_, 0, results, slopes);
  }

 private:
  [[nodiscard]] static Eigen::Map<Eigen::VectorXd> numbers(Bundle& bundle) {
    return {bundle.data(), std::ssize(bundle)};
  }

  /// Where one of the slots of Dynamics is kept.
  [[nodiscard]] double* slot(Index number) {
    const Index state = number - layout_.parameters;
    if (state < 0) {
      return &seeds_.values[number];
    }
    return state < layout_.states ? &start_[state * lanes_]
                                  : &forces_[(state - layout_.states) * lanes_];
  }

  void move_to(const FilterPoint& point) {
    bool tracks_parameters = false;
    for (Index k = 0; k < lanes_ - 1; ++k) {
      *slot(variables_[k]) = point.mean[k];
      tracks_parameters = tracks_parameters || variables_[k] < layout_.parameters;
    }
    if (tracks_parameters) {
      rates_.take_parameters();
      outputs_.take_parameters();
    }
  }

  [[nodiscard]] hybrid::Situation situation(const Stretch& stretch, double offset,
                                            const Bundle& state) {
    const InputValues inputs(stretch.cubics, std::ssize(stretch.cubics) / stretch.pieces,
                             stretch.pieces, offset > 0 ? offset / (stretch.to - stretch.from) : 0);
    for (Index k = 0; k < layout_.inputs; ++k) {
      inputs_[k * lanes_] = inputs[k];
    }
    return {std::min(stretch.from + offset, stretch.to), 0, state, inputs_, {}, {}};
  }

  void hand_over(const Bundle& bundle, Index first, Eigen::VectorXd& results,
                 Eigen::MatrixXd& slopes) const {
    for (Index at = 0; at < std::ssize(bundle); at += lanes_, ++first) {
      results[first] = bundle[at];
      std::copy_n(bundle.data() + at + 1, lanes_ - 1, slopes.col(first).data());
    }
  }

  std::shared_ptr<const CompiledModel> model_;
  Layout layout_;
  std::vector<Index> variables_;
  Seeds seeds_;
  Index lanes_;
  Evaluation rates_;
  Evaluation outputs_;
  Bundle start_;
  Bundle forces_;
  Bundle first_rate_;
  Bundle last_rate_;
  Bundle middle_;
  Bundle end_;
  Bundle inputs_;
  Bundle measured_;
  boost::numeric::odeint::runge_kutta4_classic<Bundle> stepper_;
};

}  // namespace greyfit::detail::equations
