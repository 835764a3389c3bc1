// The readers' options as flags. Only this file knows which optional libraries are there.
#include "greyfit/io/read.hpp"
#include "support/program.hpp"

#ifdef GREYFIT_HAS_MATIO
#include "greyfit/io/mat.hpp"
#endif
#ifdef GREYFIT_HAS_SNDFILE
#include "greyfit/io/wav.hpp"
#endif
#ifdef GREYFIT_HAS_WORKBOOK
#include "greyfit/io/npz.hpp"
#include "greyfit/io/workbook.hpp"
#endif

namespace support {
namespace {

greyfit::ReadOptions wanting(greyfit::ReadOptions options,
                             const std::vector<std::string>& columns) {
  options.columns.assign(columns.begin(), columns.end());
  return options;
}

}  // namespace

void Program::add_read_flags() {
  read_options_ = std::make_shared<greyfit::ReadOptions>();
  greyfit::ReadOptions& options = *read_options_;
  const auto positive = []<Parsable T>(T& target) {
    return [&target](const std::string& word) {
      parse_word(word, target);
      if (target <= 0) {
        throw UsageError("'" + word + "' is not positive");
      }
    };
  };
  const auto delimiter = [&options](const std::string& word) {
    const bool tab = word == "tab" || word == "\\t";
    if (word.size() != 1 && !tab && word != "space") {
      throw UsageError("give one character, tab or space");
    }
    options.delimiter = tab ? '\t' : word == "space" ? ' ' : word[0];
  };
  const auto decimal = [&options](const std::string& word) {
    if (word != "." && word != ",") {
      throw UsageError("give a point or a comma");
    }
    options.decimal_mark = word[0];
  };
  group("Reading files (found from the file unless given)");
  action(
      "--time COLUMN", [&options](const std::string& word) { options.time = word; },
      "The time column, by name or by position from 1");
  action("--rate HZ", positive(options.rate_hz), "The sample rate, for a file without times");
  option("--time-unit UNIT", options.time_unit, "The time column's unit: s, ms, us, ns, min or h");
  action("--delimiter CHAR", delimiter, "What parts the columns: a character, tab or space");
  action("--decimal MARK", decimal, "The decimal mark: . or ,");
  action("--header-line N", positive(options.header_line),
         "The line with the columns' names, from 1");
  action("--data-line N", positive(options.data_line), "The first line of numbers, from 1");
  action("--record N", positive(options.record), "Which record of a file with several, from 1");
  option("--sheet NAME", options.sheet, "Which sheet of a workbook");
  group("Options");
  flags_.insert({{"ReadOptions::time", "--time"},
                 {"ReadOptions::rate_hz", "--rate"},
                 {"ReadOptions::time_unit", "--time-unit"},
                 {"ReadOptions::delimiter", "--delimiter"},
                 {"ReadOptions::decimal_mark", "--decimal"},
                 {"ReadOptions::header_line", "--header-line"},
                 {"ReadOptions::data_line", "--data-line"},
                 {"ReadOptions::record", "--record"},
                 {"ReadOptions::sheet", "--sheet"},
                 {"ExperimentColumns::outputs", "--output"},
                 {"ResponseColumns::phase_unit", "--phase-unit"}});
}

greyfit::ReadOptions Program::read_options() const {
  greyfit::ReadOptions options = read_options_ ? *read_options_ : greyfit::ReadOptions{};
#ifdef GREYFIT_HAS_MATIO
  options.mat_reader = greyfit::read_mat;
  // The reader names what it passes over; HDF5's own account of that would only confuse.
  Mat_LogInitFunc("greyfit", [](int, char*) {});
#endif
#ifdef GREYFIT_HAS_SNDFILE
  options.wav_reader = greyfit::read_wav;
#endif
#ifdef GREYFIT_HAS_WORKBOOK
  options.workbook_reader = greyfit::read_workbook;
  options.npz_reader = greyfit::read_npz;
#endif
  return options;
}

greyfit::Record Program::read_record(const std::string& path,
                                     const std::vector<std::string>& columns) const {
  guard_.reads(path);
  greyfit::Record record = greyfit::read_record(path, wanting(read_options(), columns));
  take_warnings(record);
  return record;
}

std::vector<greyfit::Record> Program::read_records(const std::string& path,
                                                   const std::vector<std::string>& columns) const {
  guard_.reads(path);
  std::vector<greyfit::Record> records =
      greyfit::read_records(path, wanting(read_options(), columns));
  for (greyfit::Record& record : records) {
    take_warnings(record);
  }
  return records;
}

}  // namespace support
