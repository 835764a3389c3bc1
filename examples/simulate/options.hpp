// The flags of the simulate program, and the model that they describe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "greyfit/analysis/linear_form.hpp"
#include "greyfit/equations/model_columns.hpp"
#include "greyfit/equations/text_system.hpp"
#include "greyfit/report/html.hpp"
#include "support/program.hpp"

namespace simulate {

struct Options {
  std::string model;
  std::string file;
  std::string estimate;
  greyfit::Index run = 1;
  std::vector<std::string> settings;
  std::vector<std::string> columns;
  std::string interpolation = "auto";
  std::optional<double> to;
  std::string predictions;
  bool linear = false;
  std::vector<std::string> at;
  std::optional<double> interval;
  std::string sweep;
  std::optional<double> amplitude;
  std::string drive;
  std::string output;
  greyfit::Index points = 200;
};

void add_options(support::Program& program, Options& options);

// Refuses flags that contradict one another, or that would have no effect.
void check_options(const support::Program& program, const Options& options);

using Signals = std::vector<greyfit::TextModel::Signal>;

// The model with the values of --estimate and --set.
struct Subject {
  greyfit::TextModel text;
  greyfit::FittedModel model;
  std::vector<greyfit::Warning> warnings;  // All so far.

  [[nodiscard]] Signals states() const;

  // What --at says.
  [[nodiscard]] greyfit::OperatingPoint operating_point(const Options& options) const;
};

// A `typed` plan of inputs is held between its rows, unless --interpolation says otherwise.
Subject load_subject(const support::Program& program, const Options& options, bool typed = false);

// What --column says.
greyfit::ModelColumns assigned_columns(const Subject& subject, const Options& options);

// Where a name stands among the signals. Throws UsageError, which begins with `flag`.
greyfit::Index position_among(const Signals& signals, const std::string& name,
                              const std::string& flag);

// NaN becomes null.
support::Json list_of(const Eigen::VectorXd& values);

// With the warnings so far.
greyfit::Report begin_report(const std::string& title, const Subject& subject);

// Prints the warnings, and the results with them.
void finish(support::Program& program, Subject& subject, const std::vector<greyfit::Warning>& more,
            support::Json json);

// The three things that the program does, a file for each.
void run_in_time(support::Program& program, const Options& options);
void run_linear(support::Program& program, const Options& options);
void run_sweep(support::Program& program, const Options& options);

}  // namespace simulate
