/// @file
/// A smooth system as the kernels that a LaneMarch plays. Each is made when it is first asked for.
///
/// They work on three kinds of rows:
///
/// - The *state*: for each direction of differentiation, and last for the value, all states; and
///   then the time elapsed.
/// - A *sample*: its time; for each input its Interpolant::knots(), each with its curvature; and
///   for each output the Sample fields.
/// - An *interval* between two samples: the Interval fields, and the cubics of each input.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "greyfit/detail/expression/kernel.hpp"
#include "greyfit/detail/ode/formulas.hpp"

namespace greyfit::detail {

/// Where things stand in the rows of a sample, and among the steady variables.
struct LaneLayout {
  enum Sample : std::uint8_t { measured, correction, weight, per_output };
  enum Interval : std::uint8_t { steps, start, end, end_time, length, inverse_width, cubics };

  Index parameters;
  Index inputs;
  Index pieces;  ///< Of an input's cubic, in each interval.
  Index outputs;

  [[nodiscard]] Index knot(Index input, Index piece) const {
    return 1 + 2 * (input * pieces + piece);
  }
  [[nodiscard]] Index of_output(Index output) const {
    return knot(inputs, 0) + per_output * output;
  }
  [[nodiscard]] Index sample_rows() const { return of_output(outputs); }
  [[nodiscard]] Index interval_rows() const { return cubics + 4 * inputs * pieces; }

  // After the parameters come these.
  [[nodiscard]] Index first_time() const { return parameters; }
  [[nodiscard]] Index density() const { return parameters + 1; }  ///< Steps in a second.
  [[nodiscard]] Index rounded() const { return parameters + 2; }  ///< See Sweep.
  [[nodiscard]] Index rises(Index input) const { return rounded() + 1 + input; }  ///< 0 if held.
  [[nodiscard]] Index scale(Index output) const { return rises(inputs) + output; }
  [[nodiscard]] Index steady() const { return scale(outputs); }
};

/// One may serve any number of experiments and threads.
class TracedSystem {
 public:
  enum class Task : std::uint8_t {
    initialise,  ///< From the state that is given, to that at the start.
    enter,       ///< From a sample and the next, to the interval between them.
    step,        ///< From the state and an interval, to the state after a step.
    measure,     ///< From the state and a sample, to a row of the Jacobian for each output.
  };

  explicit TracedSystem(Formulas traced) : formulas(std::move(traced)) {}

  const Formulas formulas;

  /// The lanes of its kernels. With fewer, the state of a large system stays in the cache.
  [[nodiscard]] Index lanes() const;

  /// False if it is so large and dense that its step would take too long to record.
  [[nodiscard]] bool playable() const;

  [[nodiscard]] LaneLayout layout(Index pieces) const {
    return {formulas.parameters, formulas.inputs, pieces, std::ssize(formulas.outputs)};
  }

  /// See Sweep for `wanted`.
  GREYFIT_LAZY [[nodiscard]] const expression::Kernel& kernel(
      Task task, Index pieces, std::span<const Index> wanted = {}) const;

 private:
  struct Jets;
  class Writer;

  [[nodiscard]] const Jets& jets() const;

  mutable std::once_flag differentiated_;
  mutable std::shared_ptr<const Jets> jets_;
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<Task, Index, std::vector<Index>>, expression::Kernel> kernels_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/traced_system-inl.hpp"
#endif
