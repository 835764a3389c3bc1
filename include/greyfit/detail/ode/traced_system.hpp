/// @file
/// A smooth system as the kernels that a LaneMarch plays. Each is made when it is first asked for.
///
/// They work on two kinds of rows:
///
/// - The *state*: for each direction of differentiation, and last for the value, all states; and
///   then the share of its interval that a lane has crossed.
/// - A *sample*: its time; the share of its interval that one step crosses; for each input its
///   Interpolant::knots(), each with its curvature; and for each output the Sample fields.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "greyfit/detail/expression/kernel.hpp"
#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/detail/ode/order.hpp"

namespace greyfit::detail {

/// Where things stand in the rows of a sample, and among the steady variables.
struct LaneLayout {
  enum Sample : std::uint8_t { measured, correction, weight, per_output };
  enum Instant : std::uint8_t { time, stride, knots };

  Index parameters;
  Index inputs;
  Index pieces;  ///< Of an input's cubic, in each interval.
  Index outputs;

  [[nodiscard]] Index knot(Index input, Index piece) const {
    return knots + 2 * (input * pieces + piece);
  }
  [[nodiscard]] Index of_output(Index output) const {
    return knot(inputs, 0) + per_output * output;
  }
  [[nodiscard]] Index sample_rows() const { return of_output(outputs); }

  // After the parameters come these.
  [[nodiscard]] Index first_time() const { return parameters; }
  [[nodiscard]] Index rises(Index input) const { return parameters + 1 + input; }  ///< 0 if held.
  [[nodiscard]] Index scale(Index output) const { return rises(inputs) + output; }
  [[nodiscard]] Index steady() const { return scale(outputs); }
};

/// One may serve any number of experiments and threads.
class TracedSystem {
 public:
  enum class Task : std::uint8_t {
    initialise,  ///< From the state that is given, to that at the start.
    step,        ///< From the state, a sample and the next, to the state after a step.
    leap,        ///< The same where that step crosses the whole interval.
    measure,     ///< From the state and a sample, to a row of the Jacobian for each output.
  };

  /// What a kernel is made for.
  struct Job {
    Task task;
    Index pieces;
    std::vector<Index> wanted;  ///< See Sweep,
    bool rounded;               ///< and likewise.
    bool uniform;               ///< All lanes have the same parameters.

    [[nodiscard]] bool operator<(const Job& other) const {
      return std::tie(task, pieces, wanted, rounded, uniform) <
             std::tie(other.task, other.pieces, other.wanted, other.rounded, other.uniform);
    }
  };

  explicit TracedSystem(Formulas traced, Order of_steps = Order::fourth)
      : formulas(std::move(traced)), order(of_steps) {}

  const Formulas formulas;
  const Order order;

  /// The lanes of its kernels. With fewer, the state of a large system stays in the cache.
  [[nodiscard]] Index lanes() const;

  /// For each state, those whose slopes a step carries on to it. A kernel for all directions of a
  /// large system would outgrow the processor's cache of instructions. So its step leaves these
  /// products out, and has their factors as further results. Empty for a small system.
  [[nodiscard]] const std::vector<std::vector<Index>>& couplings() const;

  /// False if it is so large and dense that its step would take too long to record.
  [[nodiscard]] bool playable() const;

  [[nodiscard]] LaneLayout layout(Index pieces) const {
    return {formulas.parameters, formulas.inputs, pieces, std::ssize(formulas.outputs)};
  }

  GREYFIT_LAZY [[nodiscard]] const expression::Kernel& kernel(const Job& job) const;

 private:
  struct Jets;
  class Writer;

  [[nodiscard]] const Jets& jets() const;

  mutable std::once_flag differentiated_;
  mutable std::shared_ptr<const Jets> jets_;
  mutable std::mutex mutex_;
  mutable std::map<Job, expression::Kernel> kernels_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/traced_system-inl.hpp"
#endif
