/// @file
/// How a system with events and limits moves while its mode lasts, and the guards that say how
/// long that is. Besides being on one side of zero, a condition can be kept at zero in two ways:
///
/// - It slides if the equations of both sides push towards it, as in friction that sticks. The
///   motion is then the blend of the two that stays on it (Filippov's).
/// - It rests once its resets have died down, as for a ball on the floor. The reset then acts
///   steadily, just hard enough to keep the condition's second derivative at zero.
///
/// Either way the rate is base + weight * direction, and the weights solve a small linear system.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include "greyfit/detail/ode/flow.hpp"

namespace greyfit::detail::hybrid {

template <int...>
class Modes : public Flow {
 public:
  Modes(const Equations& of, const Course& course, double elapsed)
      : Flow(of, course, elapsed), lanes_(shape.lanes) {
    for (Index state = 0; state < std::ssize(held_); ++state) {
      const double* lower = &of.lower[state * lanes_];
      const double* upper = &of.upper[state * lanes_];
      require<EvaluationError>(*lower < *upper, "the limits of state[", state, "] are ", *lower,
                               " and ", *upper, ", but the lower must be less than the upper");
      for (const Limit& limit : {Limit{state, -1, lower}, Limit{state, 1, upper}}) {
        if (std::isfinite(*limit.value)) {
          limits_.push_back(limit);
        }
      }
    }
  }

  void rates(const Bundle& state, double elapsed, Bundle& rate) final {
    if (contacts_.empty()) {
      plain_rates(state, elapsed, rate);
    } else {
      rate = balance(state, elapsed).rate;
    }
    stop_held(rate);
  }

  /// While a condition slides, the outputs are the same blend as the rates.
  void outputs(const Bundle& state, double elapsed, Bundle& measured) final {
    Flow::outputs(state, elapsed, measured);
    if (contacts_.empty()) {
      return;
    }
    std::vector<Bundle> directions;
    for (const Contact& contact : contacts_) {
      Bundle& direction = directions.emplace_back(measured);
      if (!contact.rests()) {
        sides_[contact.event] = 1;
        Flow::outputs(state, elapsed, direction);
        sides_[contact.event] = -1;
      }
      accumulate(direction, -1, measured);
    }
    measured = blend(measured, directions, balance(state, elapsed).weights);
  }

  /// Puts each condition that rests back at zero, and stops it as a last impact would.
  void steady(Bundle& state, double elapsed) final {
    const auto free_rates = [this](const Bundle& x, double t, Bundle& rate) {
      plain_rates(x, t, rate);
    };
    for (const Contact& contact : contacts_) {
      const auto take_away = [&](Bundle amounts, const Bundle& direction, const Bundle& effects) {
        const double effect = effects[contact.event * lanes_];
        std::ranges::for_each(amounts, [&](double& amount) { amount /= -effect; });
        add_product(state, number(amounts, contact.event), direction);
      };
      if (contact.rests()) {
        Bundle impulse = push(contact, state, elapsed);
        stop_held(impulse);
        Bundle lift = slope(free_rates, state, elapsed, impulse, 0);
        stop_held(lift);
        const Bundle effects = condition_slopes(state, elapsed, lift, 0);
        Bundle places;
        conditions(state, elapsed, places);
        take_away(places, lift, effects);
        take_away(speeds(state, elapsed), impulse, effects);
      }
    }
  }

 protected:
  struct Limit {
    Index state;
    double side;          ///< -1 for a lower limit, 1 for an upper one.
    const double* value;  ///< With its derivatives.
  };

  /// An event whose condition is kept at zero. Its side is -1 if it slides, and 1 if it rests.
  struct Contact {
    Index event;
    Bundle kick{};  ///< If it rests: a small change of the state that moves it off.

    [[nodiscard]] bool rests() const { return !kick.empty(); }
  };

  struct Balance {
    Bundle rate;     ///< Before any limit stops it.
    Bundle weights;  ///< For each contact.
  };

  [[nodiscard]] std::span<const double> number(const Bundle& bundle, Index position) const {
    return std::span(bundle).subspan(position * lanes_, lanes_);
  }

  /// s; a time over which the motion is smooth, and changes by well over its rounding error.
  [[nodiscard]] double moment() const { return pace_ / 32; }

  /// The derivative of `function(state, elapsed, result)` as the state moves along `direction` and
  /// the time at `time_rate`, by differences of fourth order. These act on the derivatives by the
  /// parameters too, so a system need not accept nested duals. For a polynomial of low degree, as
  /// nearly every condition is, they are exact.
  [[nodiscard]] Bundle slope(const std::invocable<const Bundle&, double, Bundle&> auto& function,
                             const Bundle& state, double elapsed, const Bundle& direction,
                             double time_rate) const {
    Bundle result;
    Bundle moved;
    std::array<Bundle, 2> ends;
    for (const double reach : {1.0, 2.0}) {
      for (const int end : {0, 1}) {
        const double offset = (2 * end - 1) * reach * moment();
        moved = state;
        accumulate(moved, offset, direction);
        function(moved, elapsed + time_rate * offset, ends[end]);
      }
      accumulate(ends[1], -1, ends[0]);
      result.resize(ends[1].size());
      accumulate(result, (reach == 1 ? 8 : -1) / (12 * moment()), ends[1]);
    }
    return result;
  }

