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
  std::vector<Column> outputs{};   ///< May be left out if only one column of numbers remains.
  std::vector<Column> inputs{};    ///< None for a free response.
  bool needs_time = false;         ///< Refuse a record whose axis is not time, such as one in Hz.
  bool allow_stray_times = false;  ///< Accept a first or last time that lies far from the others.
};

/// The record's axis, if a fit can run along it. A time is stray if it is among the first or last
/// three, and over 1000 usual steps and the rest's whole span away from evenly sampled others.
/// @throws InvalidArgument if there is no axis; and, naming the file's line, if a value is missing,
/// or a time does not advance or is stray.
GREYFIT_LAZY [[nodiscard]] const Channel& checked_axis(const Record& record,
                                                       bool allow_stray_times = false);

/// The chosen columns as an experiment, in the file's units. Its axis is the record's, so it is
/// counted from `record.origin`, and is in Hz for a resonance curve: see `needs_time`.
///
///     auto run = to_experiment(read_record("decay.csv"), {.outputs = {"angle"}});
///
/// @throws InvalidArgument, naming the file's line, as checked_axis() does, and if an input is
/// missing or a value is beyond 1e100; and with a list of the columns if one is not found or the
/// output is not clear.
GREYFIT_LAZY [[nodiscard]] Experiment to_experiment(const Record& record,
                                                    const ExperimentColumns& columns = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/to_experiment-inl.hpp"
#endif
