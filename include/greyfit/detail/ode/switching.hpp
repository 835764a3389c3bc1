/// @file
/// When and how a system with events and limits changes its mode.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/detail/ode/event_search.hpp"
#include "greyfit/detail/ode/modes.hpp"

namespace greyfit::detail::hybrid {

template <int...>
class Switching final : public Modes<> {
 public:
  Switching(const Equations& of, const Course& course, double elapsed)
      : Modes<>(of, course, elapsed),
        interval_(course.interval > 0 ? course.interval : 1),
        count_(shape.events + std::ssize(limits_)),
        slack_(count_),
        fresh_(count_),
        due_(count_),
        instant_(lanes_) {
    pace_ = least_pace * interval_;
  }

  void begin(Bundle& state, double elapsed) override {
    conditions(state, elapsed, values_);
    for (Index event = 0; event < shape.events; ++event) {
      require<EvaluationError>(!std::isnan(values_[event * lanes_]), "the condition of event ",
                               event, " is NaN or not set at the start");
      sides_[event] = values_[event * lanes_] < 0 ? -1 : 1;
    }
    settle(state, elapsed);
    // What starts at zero, such as a velocity, is an event at once if it sets off downwards.
    const Margins start = margins(state, elapsed);
    for (Index guard = 0; guard < count_; ++guard) {
      fresh_[guard] = due_[guard] = start.values[guard] == 0;
    }
    cross_due(state, elapsed);
  }

  std::optional<double> first_event(const Step& step, const Stepper& stepper) override {
    pace_ = std::max(pace_, std::min(step.end - step.start, interval_));
    if (last_.elapsed != step.start) {
      last_ = margins(step.before, step.start);
    }
    std::ranges::for_each(last_.values, [](double& value) { value = std::max(value, 0.0); });
    const Margins start = std::exchange(last_, margins(step.after, step.end));
    const auto within = [&](double elapsed) {
      stepper.interpolate(step, elapsed, within_);
      return margins(within_, elapsed);
    };
    if (const auto found = EventSearch(within, fresh_).first(start, last_)) {
      immediate_ = found->immediate;
      return found->elapsed;
    }
    for (Index guard = 0; guard < count_; ++guard) {
      if (last_.values[guard] > slack_[guard]) {
        last_.values[guard] -= std::exchange(slack_[guard], 0);
        fresh_[guard] = false;
      }
    }
    return std::nullopt;
  }

  void cross(Bundle& state, double elapsed) override {
    guards(state, elapsed, values_);
    for (Index guard = 0; guard < count_; ++guard) {
      // Events at one instant may part as the parameters change, so each takes its own turn.
      due_[guard] = values_[guard * lanes_] + slack_[guard] < 0;
      if (due_[guard]) {
        slack_[guard] = -values_[guard * lanes_];
        count_chatter(guard, elapsed);
      }
    }
    cross_due(state, elapsed);
  }

  void jump(Bundle& state, double elapsed, std::span<const double> instant,
            const std::function<void()>& change) override {
    std::ranges::copy(instant, instant_.begin());
    Flow::jump(state, elapsed, instant, [&] {
      keeping_contacts(state, elapsed, change);
      settle(state, elapsed);
    });
    steady(state, elapsed);
    last_.elapsed = missing;
  }

 private:
  static constexpr double least_pace = 1e-3;    ///< Of the sample interval.
  static constexpr double least_flight = 1e-3;  ///< Of the pace; its height is a millionth.
  static constexpr Index most_in_a_row = 1000;  ///< Events with next to no time between them.

  [[nodiscard]] Margins margins(const Bundle& state, double elapsed) {
    guards(state, elapsed, values_);
    Margins result{elapsed, slack_};
    for (Index guard = 0; guard < count_; ++guard) {
      result.values[guard] += values_[guard * lanes_];
    }
    return result;
  }

  [[nodiscard]] double guard_value(Index guard, const Bundle& state, double elapsed) {
    guards(state, elapsed, values_);
    return values_[guard * lanes_];
  }

  [[nodiscard]] double condition(Index event, const Bundle& state, double elapsed) {
    conditions(state, elapsed, values_);
    return values_[event * lanes_];
  }

  [[nodiscard]] Bundle rate_at(const Bundle& state, double elapsed) {
    Bundle rate;
    rates(state, elapsed, rate);
    return rate;
  }

  [[nodiscard]] double speed(Index event, const Bundle& state, double elapsed) {
    return condition_slopes(state, elapsed, rate_at(state, elapsed), 1)[event * lanes_];
  }