  void conditions(const Bundle& state, double elapsed, Bundle& values) {
    equations.conditions(at(state, elapsed), values);
  }

  /// The first derivative of each condition along `direction`.
  [[nodiscard]] Bundle condition_slopes(const Bundle& state, double elapsed,
                                        const Bundle& direction, double time_rate) {
    return slope([this](const Bundle& x, double t, Bundle& values) { conditions(x, t, values); },
                 state, elapsed, direction, time_rate);
  }

  /// The rate of each condition that has no contact acting on it directly.
  [[nodiscard]] Bundle speeds(const Bundle& state, double elapsed) {
    Bundle rate;
    plain_rates(state, elapsed, rate);
    stop_held(rate);
    return condition_slopes(state, elapsed, rate, 1);
  }

  /// The first derivative of speeds() along `direction`.
  [[nodiscard]] Bundle speed_slopes(const Bundle& state, double elapsed, const Bundle& direction,
                                    double time_rate) {
    return slope([this](const Bundle& x, double t, Bundle& values) { values = speeds(x, t); },
                 state, elapsed, direction, time_rate);
  }

  /// How the change that a reset makes grows along `direction`. Taking the slope leaves out what
  /// the reset does whatever the speed, such as counting.
  [[nodiscard]] Bundle reset_slope(Index event, const Bundle& state, double elapsed,
                                   const Bundle& direction, double time_rate) {
    const auto change = [&](const Bundle& x, double t, Bundle& result) {
      equations.reset(event, at(x, t), result);
      accumulate(result, -1, x);
    };
    return slope(change, state, elapsed, direction, time_rate);
  }

  /// The way in which a contact that rests pushes the state.
  [[nodiscard]] Bundle push(const Contact& contact, const Bundle& state, double elapsed) {
    Bundle approach(state.size());
    accumulate(approach, -1, contact.kick);
    return reset_slope(contact.event, state, elapsed, approach, 0);
  }

  [[nodiscard]] Balance balance(const Bundle& state, double elapsed) {
    Bundle base;
    plain_rates(state, elapsed, base);
    if (contacts_.empty()) {
      return {std::move(base), {}};
    }
    std::vector<Bundle> directions(contacts_.size());
    std::vector<Bundle> effects(contacts_.size());
    for (std::size_t k = 0; k < contacts_.size(); ++k) {
      if (contacts_[k].rests()) {
        directions[k] = push(contacts_[k], state, elapsed);
      } else {
        sides_[contacts_[k].event] = 1;
        plain_rates(state, elapsed, directions[k]);
        sides_[contacts_[k].event] = -1;
        accumulate(directions[k], -1, base);
      }
      effects[k] = drifts(state, elapsed, directions[k], 0);
    }
    Bundle weights = cancel(drifts(state, elapsed, base, 1), effects);
    return {blend(base, directions, weights), std::move(weights)};
  }

  /// A number for each event and then for each limit, none of which is negative while the mode
  /// lasts: the distance to go, or how firmly a contact or a limit holds.
  void guards(const Bundle& state, double elapsed, Bundle& values) {
    conditions(state, elapsed, values);
    values.resize((shape.events + std::ssize(limits_)) * lanes_);
    const auto set = [&](Index guard, double factor, std::span<const double> source) {
      for (Index k = 0; k < lanes_; ++k) {
        values[guard * lanes_ + k] = factor * source[k];
      }
    };
    for (Index event = 0; event < shape.events; ++event) {
      set(event, sides_[event], number(values, event));
    }
    const bool holds = !contacts_.empty() || std::ranges::count(held_, 0) < std::ssize(held_);
    const Balance forces = holds ? balance(state, elapsed) : Balance{};
    for (Index k = 0; k < std::ssize(contacts_); ++k) {
      const bool nearer_one = !contacts_[k].rests() && forces.weights[k * lanes_] > 0.5;
      set(contacts_[k].event, nearer_one ? -1 : 1, number(forces.weights, k));
      values[contacts_[k].event * lanes_] += nearer_one ? 1 : 0;
    }
    for (Index guard = shape.events; const Limit& limit : limits_) {
      if (held_[limit.state] == limit.side) {
        set(guard, limit.side, number(forces.rate, limit.state));
      } else {
        set(guard, -limit.side, number(state, limit.state));
        accumulate(&values[guard * lanes_], limit.side, limit.value, lanes_);
      }
      ++guard;
    }
  }

