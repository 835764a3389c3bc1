/// @file
/// Differential equations that are read at run time, with no compiler in the loop.
///
///     const TextModel model(R"(
///       parameter damping = 0.1 in 0:inf [1/s]
///       parameter stiffness = 30 [1/s^2]
///       state q = 1 [m]
///       state v = 0 [m/s]
///       q' = v
///       v' = -damping*v - stiffness*sin(q)
///       output angle = q
///     )");
///     const Estimate fit = LeastSquares{}.estimate(Problem{model, run});
///
/// docs/equations.md has the format and its limits.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/estimate/curve.hpp"
#include "greyfit/estimate/disturbance.hpp"

namespace greyfit {

namespace detail::equations {
struct CompiledModel;
}

/// A Model that serves wherever an OdeModel does, in Kalman filters too, and is simulated in the
/// same way, with exact derivatives. Its parameters are those of the text, those of its curves,
/// and then the initial states, each in the order written. Every value is in the unit that the text
/// gives it, but an experiment's time is always in s: ModelColumns makes one from a Record. Copies
/// are cheap.
class TextModel {
 public:
  static constexpr bool causal = true;  ///< See Model.

  /// An input or an output.
  struct Signal {
    std::string name{};  ///< As in the text.
    std::string unit{};  ///< As the text gives or implies it; empty if it does neither.
    Index line = 0;      ///< Where it is declared, from 1.
    Index column = 0;    ///< Likewise.
  };

  /// Reads the equations. `name` stands for their file in messages.
  /// @throws FileError with line, column and cause at the first mistake, or beyond a limit.
  explicit TextModel(std::string_view text, const Integration& integration = {},
                     std::string_view name = "model");

  /// How it is integrated.
  [[nodiscard]] const Integration& integration() const { return integration_; }

  /// The same model, integrated in another way.
  [[nodiscard]] TextModel with_integration(const Integration& integration) const {
    TextModel copy = *this;
    copy.integration_ = integration;
    copy.simulator_ = nullptr;
    return copy;
  }

  /// See Model.
  [[nodiscard]] const std::vector<Parameter>& parameters() const;

  /// See Model.
  [[nodiscard]] Index outputs() const;

  /// The number of states.
  [[nodiscard]] Index states() const;

  /// What the columns of Experiment::inputs must hold.
  [[nodiscard]] std::vector<Signal> input_signals() const;

  /// What the columns of Experiment::outputs must hold.
  [[nodiscard]] std::vector<Signal> output_signals() const;

  /// The unit of `t`, and of time in the rates: `s`, unless the declared units share another.
  [[nodiscard]] const std::string& time_unit() const;

  /// The `curve` statements. Each is a straight line until fit_curves() has shaped it.
  [[nodiscard]] const std::vector<Curve>& curves() const;

  /// The model with a new parameter times `term` added to the rate of a state, counted from 0.
  /// @param value What the term's coefficient starts at, in the state's unit per second. The
  /// parameter itself gets the unit that its equation needs.
  /// @param name The parameter's; if empty, `v_term` for a state `v`, and then `v_term2`, ...
  /// @throws InvalidArgument if there is no such state; FileError if the term has a mistake.
  [[nodiscard]] TextModel with_term(Index state, std::string_view term, double value,
                                    std::string name = {}) const;

  /// The `noise` statements, for PredictionError. An output that is a state's rate reads its noise.
  [[nodiscard]] std::vector<Disturbance> disturbances() const;

  /// Whether a state, counted from 0, is fixed by a formula of parameters. Its entry among
  /// parameters() then has no effect. @throws InvalidArgument if there is no such state.
  [[nodiscard]] bool starts_from_formula(Index state) const;

  /// The state at the start, for these values of parameters().
  /// @throws InvalidArgument unless there is a value for each.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd initial_state(const Eigen::VectorXd& values) const;

  /// What is allowed but may be a slip: `unused_name` for a name that nothing uses,
  /// `unlike_dimensions` for terms whose units do not agree, `assumed_unit` for a number or a name
  /// whose unit had to be chosen, and `noise_unusable` for noise that a Kalman filter cannot
  /// follow.
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// The text, as lines of UTF-8 that are safe to print.
  [[nodiscard]] const std::vector<std::string>& lines() const;

  /// What is not smooth, in words: each reset, switch, kink, limit and delay, with its line.
  [[nodiscard]] std::vector<std::string> events() const;

  /// The same system as C++ for an OdeModel: a header with one struct, whose name is made of
  /// `name`. A name that C++ does not allow is changed in the code, but not in the results.
  /// @param unknowns In place of parameters(), to give the code other starts and bounds.
  /// @throws InvalidArgument if they are given, but not one for each.
  GREYFIT_LAZY [[nodiscard]] std::string to_cpp(std::string_view name = "System",
                                                std::span<const Parameter> unknowns = {}) const;

  /// See Model. The copy refers to `experiment`, and must not outlive it.
  /// @throws InvalidArgument as OdeModel does, and if the experiment lacks an input.
  [[nodiscard]] TextModel prepare(const Experiment& experiment) const;

  /// See Model. @throws EvaluationError if the solution blows up or the steps run out.
  void predict(std::span<const double> values, const Experiment& experiment,
               Eigen::MatrixXd& predicted) const;

  /// See Model.
  void jacobian(std::span<const double> values, const Experiment& experiment,
                JacobianRows& rows) const;

  /// @cond
  [[nodiscard]] std::shared_ptr<const detail::Simulator> simulator(
      const Experiment& experiment) const;
  GREYFIT_LAZY [[nodiscard]] detail::ErasedOdeModel erased() const;
  [[nodiscard]] std::vector<double> arguments_of(Index curve, const Eigen::VectorXd& values,
                                                 const Experiment& experiment) const;
  /// @endcond

 private:
  friend class ModelColumns;

  std::shared_ptr<const detail::equations::CompiledModel> compiled_;
  Integration integration_;
  std::shared_ptr<const detail::Simulator>
      simulator_;  ///< Of the experiment that it is prepared for.
};

/// The model in a file. @throws FileError if it cannot be read, and as TextModel does.
[[nodiscard]] TextModel read_model(const std::filesystem::path& path,
                                   const Integration& integration = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/equations/text_model-inl.hpp"
#endif
