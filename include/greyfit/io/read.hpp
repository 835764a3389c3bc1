/// @file
/// Opens a measurement file as the instrument saved it. The content shows the format, whatever
/// the file is called: delimited text, LabVIEW LVM, Universal File 58 and 58b, Touchstone,
/// NumPy, Excel, MATLAB or WAV.
///
///     const Record record = read_record("decay.csv");
///     const Experiment run = to_experiment(record, {.outputs = {"angle"}});
///
/// Whatever a reader assumes or passes over is in Record::warnings. Where it cannot tell, it throws
/// and names the line and the member of ReadOptions that settles it.
#pragma once

#include <filesystem>
#include <istream>
#include <string>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/io/columns.hpp"
#include "greyfit/io/read_options.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/io/to_frequency_response.hpp"

namespace greyfit {

/// Every record in a stream, which should be in binary mode. `name` stands for it in messages.
/// @throws FileError if the content is damaged, ambiguous or beyond the limits.
/// @throws InvalidArgument if the options do not fit it.
GREYFIT_LAZY [[nodiscard]] std::vector<Record> read_records(std::istream& stream,
                                                            const std::string& name,
                                                            const ReadOptions& options = {});

/// Every record in a file: one for a plain table, and one for each sheet of a workbook, each
/// hit or other function of a Universal File, each separate segment of an LVM file, or each trace
/// with times of its own.
/// @throws FileError if the file cannot be read, or is damaged, ambiguous or beyond the limits.
/// @throws InvalidArgument if the options do not fit it.
GREYFIT_LAZY [[nodiscard]] std::vector<Record> read_records(const std::filesystem::path& path,
                                                            const ReadOptions& options = {});

/// The one record in a file, or the one that `options.record` or `options.columns` chooses.
/// Functions of a Universal File that share an axis become the channels of one record. Where some
/// channels of an LVM file are not on its time column, the others are taken, with a warning.
/// @throws FileError as read_records() does, and with a list of the records if there are several.
GREYFIT_LAZY [[nodiscard]] Record read_record(const std::filesystem::path& path,
                                              const ReadOptions& options = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/io/read-inl.hpp"
#endif
