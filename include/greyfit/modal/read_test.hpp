/// @file
/// From the records of files to a ModalTest: every frequency response in them, or their time
/// records.
///
///     const ModalTest test = to_modal_test({read_records("a.unv"), read_records("b.unv")});
#pragma once

#include <filesystem>
#include <vector>

#include "greyfit/modal/modal_columns.hpp"

namespace greyfit {

/// The responses or records of some files, in their order, and within a file in that of its columns
/// or of the names given. The time records of one file are repeats. Forces and motions that state a
/// unit are converted to SI, and turned to point along their axes.
/// @throws InvalidArgument if the columns are not clear or not there, or as to_experiment() and
/// to_frequency_response().
GREYFIT_LAZY [[nodiscard]] ModalTest to_modal_test(const std::vector<std::vector<Record>>& files,
                                                   const ModalColumns& wanted = {});

/// Writes responses that share their frequencies as a table that to_modal_test() reads back: the
/// real and imaginary part of each, numbered from 1, and their coherences if all have one.
/// @throws InvalidArgument if there is none, or their frequencies differ; FileError.
GREYFIT_LAZY void save_responses(const std::filesystem::path& path,
                                 const std::vector<MeasuredFrf>& responses);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/modal/read_test-inl.hpp"
#endif
