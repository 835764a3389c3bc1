/// @file
/// Which columns of a file hold a modal test; see modal/read_test.hpp.
#pragma once

#include <string>
#include <vector>

#include "greyfit/io/to_frequency_response.hpp"
#include "greyfit/modal/modal_test.hpp"

namespace greyfit {

/// What to take from each file. With no `inputs` or `outputs`, those are its frequency responses,
/// or every channel if it has only time records.
struct ModalColumns {
  ResponseColumns
      columns{};  ///< Where the headings do not say. Its `kind` serves time records too.
  std::vector<std::string> responses{};   ///< Complex channels, or the first columns of pairs.
  std::vector<std::string> coherences{};  ///< One for each response of a file, or `none`.
  std::string by{};                       ///< Splits a long table by the values of this column.
  std::vector<std::string> inputs{};      ///< The forces of time records.
  std::vector<std::string> outputs{};     ///< Their motions; by default all other channels.
  ForceKind excitation = ForceKind::automatic;  ///< See ForceKind.
  Index repeats = 1;  ///< So many files in a row hold time records of the same arrangement.
};

}  // namespace greyfit
