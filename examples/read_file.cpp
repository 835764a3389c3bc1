// Opens a measurement file and makes the experiment that a fit takes.
//
//     read_file FILE COLUMN
#include <iostream>

#include "greyfit/io/read.hpp"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: read_file FILE COLUMN\n";
    return 2;
  }
  try {
    const greyfit::Record record = greyfit::read_record(argv[1]);
    for (const greyfit::Warning& warning : record.warnings) {
      std::cerr << warning.message << '\n';
    }
    const greyfit::Experiment run = greyfit::to_experiment(record, {.outputs = {argv[2]}});
    std::cout << run.samples() << " samples up to " << run.axis[run.samples() - 1] << " s\n";
  } catch (const greyfit::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