  [[nodiscard]] std::vector<Contact>::iterator contact_of(Index event) {
    return std::ranges::find(contacts_, event, &Contact::event);
  }

  /// guard(instant, parameters) = 0 gives the derivatives of the instant.
  void cross_due(Bundle& state, double elapsed) {
    const auto all = [this](const Bundle& x, double t, Bundle& values) { guards(x, t, values); };
    for (Index guard = 0; guard < count_; ++guard) {
      if (!due_[guard]) {
        continue;
      }
      const double rate = slope(all, state, elapsed, rate_at(state, elapsed), 1)[guard * lanes_];
      const bool holds = guard < shape.events ? contact_of(guard) != contacts_.end()
                                              : held_[limits_[guard - shape.events].state] != 0;
      // A guard that is negative by error alone, and not on its way down, is no event. But a state
      // may come to a standstill on its limit.
      if (rate < 0 || (slack_[guard] > 0 && (holds || (guard >= shape.events && rate == 0)))) {
        guards(state, elapsed, values_);
        std::vector<double> instant(lanes_);
        accumulate(instant.data(), rate < 0 ? -1 / rate : 0, &values_[guard * lanes_], lanes_);
        jump(state, elapsed, instant, [&] { change_mode(guard, state, elapsed, true); });
      } else {
        slack_[guard] *= 2;  // So that it soon outgrows that error.
      }
      due_[guard] = false;
    }
    immediate_ = -1;
    last_.elapsed = missing;
  }

  /// Changes modes until every guard is met, as a reset or a step of an input may call for.
  void settle(Bundle& state, double elapsed) {
    for (Index round = 0;; ++round) {
      const Margins now = margins(state, elapsed);
      const auto violated = std::ranges::find_if(now.values, [](double x) { return x < 0; });
      if (violated == now.values.end()) {
        return;
      }
      const Index guard = violated - now.values.begin();
      if (round > most_in_a_row) {
        fail_by_chatter(guard, elapsed);
      }
      keeping_contacts(state, elapsed, [&] { change_mode(guard, state, elapsed, false); });
    }
  }

  /// Makes a change, and frees each contact that it knocks off.
  void keeping_contacts(const Bundle& state, double elapsed, const std::function<void()>& change) {
    if (contacts_.empty()) {
      change();
      return;
    }
    const std::vector<Contact> earlier = contacts_;
    const bool rests = std::ranges::any_of(earlier, &Contact::rests);
    std::array<Bundle, 2> places;
    std::array<Bundle, 2> rates;
    for (const int after : {0, 1}) {
      if (after == 1) {
        change();
      }
      conditions(state, elapsed, places[after]);
      rates[after] = rests ? speeds(state, elapsed) : Bundle();
    }
    for (const Contact& contact : earlier) {
      const Index at = contact.event * lanes_;
      if (contact_of(contact.event) != contacts_.end() &&
          (places[0][at] != places[1][at] || (contact.rests() && rates[0][at] != rates[1][at]))) {
        contacts_.erase(contact_of(contact.event));
        sides_[contact.event] = places[1][at] < 0 && !contact.rests() ? -1 : 1;
        start_afresh(contact.event, state, elapsed);
      }
    }
  }

  /// `touching` says that the guard has come down to zero, and has not jumped past it.
  void change_mode(Index guard, Bundle& state, double elapsed, bool touching) {
    if (guard >= shape.events) {
      const Limit& limit = limits_[guard - shape.events];
      held_[limit.state] = held_[limit.state] == limit.side ? 0 : limit.side;
      if (held_[limit.state] != 0) {
        // Whether it stays is for settle() to find, so it gets no slack.
        put_on(limit, state);
        slack_[guard] = 0;
        due_[guard] = fresh_[guard] = false;
        return;
      }
    } else if (const auto contact = contact_of(guard); contact != contacts_.end()) {
      const double weight = balance(state, elapsed).weights[(contact - contacts_.begin()) * lanes_];
      sides_[guard] = contact->rests() || weight > 0.5 ? 1 : -1;
      contacts_.erase(contact);
    } else if (sides_[guard] < 0 || !reset(guard, state, elapsed, touching)) {
      const double other_side = -sides_[guard];
      if (!touching || !try_contact({guard}, state, elapsed)) {
        sides_[guard] = other_side;
      }
    }
    start_afresh(guard, state, elapsed);
  }

  /// A guard starts from zero, though its event was located a rounding error too late.
  void start_afresh(Index guard, const Bundle& state, double elapsed) {
    slack_[guard] = std::max(0.0, -guard_value(guard, state, elapsed));
    fresh_[guard] = true;
    due_[guard] = false;
  }

