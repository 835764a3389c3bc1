// emitted/NAME.inc is what `fit NAME.txt --emit-cpp` prints, and a test keeps it so.
#pragma once

// What they include must come first, outside the namespace.
#include <array>
#include <numbers>

#include "greyfit/estimate/curve.hpp"
#include "greyfit/estimate/disturbance.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace emitted {
#include "equations/emitted/awkward.inc"
#include "equations/emitted/boehm.inc"
#include "equations/emitted/bouc_wen.inc"
#include "equations/emitted/bouncing_ball.inc"
#include "equations/emitted/double_pendulum.inc"
#include "equations/emitted/lugre.inc"
#include "equations/emitted/pendulum.inc"
#include "equations/emitted/tanks.inc"
}  // namespace emitted
