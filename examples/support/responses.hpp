// The responses or time records of a modal test, with the flags that say which.
#pragma once

#include <string>
#include <vector>

#include "greyfit/modal/modal_columns.hpp"
#include "greyfit/modal/modal_fit.hpp"
#include "support/program.hpp"

namespace support {

// --frequency, --real, --imaginary, --magnitude, --phase and --phase-unit.
void add_column_flags(Program& program, greyfit::ResponseColumns& columns);

// --from, --to, --keep and --drop.
void add_mode_flags(Program& program, greyfit::ModalFit& fit);

struct ResponseFlags {
  std::vector<std::string> files;
  greyfit::ModalColumns wanted;
  std::string kind;
  std::string excitation;
  std::string window;
  std::string estimator;
  greyfit::Index block = 0;
  double period = 0;

  // All but the files, which each program describes for itself.
  void declare(Program& program);

  // Without files it gives an empty test, and refuses the flags above.
  [[nodiscard]] greyfit::ModalTest read(Program& program) const;

  // H1 or H2 of the time records, as the flags say.
  [[nodiscard]] std::vector<greyfit::MeasuredFrf> classical(const greyfit::ModalTest& test) const;

  // The test with those in place of its records, if a flag asks for them.
  [[nodiscard]] greyfit::ModalTest as_asked(greyfit::ModalTest test) const;
};

}  // namespace support