  /// Keeps a condition at zero, if that takes a weight which the contact can have.
  bool try_contact(Contact contact, const Bundle& state, double elapsed) {
    const Index event = contact.event;
    sides_[event] = contact.rests() ? 1 : -1;
    contacts_.push_back(std::move(contact));
    const bool holds = guard_value(event, state, elapsed) > 0;
    if (!holds) {
      contacts_.pop_back();
    }
    return holds;
  }

  /// Applies an event's reset and chooses what follows; false if it leaves the values as they are.
  bool reset(Index event, Bundle& state, double elapsed, bool touching) {
    constexpr double negligible = 1e-6;  // Of the speed of approach, or the way that it covers.
    const auto apply = [&](const Bundle& x, double t, Bundle& result) {
      equations.reset(event, at(x, t), result);
    };
    Bundle next;
    apply(state, elapsed, next);
    if (next == state) {
      return false;
    }
    add_to_derivatives(next, slope(apply, state, elapsed, Bundle(state.size()), 1), instant_);
    const double depth = std::abs(condition(event, state, elapsed));
    const double approach = std::abs(speed(event, state, elapsed));
    state.swap(next);
    if (same_values(state, next, lanes_)) {
      return false;
    }
    const double place = condition(event, state, elapsed);
    if (!touching || std::abs(place) > 2 * depth + negligible * approach * pace_) {
      sides_[event] = place < 0 ? -1 : 1;
      return true;
    }
    const double rebound = speed(event, state, elapsed);
    if (rebound < -negligible * approach && event != immediate_) {
      sides_[event] = -1;
      return true;
    }
    try_rest(event, rebound, state, elapsed);
    return true;
  }

  /// Ends the bouncing if the next flight is too short to matter.
  void try_rest(Index event, double rebound, Bundle& state, double elapsed) {
    constexpr double resolved = 1e-4;  // Of the terms; a fall in a moment() then has nine digits.
    constexpr double most_pace = 512;  // Sample intervals; only a tiny pull asks for more.
    const Bundle rate = rate_at(state, elapsed);
    const double pull = -speed_slopes(state, elapsed, rate, 1)[event * lanes_];
    if (!(pull > 0)) {
      return;
    }
    const double needed = std::sqrt(resolved * size_of_terms(event, state, elapsed) / pull);
    const double pace = std::max(pace_, std::min(needed, most_pace * interval_));
    if (event == immediate_ || 2 * rebound < least_flight * pace * pull) {
      pace_ = pace;
      if (try_contact({event, reset_slope(event, state, elapsed, rate, 1)}, state, elapsed)) {
        steady(state, elapsed);
      }
    }
  }

  /// What each state adds to a condition, all together; its rounding error is in proportion.
  [[nodiscard]] double size_of_terms(Index event, Bundle state, double elapsed) {
    constexpr double share = 1e-6;  // Small, but far above rounding.
    double size = 0;
    for (Index at = 0; at < std::ssize(state); at += lanes_) {
      const double before = condition(event, state, elapsed);
      state[at] *= 1 + share;
      size += std::abs(condition(event, state, elapsed) - before) / share;
    }
    return size;
  }

  void count_chatter(Index guard, double elapsed) {
    constexpr double next_to_no_time = 1e-5;  // Of the pace; well below the least flight.
    in_a_row_ = elapsed - last_event_ < next_to_no_time * pace_ ? in_a_row_ + 1 : 0;
    last_event_ = elapsed;
    if (in_a_row_ > most_in_a_row) {
      fail_by_chatter(guard, elapsed);
    }
  }

  [[noreturn]] void fail_by_chatter(Index guard, double elapsed) const {
    fail<EvaluationError>(
        guard < shape.events
            ? concat("event ", guard)
            : concat("the limit of state[", limits_[guard - shape.events].state, "]"),
        " chatters at t = ", time_at(elapsed),
        " s: it switches without end, and neither slides nor rests; give it hysteresis");
  }

  double interval_;
  Index count_;                  ///< Of the guards.
  std::vector<double> slack_;    ///< A guard plus its slack is its margin.
  std::vector<bool> fresh_;      ///< See EventSearch.
  std::vector<bool> due_;        ///< Waits for its turn at this instant.
  std::vector<double> instant_;  ///< The derivatives of the instant of the current jump.
  Index immediate_ = -1;         ///< See EventSearch::Found.
  Margins last_;                 ///< At the end of the last step, if still valid.
  double last_event_ = -infinity;
  Index in_a_row_ = 0;
  Bundle values_;
  Bundle within_;
};

}  // namespace greyfit::detail::hybrid
