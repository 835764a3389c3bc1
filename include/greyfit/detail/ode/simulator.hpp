/// @file
/// One experiment's simulation behind a virtual interface, in legs that may start from any state.
/// Shooting, threads and the choice of steps are built on this, and so are compiled once.
///
/// A causal Model opts in with a member that is called on its prepared copy:
///
///     std::shared_ptr<const detail::Simulator> simulator(const Experiment& experiment) const;
///
/// Its parameters must end with one for each state, of which each experiment has its own.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "greyfit/core/jacobian_rows.hpp"
#include "greyfit/detail/ode/course.hpp"
#include "greyfit/detail/ode/field.hpp"

namespace greyfit::detail {

/// What the legs of one pass have in common.
struct Sweep {
  std::span<const double> values;  ///< The model's parameters, and then its initial state.
  std::span<const Index> wanted;   ///< The positions of those to differentiate by, in rising order.
  Steps steps = 0;                 ///< For a smooth system; 0 leaves it as it is.
};

/// The samples from `first` up to, but without, `first + count`.
struct Leg {
  Index first = 0;
  Index count = 0;

  /// The state at the first sample. It takes the place of the initial state among the values, in
  /// the derivatives too. Empty for the leg that begins the record.
  std::span<const double> start{};

  /// Gets all outputs of each sample in turn, under the record's own sample numbers.
  JacobianRows* rows = nullptr;

  /// Is set to the state at the next leg's first sample, or else at the last sample: a row for each
  /// state, with the wanted derivatives and then the value.
  Eigen::MatrixXd end{};

  /// Where its simulation starts and stops, among the instants of a course.
  [[nodiscard]] Passage passage(const Course& course) const {
    return {first > 0 ? first + course.lead() : 0,
            std::min(first + count + course.lead(), course.time().size() - 1)};
  }
};

/// The sweep's values, with the leg's start in place of the initial state.
[[nodiscard]] inline std::vector<double> values_for(const Sweep& sweep, const Leg& leg) {
  std::vector<double> values(sweep.values.begin(), sweep.values.end());
  std::ranges::copy_backward(leg.start, values.end());
  return values;
}

/// Puts a block's last column among values that have a column for each output, and whose first row
/// is sample `first`.
inline void store_values(const JacobianBlock& block, Index first, Eigen::MatrixXd& values) {
  for (Index row = 0; row < block.size; ++row) {
    values(block.samples[row] - first, block.outputs[row]) = block.rows(row, block.rows.cols() - 1);
  }
}

class Simulator {
 public:
  struct Traits {
    Index states = 0;
    bool lanes = false;    ///< A batch of legs costs much less than as many single ones.
    bool strides = false;  ///< A step may pass several samples. Otherwise less than 1 is 1.
  };

  /// As many legs as are worth giving to advance() together, if there are lanes.
  static constexpr Index batch = 32;

  /// The samples of a record that is worth cutting up for the sake of lanes.
  static constexpr Index fewest_in_lanes = 20 * batch;

  Simulator(const Traits& of_system, const Course& along) : traits(of_system), course(along) {}
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  virtual ~Simulator() = default;

  /// Whether no event, limit or delay is in force at these values.
  [[nodiscard]] virtual bool smooth(std::span<const double> values) const = 0;

  /// Simulates each leg. Several threads may call this at once.
  /// @throws EvaluationError if a solution blows up or the steps run out.
  virtual void advance(const Sweep& sweep, std::span<Leg> legs) const = 0;

  /// Null if the system offers none.
  [[nodiscard]] virtual std::unique_ptr<Field> field() const { return nullptr; }

  /// The name of an input or an output; empty if it has only its number.
  [[nodiscard]] virtual std::string input_name(Index /*input*/) const { return {}; }
  [[nodiscard]] virtual std::string output_name(Index /*output*/) const { return {}; }

  /// s; the unit of time in which the system's rates are written.
  [[nodiscard]] virtual double time_unit() const { return 1; }

  const Traits traits;
  const Course& course;  ///< The derived class keeps it alive.
};

}  // namespace greyfit::detail
