/// @file
/// A Recording with registers of its own, and the chain rule on its slopes.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "greyfit/detail/numeric/lanes.hpp"
#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

/// One number for each leg.
template <int Lanes>
using Abreast = Eigen::Array<double, Lanes, 1>;

/// LanesOf, for one lane.
struct OneLane {
  static constexpr Index size = 1;

  double value;

  explicit OneLane(double number) : value(number) {}
  [[nodiscard]] static OneLane load(const double* place) { return OneLane(*place); }
  void store(double* place) const { *place = value; }
  friend OneLane operator+(OneLane x, OneLane y) { return OneLane(x.value + y.value); }
  friend OneLane operator*(OneLane x, OneLane y) { return OneLane(x.value * y.value); }
  OneLane& operator+=(OneLane y) { return *this = *this + y; }
};

/// As many lanes as half of the registers hold.
template <int Lanes>
using Piece = std::conditional_t<Lanes == 1, OneLane, LanesOf<0, 1, 2, 3, 4, 5, 6, 7>>;

/// The derivative of state k along direction d is entry `d * states + k`.
template <int Lanes>
using Tangents = std::vector<Abreast<Lanes>>;

template <int Lanes>
class LanePlayer {
 public:
  LanePlayer(const Formulas& formulas, const Recording& recording, const Sweep& sweep)
      : recording_(recording),
        tape_(sweep.wanted.empty() ? recording.plain : recording.with_slopes),
        registers_(tape_.registers(), Abreast<Lanes>::Zero()),
        results_(registers_.data() + tape_.result(0)),
        count_(std::ssize(recording.by_states)),
        direct_(count_ * sweep.wanted.size(), -1) {
    for (Index k = 0; k < formulas.parameters; ++k) {
      registers_[k].setConstant(sweep.values[k]);
    }
    tape_.template prepare<Lanes>(registers_.front().data());
    for (Index k = 0; k < count_; ++k) {
      for (const auto& [variable, result] : recording.by_parameters[k]) {
        const auto found = std::ranges::lower_bound(sweep.wanted, variable);
        if (found != sweep.wanted.end() && *found == variable) {
          direct_[(found - sweep.wanted.begin()) * count_ + k] = result;
        }
      }
    }
  }
  LanePlayer(const LanePlayer&) = delete;
  LanePlayer& operator=(const LanePlayer&) = delete;
  ~LanePlayer() = default;

  [[nodiscard]] Abreast<Lanes>& variable(Index k) { return registers_[k]; }

  void run() { tape_.template run<Lanes>(registers_.front().data()); }

  [[nodiscard]] const Abreast<Lanes>& result(Index k) const { return results_[k]; }

  /// The derivative of result k along a direction, given those of the states along it, in the lanes
  /// from `first` on.
  [[nodiscard, gnu::always_inline]] Piece<Lanes> slope(Index k, Index direction,
                                                       const Abreast<Lanes>* of_states,
                                                       int first) const {
    using P = Piece<Lanes>;
    const Index direct = direct_[direction * count_ + k];
    P sum = direct < 0 ? P(0.0) : P::load(&results_[direct][first]);
    for (const auto& [state, result] : recording_.by_states[k]) {
      sum += P::load(&results_[result][first]) * P::load(&of_states[state][first]);
    }
    return sum;
  }

  /// The same in all lanes.
  void slope(Index k, Index direction, const Abreast<Lanes>* of_states, Abreast<Lanes>& all) const {
    for (int first = 0; first < Lanes; first += Piece<Lanes>::size) {
      slope(k, direction, of_states, first).store(&all[first]);
    }
  }

 private:
  const Recording& recording_;
  const expression::Tape& tape_;
  std::vector<Abreast<Lanes>> registers_;
  const Abreast<Lanes>* results_;
  Index count_;
  std::vector<Index> direct_;  ///< The result that is the slope by a direction's parameter, or -1.
};

}  // namespace greyfit::detail
