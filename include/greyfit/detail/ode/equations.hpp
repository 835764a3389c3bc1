/// @file
/// A system behind a virtual interface and with sizes known at run time, so that the implicit
/// method, events and delays are compiled once and not for each system and scalar.
#pragma once

#include <span>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit::detail::hybrid {

/// Numbers one after another, each as Shape::lanes doubles: its value, and then its derivatives.
using Bundle = std::vector<double>;

struct Shape {
  Index states;
  Index events;
  Index lanes;
};

/// Where the equations are evaluated; see OdePoint.
struct Situation {
  double time;
  double elapsed;
  const Bundle& state;
  const Bundle& inputs;
  std::span<const double> sides;
  std::span<const double> held;
};

/// A system at one set of parameters. Each function gives its result the right size.
class Equations {
 public:
  explicit Equations(const Shape& sizes) : shape(sizes) {}
  Equations(const Equations&) = delete;
  Equations& operator=(const Equations&) = delete;
  virtual ~Equations() = default;

  virtual void rates(const Situation& at, Bundle& rates) const = 0;
  virtual void outputs(const Situation& at, Bundle& outputs) const = 0;
  virtual void conditions(const Situation& at, Bundle& conditions) const = 0;

  /// The state just after the condition of `event` has fallen through zero.
  virtual void reset(Index event, const Situation& at, Bundle& state) const = 0;

  Shape shape;
  Bundle lower;                ///< The limits of the states; empty if there are none.
  Bundle upper;                ///< Likewise.
  Bundle delays;               ///< s, for each input; empty if there are none.
  std::vector<double> before;  ///< The inputs before the record; NaN or none for the first sample.
};

}  // namespace greyfit::detail::hybrid
