#include "support/responses.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <string_view>
#include <utility>

#include "greyfit/io/to_experiment.hpp"
#include "greyfit/signal/fft.hpp"

namespace support {
namespace {

using greyfit::Channel;
using greyfit::Index;
using greyfit::MeasuredFrf;
using greyfit::Record;
using Channels = std::vector<const Channel*>;

// Whether one of the runs of letters in a name is among `words`, in any case.
bool has_word(const std::string& name, std::initializer_list<std::string_view> words) {
  std::string word;
  for (const unsigned char letter : name + ' ') {
    if (std::isalpha(letter) != 0) {
      word += static_cast<char>(std::tolower(letter));
    } else if (std::ranges::count(words, std::exchange(word, {})) > 0) {
      return true;
    }
  }
  return false;
}

Channels named(const Record& record, std::initializer_list<std::string_view> words) {
  Channels found;
  for (const Channel& channel : record.channels) {
    if (channel.imaginary.size() == 0 && has_word(channel.name, words)) {
      found.push_back(&channel);
    }
  }
  return found;
}

greyfit::Column column_of(const Channel& channel) {
  return channel.position > 0 ? greyfit::Column(channel.position) : "name:" + channel.name;
}

// One response of a file: its record, the columns that hold it, and the first of those.
struct Source {
  const Record* record;
  greyfit::ResponseColumns columns;
  const Channel* lead = nullptr;
  const Channel* coherence = nullptr;
};

// Each complex channel, else each pair of real and imaginary parts, or of magnitude and phase.
std::vector<Source> sources_in(const Record& record, const ResponseFlags& flags) {
  const greyfit::ResponseColumns& given = flags.columns;
  if (!given.real.empty() || !given.imaginary.empty() || !given.magnitude.empty() ||
      !given.phase.empty()) {
    return {{&record, given}};
  }
  std::vector<Source> sources;
  const auto add = [&](const Channel* lead) -> greyfit::ResponseColumns& {
    return sources.emplace_back(Source{&record, given, lead}).columns;
  };
  for (const Channel& channel : record.channels) {
    const bool spectrum =
        !channel.function.empty() ||
        has_word(channel.name, {"cross", "csd", "psd", "spec", "coh", "coherence"});
    if (channel.imaginary.size() > 0 && (!spectrum || !flags.responses.empty())) {
      add(&channel).real = column_of(channel);
    }
  }
  const Channels real = named(record, {"real", "re"});
  const Channels imaginary = named(record, {"imag", "imaginary", "im"});
  const Channels magnitude = named(record, {"magnitude", "mag", "amplitude", "abs"});
  const Channels phase = named(record, {"phase", "angle"});
  for (std::size_t i = 0; real.size() == imaginary.size() && i < real.size(); ++i) {
    greyfit::ResponseColumns& columns = add(real[i]);
    columns.real = column_of(*real[i]);
    columns.imaginary = column_of(*imaginary[i]);
  }
  const bool polar = sources.empty() && magnitude.size() == phase.size();
  for (std::size_t i = 0; polar && i < phase.size(); ++i) {
    greyfit::ResponseColumns& columns = add(magnitude[i]);
    columns.magnitude = column_of(*magnitude[i]);
    columns.phase = column_of(*phase[i]);
  }
  return sources;
}

// The first record's column of that name.
const Channel& find_in(const std::vector<Record>& records, const std::string& name) {
  const auto holder = std::ranges::find_if(
      records, [&](const Record& record) { return greyfit::find_column(record, name) != nullptr; });
  return greyfit::column(holder == records.end() ? records.front() : *holder, name);
}

// Where a file has a coherence for each response, they go together in their order.
void find_coherences(std::vector<Source>& sources, const std::vector<Record>& records) {
  Channels found;
  for (const Record& record : records) {
    for (const Channel& channel : record.channels) {
      if (channel.function == "coherence" || has_word(channel.name, {"coh", "coherence"})) {
        found.push_back(&channel);
      }
    }
  }
  const auto is_spectrum = [](const Source& source) {
    return source.lead != nullptr && has_word(source.lead->name, {"cross"});
  };
  if (std::ssize(found) == std::ssize(sources) - std::ranges::count_if(sources, is_spectrum)) {
    auto next = found.begin();
    for (Source& source : sources) {
      source.coherence = is_spectrum(source) ? nullptr : *next++;
    }
  }
}

std::vector<Source> chosen(const std::vector<Source>& all, const std::vector<Record>& records,
                           const std::vector<std::string>& names) {
  std::vector<Source> sources;
  for (const std::string& name : names) {
    const Channel& first = find_in(records, name);
    const std::size_t before = sources.size();
    std::ranges::copy_if(all, std::back_inserter(sources), [&](const Source& source) {
      return source.lead != nullptr && source.lead == greyfit::find_column(*source.record, name);
    });
    require(sources.size() > before, records.front().name, ": '", first.name,
            "' is not a complex response, nor the first of a pair of columns; use --real with "
            "--imaginary, or --magnitude with --phase");
  }
  return sources;
}

MeasuredFrf response_of(const Source& source, bool several) {
  MeasuredFrf frf{greyfit::to_frequency_response(*source.record, source.columns)};
  if (several && source.lead != nullptr && source.record->channels.size() > 1) {
    frf.name += ", " + source.lead->name;
  }
  if (source.coherence != nullptr) {
    frf.coherence = source.coherence->values;
  }
  if (frf.values.size() > 1 && frf.frequency_hz[0] > frf.frequency_hz[1]) {  // A downward sweep.
    frf.frequency_hz.reverseInPlace();
    frf.values.reverseInPlace();
    frf.coherence.reverseInPlace();
  }
  return frf;
}

std::vector<MeasuredFrf> saved_responses(std::vector<Record> records, const ResponseFlags& flags,
                                         Program& program) {
  const std::string file = records.front().name;
  if (flags.columns.frequency.empty()) {
    const auto lacks_frequency = [](const Record& one) { return !greyfit::frequencies_hz(one); };
    require(!std::ranges::all_of(records, lacks_frequency), file,
            " has no frequency column; name it with --frequency, or for time records give --input "
            "and --output");
    std::erase_if(records, lacks_frequency);
  }
  if (!flags.by.empty()) {
    std::vector<Record> parts;
    for (const Record& record : records) {
      std::ranges::move(greyfit::split_by(record, flags.by), std::back_inserter(parts));
    }
    records = std::move(parts);
  }
  std::vector<Source> sources;
  for (const Record& record : records) {
    program.warn(record.warnings);
    std::ranges::move(sources_in(record, flags), std::back_inserter(sources));
  }
  if (sources.empty()) {  // The library knows more spellings, and else says what is missing.
    sources.push_back({&records.front(), flags.columns});
  }
  find_coherences(sources, records);
  if (!flags.responses.empty()) {
    sources = chosen(sources, records, flags.responses);
  }
  require(flags.coherences.empty() || flags.coherences.size() == sources.size(), file, " has ",
          sources.size(), " responses, so it needs as many of --coherence");
  std::vector<MeasuredFrf> responses;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!flags.coherences.empty()) {
      const std::string& name = flags.coherences[i];
      sources[i].coherence = name == "none" ? nullptr : &find_in(records, name);
    }
    responses.push_back(response_of(sources[i], sources.size() > 1));
  }
  return responses;
}

