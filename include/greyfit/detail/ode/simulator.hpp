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
#include <utility>
#include <vector>

#include "greyfit/core/jacobian_rows.hpp"
#include "greyfit/detail/ode/course.hpp"
#include "greyfit/detail/ode/field.hpp"

namespace greyfit::detail {

struct Formulas;

/// What the legs of one pass have in common.
struct Sweep {
  std::span<const double> values;  ///< The model's parameters, and then its initial state.
  std::span<const Index> wanted;   ///< The positions of those to differentiate by, in rising order.
  Steps steps = 0;                 ///< For a smooth system; 0 leaves it as it is.

  /// In lanes, a slope that jumps within a step takes its mean over that step. The derivatives are
  /// then an order nearer to the true ones, but no longer those of the very steps.
  bool rounded = false;

  /// Where lanes share out a long leg, the gaps that its pieces may leave, as a share of a state.
  double tolerance = Integration{}.tolerance;
};

/// The samples from `first` up to, but without, `first + count`.
struct Leg {
  Index first = 0;
  Index count = 0;

  /// The state at the first sample. It takes the place of the initial state among the values, in
  /// the derivatives too. Empty for the leg that begins the record.
  std::span<const double> start{};

  /// Gets the outputs, under the record's own sample numbers. Null if only the end is wanted.
  JacobianRows* rows = nullptr;

  /// Is set to the state at the next leg's first sample, or else at the last sample: a row for each
  /// state, with the wanted derivatives and then the value.
  Eigen::MatrixXd end{};

  Eigen::MatrixXd factor{};  ///< See Simulator::compare().

  [[nodiscard]] bool reports(Index sample) const {
    return rows != nullptr && sample < first + count;
  }

  /// Where its simulation starts and stops, among the instants of a course.
  [[nodiscard]] Passage passage(const Course& course) const {
    return {first > 0 ? first + course.lead() : 0,
            std::min(first + count + course.lead(), course.time().size() - 1)};
  }
};

/// Makes a residual of an output: (value + correction - measured) weight scale. The first three are
/// in the order of Measurements, the others have an entry for each output, and any may be empty.
struct Comparison {
  std::span<const double> measured{};
  std::span<const double> correction{};
  std::span<const double> weights{};
  std::span<const double> scales{};
  std::span<const double> sds{};  ///< Take a residual back to the output's own unit.
  bool by_products = false;       ///< The factors may come as in numeric/gram.hpp.
};

/// A motion, and how a small change of its state goes on and is read. Each sample has a column:
/// the state; the slopes of the next state, by one state after another; and for each output its
/// slopes by the states, and its value.
using Track = Eigen::MatrixXd;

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
    Index lanes = 0;          ///< So many legs cost little more than one.
    bool continuous = false;  ///< Its rates and outputs are known to have no jump.
  };

  /// The samples of a record that is worth cutting up for the sake of lanes.
  static constexpr Index fewest_in_lanes = 640;

  /// How many legs to cut them into: whole batches, or a part of one for a short record.
  [[nodiscard]] Index legs_for(Index samples) const {
    constexpr Index shortest = 250;  // Fewer samples do not repay the work of linking a leg.
    const Index group =
        std::clamp(samples / (8 * shortest) * 8, Index{8}, std::max<Index>(8, traits.lanes));
    return group * (1 + (samples - 1) / (2 * group * shortest));
  }

  Simulator(const Traits& of_system, const Course& along) : traits(of_system), course(along) {}
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  virtual ~Simulator() = default;

  /// Whether no event, limit or delay is in force at these values.
  [[nodiscard]] virtual bool smooth(std::span<const double> values) const = 0;

  /// Simulates each leg. Several threads may call this at once.
  /// @throws EvaluationError if a solution blows up or the steps run out.
  virtual void advance(const Sweep& sweep, std::span<Leg> legs) const = 0;

  /// Sets Leg::end, and the leg's samples in columns: for each output, the wanted derivatives and
  /// then the value. @throws EvaluationError as advance() does.
  virtual void tabulate(const Sweep& sweep, Leg& leg, std::span<double* const> columns) const;

  /// The same for a sweep that wants no derivatives.
  void predict(const Sweep& sweep, Leg& leg, Eigen::MatrixXd& outputs) const;

  /// A short cut that only lanes offer; it returns false if it has done nothing. For legs that
  /// follow one another, it sets Leg::end and a column of `residuals` for each output. If anything
  /// was measured, Leg::factor is the triangular factor of a leg's rows, residuals last.
  virtual bool compare(const Sweep& /*sweep*/, std::span<Leg> /*legs*/,
                       const Comparison& /*comparison*/, Eigen::MatrixXd& /*residuals*/) const {
    return false;
  }

  /// Fills a leg's columns of the track. The sweep wants all states, and nothing else.
  virtual void linearise(const Sweep& sweep, const Leg& whole, Track& track) const;

  /// Null if the system offers none.
  [[nodiscard]] virtual std::unique_ptr<Field> field() const { return nullptr; }

  /// Null unless they are known to hold along the course.
  [[nodiscard]] virtual const Formulas* formulas() const { return nullptr; }

  /// The name of an input or an output; empty if it has only its number.
  [[nodiscard]] virtual std::string input_name(Index /*input*/) const { return {}; }
  [[nodiscard]] virtual std::string output_name(Index /*output*/) const { return {}; }

  /// s; the unit of time in which the system's rates are written.
  [[nodiscard]] virtual double time_unit() const { return 1; }

  const Traits traits;
  const Course& course;  ///< The derived class keeps it alive.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/simulator-inl.hpp"
#endif
