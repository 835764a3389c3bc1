#include "support/responses.hpp"

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <map>
#include <utility>

#include "greyfit/modal/read_test.hpp"

namespace support {

void add_column_flags(Program& program, greyfit::ResponseColumns& columns) {
  const auto add = [&](const std::string& name, greyfit::Column& target, const std::string& help) {
    program.action(
        "--" + name + " COLUMN", [&target](const std::string& word) { target = word; }, help);
    program.call("ResponseColumns::" + name, "--" + name);
  };
  program.group("The columns of a response (found by their names unless given)");
  add("frequency", columns.frequency, "In Hz, unless its heading says otherwise");
  add("real", columns.real, "The real part, or a complex channel");
  add("imaginary", columns.imaginary, "The imaginary part");
  add("magnitude", columns.magnitude, "Linear, unless its heading says dB");
  add("phase", columns.phase, "The phase");
  program.choice("--phase-unit UNIT", columns.phase_unit,
                 "Of a phase column whose heading does not say", {"deg", "rad"});
}

void add_mode_flags(Program& program, greyfit::ModalFit& fit) {
  program.option("--from HZ", fit.band_hz.lower, "Leave out the lines below");
  program.option("--to HZ", fit.band_hz.upper, "Leave out the lines above");
  program.list("--keep HZ,...", fit.keep_hz, "Give these peaks as modes");
  program.list("--drop HZ,...", fit.drop_hz, "Leave out the modes nearest to these");
}

void ResponseFlags::declare(Program& program) {
  add_column_flags(program, wanted.columns);
  program.option(
      "--response COLUMN", wanted.responses,
      "A complex channel, or the first column of a pair; may be repeated. All by default");
  program.option("--coherence COLUMN", wanted.coherences,
                 "One for each response of a file, or none");
  program.option("--by COLUMN", wanted.by,
                 "Splits a long table into a response for each of its values");
  program.choice("--kind KIND", kind, "What the responses are, if the files do not say",
                 {"receptance", "mobility", "accelerance"});
  program.group("Time records");
  program.option("--input COLUMN", wanted.inputs,
                 "A force; may be repeated. None fits the outputs alone");
  program.option("--output COLUMN", wanted.outputs,
                 "A motion; may be repeated. All the others by default");
  program.choice("--excitation KIND", excitation, "Found from the force unless given",
                 {"hammer", "continuous"});
  program.option("--repeats N", wanted.repeats,
                 "So many files in a row repeat the same measurement");
  program.group(
      "A classical FRF of time records (by default they are fitted whole, with no window)");
  program.choice("--estimator NAME", estimator,
                 "h1 for noise on the output, h2 for noise on the force", {"h1", "h2"});
  program.choice("--window NAME", window, "On each block; hann unless given",
                 {"rectangular", "hamming", "hann", "blackman", "flat_top"});
  program.option("--block SAMPLES", block, "The length of a block");
  program.option("--period SECONDS", period,
                 "Of a periodic force: blocks of that length, with no window");
  program.call("ResponseColumns::kind", "--kind");
  program.call("ModalColumns::coherences", "--coherence");
  program.call("ModalColumns::inputs", "--input");
  program.call("ModalColumns::repeats", "--repeats");
  program.add_read_flags();
}

greyfit::ModalTest ResponseFlags::read(Program& program) const {
  using greyfit::ResponseKind;
  const auto allow = [&](std::initializer_list<const char*> flags, bool allowed,
                         const char* purpose) {
    for (const char* flag : flags) {
      require(allowed || !program.given(flag), flag, " is for ", purpose);
    }
  };
  allow({"--input", "--output", "--kind", "--repeats"}, !files.empty(), "files");
  allow({"--excitation", "--estimator", "--window", "--block", "--period"}, !wanted.inputs.empty(),
        "time records with --input");
  allow({"--window", "--block"}, !program.given("--period"), "a force that has no --period");
  require(!program.given("--block") || block > 0, "--block must be positive");
  require(!program.given("--period") || period > 0, "--period must be positive");
  greyfit::ModalColumns columns = wanted;
  for (const auto one :
       {ResponseKind::receptance, ResponseKind::mobility, ResponseKind::accelerance}) {
    columns.columns.kind = kind == to_string(one) ? one : columns.columns.kind;
  }
  if (!excitation.empty()) {
    columns.excitation =
        excitation == "hammer" ? greyfit::ForceKind::hammer : greyfit::ForceKind::continuous;
  }
  std::vector<std::string> names = wanted.outputs;
  names.insert(names.end(), wanted.inputs.begin(), wanted.inputs.end());
  std::vector<std::vector<greyfit::Record>> records;
  records.reserve(files.size());
  for (const std::string& file : files) {
    records.push_back(program.read_records(file, names));
  }
  greyfit::ModalTest test = greyfit::to_modal_test(records, columns);
  allow({"--response", "--coherence", "--by", "--frequency", "--real", "--imaginary", "--magnitude",
         "--phase", "--phase-unit"},
        !test.responses.empty(), "files of frequency responses");
  return test;
}

std::vector<greyfit::MeasuredFrf> ResponseFlags::classical(const greyfit::ModalTest& test) const {
  using greyfit::Window;
  const std::map<std::string, Window> windows{{"", Window::hann},
                                              {"hann", Window::hann},
                                              {"rectangular", Window::rectangular},
                                              {"hamming", Window::hamming},
                                              {"blackman", Window::blackman},
                                              {"flat_top", Window::flat_top}};
  const greyfit::FrfOptions options{
      .estimator = estimator == "h2" ? greyfit::FrfEstimator::h2 : greyfit::FrfEstimator::h1,
      .welch = {.segment_length = block, .window = windows.at(window)},
      .period = period};
  std::vector<greyfit::MeasuredFrf> all = test.responses;
  for (greyfit::ModalRecord record : test.records) {
    record.excitation = window.empty() ? record.excitation : greyfit::ForceKind::continuous;
    std::ranges::move(greyfit::frequency_responses(record, options), std::back_inserter(all));
  }
  return all;
}

greyfit::ModalTest ResponseFlags::as_asked(greyfit::ModalTest test) const {
  if (!estimator.empty() || !window.empty() || block > 0 || period > 0) {
    test.responses = classical(test);
    test.records.clear();
  }
  return test;
}

}  // namespace support
