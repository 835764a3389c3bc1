/// @file
/// Odeint's explicit stepper, on bundles.
#pragma once

#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>

#include "greyfit/detail/ode/error_scale.hpp"
#include "greyfit/detail/ode/flow.hpp"

namespace greyfit::detail::hybrid {

template <int...>
class DormandPrince final : public Stepper {
 public:
  DormandPrince(Flow& flow, ErrorScale& scale) : flow_(flow), scale_(scale) {}

  Attempt attempt(Step& step, bool tiny) override {
    for (Bundle* result : {&step.after, &step.rate_after, &error_}) {
      result->resize(step.before.size());
    }
    const auto system = [this](const Bundle& state, Bundle& rate, double elapsed) {
      flow_.rates(state, elapsed, rate);
    };
    stepper_.do_step(system, step.before, step.rate_before, step.start, step.after, step.rate_after,
                     step.end - step.start, error_);
    scale_.weigh(step.after, tiny);
    const bool finite = all_finite(step.after.data(), std::ssize(step.after));
    const double ratio = finite ? scale_.ratio(error_) : missing;
    return {ratio, step_factor(ratio)};
  }

  void interpolate(const Step& step, double elapsed, Bundle& state) const override {
    state.resize(step.before.size());
    stepper_.calc_state(elapsed, state, step.before, step.rate_before, step.start, step.after,
                        step.rate_after, step.end);
  }

 private:
  Flow& flow_;
  ErrorScale& scale_;
  boost::numeric::odeint::runge_kutta_dopri5<Bundle> stepper_;
  Bundle error_;
};

}  // namespace greyfit::detail::hybrid
