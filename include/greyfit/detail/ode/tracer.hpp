/// @file
/// Finds the formulas of a system that was not written with that in mind.
///
/// Its parameters and states are symbols, but its time and inputs stay plain numbers, as its code
/// may need. It is recorded again with each of those moved, and a constant of the graph that moves
/// along is taken to be linear in them. Any other use, such as a branch on an input, shows when the
/// formulas are compared with the code at every sample. The system then keeps its dual numbers.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "greyfit/detail/expression/symbol.hpp"
#include "greyfit/detail/ode/course.hpp"

namespace greyfit::detail {

class TracedSystem;

/// For one system, and any number of experiments and threads.
class Tracer {
 public:
  /// An instant is the time, the time elapsed and the inputs.
  class Subject {
   public:
    Subject() = default;
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;
    virtual ~Subject() = default;

    /// The rates, the outputs and the state at the start. See Formulas for the variables.
    [[nodiscard]] virtual std::vector<expression::Symbol> record(
        std::span<const expression::Symbol> variables, std::span<const double> instant) const = 0;

    /// The rates and the outputs, for each row.
    virtual void evaluate(std::span<const double> parameters, const Eigen::MatrixXd& states,
                          const Eigen::MatrixXd& instants, Eigen::MatrixXd& results) const = 0;

    /// Then its graph is the same at every instant, and needs no check.
    [[nodiscard]] virtual bool takes_symbols_alone() const = 0;
  };

  /// Null unless formulas give what the subject does, all along the course. `values` are likely
  /// ones of its parameters and then of its `states`.
  GREYFIT_LAZY [[nodiscard]] std::shared_ptr<const TracedSystem> trace(const Subject& subject,
                                                                       const Course& course,
                                                                       std::vector<double> values,
                                                                       Index states);

 private:
  struct Known;

  std::mutex mutex_;
  std::map<Index, std::shared_ptr<Known>> known_;  ///< By the number of inputs.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/tracer-inl.hpp"
#endif
