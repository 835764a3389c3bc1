/// @file
/// The bodies of modal/modal_test.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "greyfit/modal/modal_test.hpp"

namespace greyfit {
namespace detail {

GREYFIT_LAZY void check_modal_record(const ModalRecord& record) {
  require(!record.runs.empty(), "a modal record needs at least one run");
  const Experiment& first = record.runs.front();
  for (Index n = 0; n < std::ssize(record.runs); ++n) {
    const Experiment& run = record.runs[n];
    const std::string label = label_of(run, n);
    check_experiment(run, label);
    require(run.outputs.cols() > 0 && run.outputs.allFinite(), label,
            " needs outputs with a value in every row");
    require(run.outputs.cols() == first.outputs.cols() && run.inputs.cols() == first.inputs.cols(),
            label, " has other columns than the run that it repeats");
    for (const Eigen::MatrixXd* columns : {&run.outputs, &run.inputs}) {
      const bool output = columns == &run.outputs;
      const std::vector<ModalChannel>& channels = output ? record.outputs : record.inputs;
      require(channels.empty() || std::ssize(channels) == columns->cols(), label,
              " needs a channel for each column, or none");
      for (Index k = 0; k < columns->cols(); ++k) {
        require((columns->col(k).array() != (*columns)(0, k)).any(), label, ": ",
                channels.empty() ? concat(output ? "output " : "input ", k + 1) : channels[k].name,
                " is constant");
      }
    }
  }
}

GREYFIT_LAZY bool is_hammer_test(const ModalRecord& record) {
  constexpr double brief = 0.02;  // Of the samples; as many hold 14% of the power of noise.
  if (record.excitation != ForceKind::automatic) {
    return record.excitation == ForceKind::hammer;
  }
  const auto force = record.runs.front().inputs.col(0);
  const Eigen::VectorXd ramp = Eigen::VectorXd::LinSpaced(force.size(), -1, 1).normalized();
  Eigen::VectorXd power = ((force - ramp.dot(force) * ramp).array() - force.mean()).square();
  const auto count = static_cast<Index>(brief * static_cast<double>(power.size())) + 1;
  std::nth_element(power.begin(), power.begin() + count - 1, power.end(), std::greater{});
  return power.head(count).sum() > power.sum() / 2;
}

GREYFIT_LAZY MeasuredFrf blank_response(const ModalRecord& record, Index output, Index input) {
  const auto channel = [](const std::vector<ModalChannel>& all, Index k, const char* noun) {
    return all.empty() ? ModalChannel{concat(noun, k + 1)} : all[k];
  };
  const Experiment& run = record.runs.front();
  const ModalChannel motion = channel(record.outputs, output, "output ");
  MeasuredFrf frf{
      {.kind = motion.kind, .name = (run.name.empty() ? "" : run.name + ", ") + motion.name}};
  frf.point = motion.point;
  if (run.inputs.cols() > 0) {
    const ModalChannel force = channel(record.inputs, input, "input ");
    frf.reference = force.point;
    if (!motion.unit.empty() || !force.unit.empty()) {
      frf.unit = concat('(', motion.unit.empty() ? "SI" : motion.unit, ")/(",
                        force.unit.empty() ? "N" : force.unit, ')');
    }
    frf.name += run.inputs.cols() > 1 ? " over " + force.name : "";
    frf.name += is_hammer_test(record) ? " (hammer)" : " (continuous)";
  }
  return frf;
}

}  // namespace detail

GREYFIT_LAZY std::vector<MeasuredFrf> frequency_responses(const ModalRecord& record,
                                                          const FrfOptions& options) {
  detail::check_modal_record(record);
  const Experiment& first = record.runs.front();
  const std::string label = detail::label_of(first, 0);
  detail::require(first.inputs.cols() == 1, label, " has ", first.inputs.cols(),
                  " forces; H1 and H2 need one");
  const bool whole =
      detail::is_hammer_test(record) && options.welch.segment_length == 0 && options.period == 0;
  detail::require(whole || record.runs.size() == 1, label, " has ", record.runs.size(),
                  " runs, but only one can be cut into blocks");
  std::vector<MeasuredFrf> responses;
  for (Index k = 0; k < first.outputs.cols(); ++k) {
    std::vector<Experiment> runs;
    runs.reserve(record.runs.size());
    for (const Experiment& run : record.runs) {
      runs.push_back({run.axis, run.inputs, run.outputs.col(k), {}, run.name});
    }
    const MeasuredFrf blank = detail::blank_response(record, k, 0);
    MeasuredFrf& frf = responses.emplace_back(
        whole ? impact_frf(runs, {.kind = blank.kind, .estimator = options.estimator})
              : estimate_frf(runs.front(),
                             {blank.kind, options.estimator, options.welch, options.period}));
    frf.name = blank.name;
    frf.unit = blank.unit;
    frf.point = blank.point;
    frf.reference = blank.reference;
  }
  return responses;
}

}  // namespace greyfit
