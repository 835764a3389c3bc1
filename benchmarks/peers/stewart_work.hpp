// The work that both sides of the Stewart rows do, in plain numbers.
#pragma once

namespace stewart_work {

constexpr int samples = 500;

// For each sample: position (3), rotation by columns (9), twist (6) and acceleration (6).
constexpr int state_size = 24;

// The file begins with the joints of base and platform by columns (18 each), gravity (3), the
// platform's mass, centre and central inertia (13), and a leg's m1 c1 I1 m2 c2 I2 and rotor (7).
constexpr int header_size = 59;

}  // namespace stewart_work
