/// @file
/// From the records in files to the experiments of a TextModel, in the model's units.
///
///     ModelColumns columns(model);
///     columns.assign("force", "load cell");
///     const ModelRun run = columns.read(read_record("rig.csv"));
///     const Estimate fit = LeastSquares{}.estimate(Problem{model, run.experiment});
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/equations/text_model.hpp"

namespace greyfit {

/// A record as a model sees it.
struct ModelRun {
  Experiment experiment{};  ///< Its time is in s.
  double origin = 0;  ///< s. The file's time less the experiment's; 0 for a model that reads `t`.
  /// What had to be chosen: `assumed_unit` for a column, `time_unit` where the file's is not that
  /// of the results, and `clock_time` where `t` is a clock's.
  std::vector<Warning> warnings{};
};

/// Finds the column of each input and output, and converts it to the unit that the model declares
/// or implies. Where the model has none, the numbers are those of the first record that states a
/// unit, and later records are converted to that.
class ModelColumns {
 public:
  /// Each input and output starts with the column of its own name.
  explicit ModelColumns(const TextModel& model);

  /// Gives an input or output another column, by name or position.
  /// @throws InvalidArgument if the model has none of that name.
  void assign(std::string_view signal, std::string column);

  /// The columns of the inputs, and then those of the outputs.
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

  /// The inputs and the outputs.
  /// @throws InvalidArgument as to_experiment() does, and if a unit cannot be converted.
  GREYFIT_LAZY [[nodiscard]] ModelRun read(const Record& record);

  /// The inputs alone, for a simulation. @throws InvalidArgument as read() does.
  GREYFIT_LAZY [[nodiscard]] ModelRun read_inputs(const Record& record);

  /// The units of the outputs that were read; empty where neither side states one.
  [[nodiscard]] std::vector<std::string> output_units() const;

 private:
  GREYFIT_LAZY [[nodiscard]] ModelRun read(const Record& record, Index count);
  GREYFIT_LAZY [[nodiscard]] const Channel& channel(const Record& record, Index k) const;
  GREYFIT_LAZY [[nodiscard]] Conversion to_model(const Record& record, Index k,
                                                 std::vector<Warning>& warnings);
  GREYFIT_LAZY void place_in_time(const Record& record, ModelRun& run) const;

  TextModel model_;
  std::vector<TextModel::Signal> signals_;  ///< With the units that have been read.
  Index inputs_;
  std::vector<std::string> columns_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/equations/model_columns-inl.hpp"
#endif