  void put_on(const Limit& limit, Bundle& state) const {
    std::copy_n(limit.value, lanes_, &state[limit.state * lanes_]);
  }

  Index lanes_;
  double pace_ = 0;  ///< s; about the longest step so far.
  std::vector<Limit> limits_;
  std::vector<Contact> contacts_;

 private:
  /// The rates on the current sides. A step may overshoot a limit on its way to finding it, and
  /// equations such as a square root have no answer there; they then get the limit. Likewise
  /// beyond the zero of a condition, where they get the other side.
  void plain_rates(const Bundle& state, double elapsed, Bundle& rate) {
    Flow::rates(state, elapsed, rate);
    if (!limits_.empty() && !all_finite(rate.data(), std::ssize(rate))) {
      Bundle inside = state;
      for (const Limit& limit : limits_) {
        if (limit.side * (state[limit.state * lanes_] - *limit.value) >= 0) {
          put_on(limit, inside);
        }
      }
      Flow::rates(inside, elapsed, rate);
    }
    if (shape.events > 0 && !all_finite(rate.data(), std::ssize(rate))) {
      const std::vector<double> kept = sides_;
      conditions(state, elapsed, rate);
      for (Index event = 0; event < shape.events; ++event) {
        sides_[event] = rate[event * lanes_] * kept[event] < 0 ? -kept[event] : kept[event];
      }
      Flow::rates(state, elapsed, rate);
      sides_ = kept;
    }
  }

  void stop_held(Bundle& rate) const {
    for (const Limit& limit : limits_) {
      if (held_[limit.state] != 0) {
        std::fill_n(&rate[limit.state * lanes_], lanes_, 0);
      }
    }
  }

  /// For each contact, how fast a motion along `direction` would leave it.
  [[nodiscard]] Bundle drifts(const Bundle& state, double elapsed, Bundle direction,
                              double time_rate) {
    stop_held(direction);
    std::array<Bundle, 2> by_kind;
    Bundle result;
    for (const Contact& contact : contacts_) {
      Bundle& slopes = by_kind[contact.rests() ? 1 : 0];
      if (slopes.empty()) {
        slopes = contact.rests() ? speed_slopes(state, elapsed, direction, time_rate)
                                 : condition_slopes(state, elapsed, direction, time_rate);
      }
      const std::span<const double> own = number(slopes, contact.event);
      result.insert(result.end(), own.begin(), own.end());
    }
    return result;
  }

  /// The weights, with their derivatives, for which drift + sum of weight * effect is zero.
  [[nodiscard]] Bundle cancel(Bundle drift, const std::vector<Bundle>& effects) const {
    const Index count = std::ssize(effects);
    std::vector<double> inverse(count * count);
    for (Index at = 0; at < count * count; ++at) {
      inverse[at] = -effects[at % count][at / count * lanes_];
    }
    invert(inverse, count);
    // The first pass gives the values, and the second their derivatives.
    Bundle first(drift.size());
    multiply(first.data(), drift.data(), inverse.data(), lanes_, count);
    for (Index k = 0; k < count; ++k) {
      accumulate(drift, first[k * lanes_], effects[k]);
    }
    Bundle weights(drift.size());
    multiply(weights.data(), drift.data(), inverse.data(), lanes_, count);
    for (Index k = 0; k < count; ++k) {
      weights[k * lanes_] += first[k * lanes_];
    }
    return weights;
  }

  /// base + sum of weight * direction. What cancels is set to exactly zero: so a body that sticks
  /// does not creep, and error control does not chase the rounding error of a state that is zero.
  [[nodiscard]] Bundle blend(const Bundle& base, const std::vector<Bundle>& directions,
                             const Bundle& weights) const {
    constexpr double cancelled = 1e-8;  // Of the terms; above the rounding error of slope().
    // The weights are solved for together, so each has the rounding error of the largest.
    std::vector<double> largest(lanes_);
    for (Index at = 0; at < std::ssize(weights); ++at) {
      largest[at % lanes_] = std::max(largest[at % lanes_], std::abs(weights[at]));
    }
    Bundle sum = base;
    for (Index first = 0; first < std::ssize(base); first += lanes_) {
      for (Index at = first; at < first + lanes_; ++at) {
        double gross = 0;
        for (Index k = 0; k < std::ssize(directions); ++k) {
          const Bundle& direction = directions[k];
          sum[at] += weights[k * lanes_] * direction[at];
          gross += largest[0] * std::abs(direction[at]);
          if (at > first) {
            sum[at] += weights[k * lanes_ + at - first] * direction[first];
            gross += largest[at - first] * std::abs(direction[first]);
          }
        }
        sum[at] = std::abs(sum[at]) < cancelled * gross ? 0 : sum[at];
      }
    }
    return sum;
  }
};

}  // namespace greyfit::detail::hybrid
