/// @file
/// Finds every frequency response in the records of a file, with its coherence.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/text.hpp"
#include "greyfit/io/to_frequency_response.hpp"
#include "greyfit/modal/modal_columns.hpp"

namespace greyfit::detail::modal_files {

using Channels = std::vector<const Channel*>;

/// The point of values that have been given the sign of its direction.
[[nodiscard]] inline TestPoint along_axis(const TestPoint& point) {
  return {point.node, std::abs(point.direction)};
}

GREYFIT_LAZY [[nodiscard]] inline Channels named(const Record& record, std::string_view words) {
  Channels found;
  for (const Channel& channel : record.channels) {
    if (channel.imaginary.size() == 0 && reading::has_word(channel.name, words)) {
      found.push_back(&channel);
    }
  }
  return found;
}

[[nodiscard]] inline Column column_of(const Channel& channel) {
  return channel.position > 0 ? Column(channel.position) : "name:" + channel.name;
}

/// One response of a file: its record, the columns that hold it, and the first of those.
struct Source {
  const Record* record;
  ResponseColumns columns;
  const Channel* lead = nullptr;
  const Channel* coherence = nullptr;
};

/// Each complex channel, else each pair of real and imaginary parts, or of magnitude and phase.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Source> sources_in(const Record& record,
                                                                 const ModalColumns& wanted) {
  const ResponseColumns& given = wanted.columns;
  if (!given.real.empty() || !given.imaginary.empty() || !given.magnitude.empty() ||
      !given.phase.empty()) {
    return {{&record, given}};
  }
  std::vector<Source> sources;
  const auto add = [&](const Channel* lead) -> ResponseColumns& {
    return sources.emplace_back(Source{&record, given, lead}).columns;
  };
  for (const Channel& channel : record.channels) {
    const bool spectrum = !channel.function.empty() ||
                          reading::has_word(channel.name, "cross|csd|psd|spec|coh|coherence");
    if (channel.imaginary.size() > 0 && (!spectrum || !wanted.responses.empty())) {
      add(&channel).real = column_of(channel);
    }
  }
  const Channels real = named(record, "real|re");
  const Channels imaginary = named(record, "imag|imaginary|im");
  const Channels magnitude = named(record, "magnitude|mag|amplitude|abs");
  const Channels phase = named(record, "phase|angle");
  for (std::size_t i = 0; real.size() == imaginary.size() && i < real.size(); ++i) {
    ResponseColumns& columns = add(real[i]);
    columns.real = column_of(*real[i]);
    columns.imaginary = column_of(*imaginary[i]);
  }
  const bool polar = sources.empty() && magnitude.size() == phase.size();
  for (std::size_t i = 0; polar && i < phase.size(); ++i) {
    ResponseColumns& columns = add(magnitude[i]);
    columns.magnitude = column_of(*magnitude[i]);
    columns.phase = column_of(*phase[i]);
  }
  return sources;
}

/// The first record's column of that name.
GREYFIT_LAZY [[nodiscard]] inline const Channel& find_in(const std::vector<Record>& records,
                                                         const std::string& name) {
  const auto holder = std::ranges::find_if(
      records, [&](const Record& record) { return find_column(record, name) != nullptr; });
  return column(holder == records.end() ? records.front() : *holder, name);
}

/// Where a file has a coherence for each response, they go together in their order.
GREYFIT_LAZY inline void find_coherences(std::vector<Source>& sources,
                                         const std::vector<Record>& records) {
  Channels found;
  for (const Record& record : records) {
    for (const Channel& channel : record.channels) {
      if (channel.function == "coherence" || reading::has_word(channel.name, "coh|coherence")) {
        found.push_back(&channel);
      }
    }
  }
  const auto is_spectrum = [](const Source& source) {
    return source.lead != nullptr && reading::has_word(source.lead->name, "cross");
  };
  if (std::ssize(found) == std::ssize(sources) - std::ranges::count_if(sources, is_spectrum)) {
    auto next = found.begin();
    for (Source& source : sources) {
      source.coherence = is_spectrum(source) ? nullptr : *next++;
    }
  }
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<Source> chosen(
    const std::vector<Source>& all, const std::vector<Record>& records,
    const std::vector<std::string>& names) {
  std::vector<Source> sources;
  for (const std::string& name : names) {
    const Channel& first = find_in(records, name);
    const std::size_t before = sources.size();
    std::ranges::copy_if(all, std::back_inserter(sources), [&](const Source& source) {
      return source.lead != nullptr && source.lead == find_column(*source.record, name);
    });
    require(sources.size() > before, records.front().name, ": '", first.name,
            "' is not a complex response, nor the first of a pair of columns; use "
            "ResponseColumns::real with ResponseColumns::imaginary, or ResponseColumns::magnitude "
            "with ResponseColumns::phase");
  }
  return sources;
}

GREYFIT_LAZY [[nodiscard]] inline MeasuredFrf response_of(const Source& source, bool several) {
  MeasuredFrf frf{to_frequency_response(*source.record, source.columns)};
  if (several && source.lead != nullptr && source.record->channels.size() > 1) {
    frf.name += ", " + source.lead->name;
  }
  if (source.lead != nullptr) {
    frf.point = along_axis(source.lead->point);
    frf.reference = along_axis(source.lead->reference);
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

GREYFIT_LAZY [[nodiscard]] inline std::vector<MeasuredFrf> saved_responses(
    std::vector<Record> records, const ModalColumns& wanted, std::vector<Warning>& warnings) {
  const std::string file = records.front().name;
  if (wanted.columns.frequency.empty()) {
    const auto lacks_frequency = [](const Record& one) { return !frequencies_hz(one); };
    require(!std::ranges::all_of(records, lacks_frequency), file,
            " has no frequency column; name it with ResponseColumns::frequency");
    std::erase_if(records, lacks_frequency);
  }
  if (!wanted.by.empty()) {
    std::vector<Record> parts;
    for (const Record& record : records) {
      std::ranges::move(split_by(record, wanted.by), std::back_inserter(parts));
    }
    records = std::move(parts);
  }
  std::vector<Source> sources;
  for (const Record& record : records) {
    warnings.insert(warnings.end(), record.warnings.begin(), record.warnings.end());
    std::ranges::move(sources_in(record, wanted), std::back_inserter(sources));
  }
  if (sources.empty()) {  // The library knows more spellings, and else says what is missing.
    sources.push_back({&records.front(), wanted.columns});
  }
  find_coherences(sources, records);
  if (!wanted.responses.empty()) {
    sources = chosen(sources, records, wanted.responses);
  }
  require(wanted.coherences.empty() || wanted.coherences.size() == sources.size(), file, " has ",
          sources.size(), " responses, so it needs as many of ModalColumns::coherences");
  std::vector<MeasuredFrf> responses;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!wanted.coherences.empty()) {
      const std::string& name = wanted.coherences[i];
      sources[i].coherence = name == "none" ? nullptr : &find_in(records, name);
    }
    responses.push_back(response_of(sources[i], sources.size() > 1));
  }
  return responses;
}

}  // namespace greyfit::detail::modal_files