// A hammer's force has nearly all of its power in a few samples.
bool is_hit(const greyfit::Experiment& record) {
  constexpr double brief = 0.02;  // Of the samples; as many hold 14% of the power of noise.
  Eigen::VectorXd power = (record.inputs.array() - record.inputs.mean()).square();
  const auto count = static_cast<Index>(brief * static_cast<double>(power.size())) + 1;
  std::nth_element(power.begin(), power.begin() + count - 1, power.end(), std::greater{});
  return power.head(count).sum() > power.sum() / 2;
}

// Leaves out the lines above the last at which the force is more than noise.
void cut_to_force(MeasuredFrf& frf, const greyfit::Experiment& hit, Program& program) {
  constexpr double weak = 0.03;  // 30 dB below the spectrum's top; the customary limit is 10 to 20.
  const Eigen::VectorXd force = hit.inputs.array() - hit.inputs.mean();
  const Eigen::VectorXd power = greyfit::real_fft(force).cwiseAbs2();
  const double least = weak * weak * power.maxCoeff();
  Index lines = std::min(power.size(), frf.values.size());
  const Index reach = lines / 100 + 1;  // A mean over these is not fooled by one noisy line.
  while (lines > reach && power.segment(lines - reach, reach).mean() < least) {
    --lines;
  }
  if (lines < frf.values.size()) {
    program.warn({{"weak_force", concat(frf.name, ": the hit has little force above ",
                                        std::round(frf.frequency_hz[lines]),
                                        " Hz, so those lines are left out; --to overrides that")}});
    frf.values.tail(frf.values.size() - lines).setConstant(greyfit::missing);
  }
}

