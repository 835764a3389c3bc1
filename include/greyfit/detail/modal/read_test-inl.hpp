/// @file
/// The bodies of modal/read_test.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/units.hpp"
#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/modal/saved_responses.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/io/write_file.hpp"
#include "greyfit/modal/read_test.hpp"

namespace greyfit {
namespace detail::modal_files {

/// Brings a column to SI and to the direction of its axis, and says what it is.
GREYFIT_LAZY [[nodiscard]] inline ModalChannel convert(const Channel& channel,
                                                       Eigen::Ref<Eigen::VectorXd> values) {
  const std::array<std::pair<Dimensions, ResponseKind>, 4> kinds{
      {{dimension::acceleration, ResponseKind::accelerance},
       {dimension::velocity, ResponseKind::mobility},
       {dimension::length, ResponseKind::receptance},
       {dimension::force, ResponseKind::other}}};
  values *= channel.point.direction < 0 ? -1 : 1;
  for (const auto& [dimensions, kind] : kinds) {
    if (const std::optional<Unit> unit = find_unit(channel.unit, dimensions)) {
      values *= unit->factor;
      return {channel.name, kind, along_axis(channel.point)};
    }
  }
  return {channel.name, ResponseKind::other, along_axis(channel.point), channel.unit};
}

GREYFIT_LAZY [[nodiscard]] inline Channels columns_named(const Record& record,
                                                         const std::vector<std::string>& names) {
  Channels found;
  found.reserve(names.size());
  for (const std::string& name : names) {
    found.push_back(&column(record, name));
  }
  return found;
}

GREYFIT_LAZY inline void add_run(ModalRecord& target, const Record& record,
                                 const ModalColumns& wanted, std::vector<Warning>& warnings) {
  warnings.insert(warnings.end(), record.warnings.begin(), record.warnings.end());
  const Channels inputs = columns_named(record, wanted.inputs);
  Channels outputs = columns_named(record, wanted.outputs);
  for (const Channel& channel : record.channels) {
    if (wanted.outputs.empty() && channel.labels.empty() &&
        std::ranges::count(inputs, &channel) == 0) {
      outputs.push_back(&channel);
      if (inputs.empty() && find_unit(channel.unit, dimension::force)) {
        warnings.push_back({"force_as_output", concat(record.name, ": '", channel.name,
                                                      "' is fitted as a response; if it is the "
                                                      "force, name it with ModalColumns::inputs")});
      }
    }
  }
  require(!outputs.empty(), record.name, " has no column for an output");
  ExperimentColumns columns{.needs_time = true};
  const auto to_column = [](const Channel* channel) { return column_of(*channel); };
  std::ranges::transform(outputs, std::back_inserter(columns.outputs), to_column);
  std::ranges::transform(inputs, std::back_inserter(columns.inputs), to_column);
  Experiment& run = target.runs.emplace_back(to_experiment(record, columns));
  target.inputs.clear();
  target.outputs.clear();
  bool by_force = true;  // An input that states no unit is taken for a force.
  for (Index k = 0; k < std::ssize(inputs); ++k) {
    target.inputs.push_back(convert(*inputs[k], run.inputs.col(k)));
    by_force =
        by_force && (inputs[k]->unit.empty() || find_unit(inputs[k]->unit, dimension::force));
  }
  for (Index k = 0; k < std::ssize(outputs); ++k) {
    ModalChannel& output = target.outputs.emplace_back(convert(*outputs[k], run.outputs.col(k)));
    output.kind = wanted.columns.kind.value_or(by_force ? output.kind : ResponseKind::other);
  }
}

[[nodiscard]] inline bool takes_time_records(const std::vector<Record>& records,
                                             const ModalColumns& wanted) {
  const ResponseColumns& columns = wanted.columns;
  const bool names_responses = !wanted.responses.empty() || !columns.frequency.empty() ||
                               !columns.real.empty() || !columns.magnitude.empty();
  return !wanted.inputs.empty() || !wanted.outputs.empty() ||
         (!names_responses && std::ranges::all_of(records, &Record::runs_along_time));
}

}  // namespace detail::modal_files

GREYFIT_LAZY ModalTest to_modal_test(const std::vector<std::vector<Record>>& files,
                                     const ModalColumns& wanted) {
  namespace reader = detail::modal_files;
  detail::require(wanted.repeats > 0 && std::ssize(files) % wanted.repeats == 0, "cannot take ",
                  files.size(), " files in groups of ModalColumns::repeats ", wanted.repeats);
  ModalTest test;
  for (Index n = 0; n < std::ssize(files); ++n) {
    const std::vector<Record>& records = files[n];
    detail::require(!records.empty(), "file ", n + 1, " holds no record");
    if (!reader::takes_time_records(records, wanted)) {
      detail::require(wanted.repeats == 1, "ModalColumns::repeats is for time records, but ",
                      records.front().name, " holds frequency responses");
      std::ranges::move(reader::saved_responses(records, wanted, test.warnings),
                        std::back_inserter(test.responses));
      continue;
    }
    if (n % wanted.repeats == 0) {
      test.records.push_back({.excitation = wanted.excitation});
    }
    for (const Record& record : records) {
      reader::add_run(test.records.back(), record, wanted, test.warnings);
    }
  }
  return test;
}

GREYFIT_LAZY void save_responses(const std::filesystem::path& path,
                                 const std::vector<MeasuredFrf>& responses) {
  constexpr std::array units{" [m/N]", " [m/s/N]", " [m/s^2/N]", ""};
  detail::require(!responses.empty(), "there is no response to write to ", path.string());
  const Eigen::VectorXd& hz = responses.front().frequency_hz;
  const bool coherent = std::ranges::all_of(responses, [&](const MeasuredFrf& one) {
    return one.coherence.size() == hz.size() && one.coherence.array().isFinite().any();
  });
  std::string text = "# Written by greyfit\nfrequency [Hz]";
  for (std::size_t k = 0; k < responses.size(); ++k) {
    const MeasuredFrf& one = responses[k];
    detail::require(
        one.values.size() == hz.size() && one.frequency_hz.size() == hz.size() &&
            one.frequency_hz.isApprox(hz, 1e-6),
        one.name, " has other frequencies than the first response, so one table cannot hold them");
    const std::string unit =
        one.unit.empty() ? units[static_cast<std::size_t>(one.kind)] : " [" + one.unit + "]";
    for (const char* part : {" real", " imag"}) {
      text += ',' + detail::quote_csv(detail::concat('h', k + 1, part, unit));
    }
    text += coherent ? detail::concat(",h", k + 1, " coherence") : "";
  }
  const auto cell = [](double value) {
    return ',' + (std::isfinite(value) ? detail::exact_digits(value) : "");
  };
  for (Index line = 0; line < hz.size(); ++line) {
    text += '\n' + detail::exact_digits(hz[line]);
    for (const MeasuredFrf& one : responses) {
      const bool known = std::isfinite(std::norm(one.values[line]));
      text += cell(one.values[line].real()) + cell(known ? one.values[line].imag() : missing) +
              (coherent ? cell(one.coherence[line]) : "");
    }
  }
  write_file(path, text + '\n');
}

}  // namespace greyfit
