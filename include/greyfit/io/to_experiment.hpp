/// @file
/// From a Record to the Experiment that a Problem takes.
#pragma once

#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/experiment.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/io/columns.hpp"

namespace greyfit {

/// Which columns of a record a model sees.
struct ExperimentColumns {
  std::vector<Column> outputs{};  ///< May be left out if only one column of numbers remains.
  std::vector<Column> inputs{};   ///< None for a free response.
};

/// The chosen columns as an experiment, in the file's units. Its axis is the record's, so it is
/// counted from `record.origin`.
///
///     auto run = to_experiment(read_record("decay.csv"), {.outputs = {"angle"}});
///
/// @throws InvalidArgument, naming the file's line, if a time or an input is missing or time does
/// not advance; and with a list of the columns if one is not found or the output is not clear.
[[nodiscard]] Experiment to_experiment(const Record& record, const ExperimentColumns& columns = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/to_experiment-inl.hpp"
#endif