// The records of one file are repeated hits at one point, and are averaged.
MeasuredFrf measured_response(const std::string& file, const std::string& output,
                              const ResponseFlags& flags, Program& program) {
  std::vector<greyfit::Experiment> runs;
  for (const Record& record : program.read_records(file, {output, flags.input})) {
    program.warn(record.warnings);
    runs.push_back(greyfit::to_experiment(
        record, {.outputs = {output}, .inputs = {flags.input}, .needs_time = true}));
  }
  const greyfit::ResponseKind kind = flags.columns.kind.value_or(greyfit::ResponseKind::other);
  const bool hammer = flags.excitation.empty() ? is_hit(runs[0]) : flags.excitation == "hammer";
  require(hammer || runs.size() == 1, file, " holds ", runs.size(),
          " records of continuous excitation; choose one with --record");
  MeasuredFrf frf = hammer ? greyfit::impact_frf(runs, {.kind = kind})
                           : greyfit::estimate_frf(runs[0], {.kind = kind});
  frf.name = concat(file, ", ", output, hammer ? " (hammer)" : " (continuous)");
  if (hammer && !program.given("--to")) {
    cut_to_force(frf, runs[0], program);
  }
  return frf;
}

}  // namespace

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

void ResponseFlags::declare(Program& program) {
  add_column_flags(program, columns);
  program.option(
      "--response COLUMN", responses,
      "A complex channel, or the first column of a pair; may be repeated. All by default");
  program.option("--coherence COLUMN", coherences, "One for each response of a file, or none");
  program.option("--by COLUMN", by, "Splits a long table into a response for each of its values");
  program.choice("--kind KIND", kind, "What the responses are, if the files do not say",
                 {"receptance", "mobility", "accelerance"});
  program.call("ResponseColumns::kind", "--kind");
  program.group("Time records");
  program.option("--input COLUMN", input, "The force");
  program.option("--output COLUMN", outputs, "The motion; may be repeated");
  program.choice("--excitation KIND", excitation, "Found from the force unless given",
                 {"hammer", "continuous"});
  program.add_read_flags();
}

std::vector<MeasuredFrf> ResponseFlags::read(Program& program) const {
  require(input.empty() == outputs.empty(), "time records need both --input and --output");
  for (const char* flag : {"--response", "--coherence", "--by", "--frequency", "--real",
                           "--imaginary", "--magnitude", "--phase", "--phase-unit"}) {
    require(!program.given(flag) || (!files.empty() && input.empty()), flag,
            " is for files of frequency responses");
  }
  require(excitation.empty() || !input.empty(), "--excitation is for time records");
  require(!files.empty() || (input.empty() && kind.empty()), "--input and --kind are for files");
  ResponseFlags flags = *this;
  using greyfit::ResponseKind;
  for (const auto one :
       {ResponseKind::receptance, ResponseKind::mobility, ResponseKind::accelerance}) {
    flags.columns.kind = kind == to_string(one) ? one : flags.columns.kind;
  }
  std::vector<MeasuredFrf> all;
  for (const std::string& file : files) {
    for (const std::string& output : outputs) {
      all.push_back(measured_response(file, output, flags, program));
    }
    if (outputs.empty()) {
      std::ranges::move(saved_responses(program.read_records(file), flags, program),
                        std::back_inserter(all));
    }
  }
  return all;
}

}  // namespace support
