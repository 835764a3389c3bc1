// The frequency responses in files of any kind, with the flags that say which.
#pragma once

#include <string>
#include <vector>

#include "greyfit/io/to_frequency_response.hpp"
#include "greyfit/signal/frf.hpp"
#include "support/program.hpp"

namespace support {

// --frequency, --real, --imaginary, --magnitude, --phase and --phase-unit.
void add_column_flags(Program& program, greyfit::ResponseColumns& columns);

struct ResponseFlags {
  std::vector<std::string> files;
  std::vector<std::string> responses;
  std::vector<std::string> coherences;
  std::string by;
  std::string kind;
  greyfit::ResponseColumns columns;
  std::string input;
  std::vector<std::string> outputs;
  std::string excitation;

  // All but the files, which each program describes for itself.
  void declare(Program& program);

  // In the order of the files, and within a file in that of its columns or of the flags.
  // Without files it gives none, and refuses the flags above.
  [[nodiscard]] std::vector<greyfit::MeasuredFrf> read(Program& program) const;
};

}  // namespace support
