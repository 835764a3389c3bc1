// The results as words, tables and JSON.
#include <cmath>
#include <iomanip>

#include "greyfit/io/labels.hpp"
#include "study.hpp"

namespace study {
namespace {

using greyfit::format_number;

constexpr double narrow_coverage = 0.9;  // Twice as many misses as the band allows.
constexpr double wide_coverage = 0.985;  // A third as many.
constexpr double weak_index = 0.05;      // The customary limit of a Sobol index in screening.

constexpr std::array feature_names{"static gain", "peak", "first frequency"};

std::string with_decimals(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

std::string percent(double share) {
  return std::isnan(share) ? "-" : with_decimals(100 * share, 1) + "%";
}

// The mean over the loads of a parameter's total index for one feature.
double total_index(const Results& results, Index parameter, Index feature) {
  const Index loads = results.grid.loads.size();
  return results.sensitivity.total_by_output.col(parameter).segment(feature * loads, loads).mean();
}

// The methods, and then the true population if it is known.
std::vector<const Outcome*> with_truth(const Results& results) {
  std::vector<const Outcome*> all;
  all.reserve(results.methods.size() + 1);
  for (const Outcome& outcome : results.methods) {
    all.push_back(&outcome);
  }
  if (results.truth) {
    all.push_back(&*results.truth);
  }
  return all;
}

support::Json outcome_json(const Outcome& outcome) {
  const greyfit::Population& estimate = outcome.estimate;
  support::Json json = estimate.chains > 1
                           ? support::to_json(estimate)
                           : support::to_json(static_cast<const greyfit::Estimate&>(estimate));
  json["area_reduction"] = outcome.area_reduction;
  json["phase_area_reduction"] = outcome.phase_area_reduction;
  json["coverage"] = outcome.coverage.plain;
  json["coverage_with_noise"] = outcome.coverage.with_noise;
  return json;
}

}  // namespace

std::string introduction(const Results& results) {
  const auto& [loads, hz] = results.grid;
  return concat(results.specimens.size(), results.truth ? " simulated" : " measured",
                results.specimens.size() == 1 ? " specimen" : " specimens", ", at loads from ",
                format_number(loads.minCoeff()), " to ", format_number(loads.maxCoeff()),
                " N and frequencies from ", format_number(hz.minCoeff()), " to ",
                format_number(hz.maxCoeff()), " Hz.");
}

const Outcome* tightest(const Results& results) {
  const Outcome* best = nullptr;
  for (const Outcome& outcome : results.methods) {
    const bool sound = outcome.coverage.with_noise >= narrow_coverage &&
                       outcome.estimate.verdict != greyfit::Verdict::unreliable;
    if (sound && (best == nullptr || outcome.area_reduction > best->area_reduction)) {
      best = &outcome;
    }
  }
  return best;
}

std::vector<std::string> answer_lines(const Results& results) {
  std::vector<std::string> lines;
  if (const Outcome* best = tightest(results)) {
    lines.push_back(concat("tightest prediction that holds: ", best->name, ", whose envelope is ",
                           percent(best->area_reduction), " smaller than the prior's"));
    lines.push_back(concat("its 95% band covers ", percent(best->coverage.with_noise),
                           " of the magnitudes of specimens that it has not seen"));
  } else {
    lines.emplace_back("no method's 95% band is known to cover specimens that it has not seen");
  }
  for (const Outcome& outcome : results.methods) {
    if (outcome.coverage.fails()) {
      lines.push_back(concat("do not predict with ", outcome.name, ": its band covers only ",
                             percent(outcome.coverage.with_noise)));
    }
  }
  return lines;
}

std::string coverage_note(const Results& results) {
  const std::string area = "Area reduction is that of the envelope against the prior's.\n";
  if (results.truth) {
    return area + "Coverage is the share of 1000 fresh specimens' magnitudes inside the 95% band.";
  }
  if (results.folds == 0) {
    return area + "Coverage is unknown: there are too few specimens to hold any out.";
  }
  return concat(area, "Coverage is the share of held-out magnitudes inside the 95% band, over ",
                results.folds, " folds of whole systems.\n",
                "The band describes a beam without noise; 'with noise' widens it for the noise.");
}

greyfit::SummaryOptions summary_options(const Results& results) {
  greyfit::SummaryOptions options{.output_unit = "strain/V"};
  if (results.truth) {
    for (const greyfit::ParameterEstimate& parameter : results.truth->estimate.parameters) {
      options.truth[parameter.name] = parameter.value;
    }
  }
  return options;
}

greyfit::Table sensitivity_table(const Results& results) {
  greyfit::Table table{
      .header = {"parameter", feature_names[0], feature_names[1], feature_names[2], ""}};
  for (Index k = 0; k < std::ssize(results.sensitivity.indices); ++k) {
    std::vector<std::string>& row = table.rows.emplace_back(1, results.sensitivity.indices[k].name);
    double greatest = 0;
    for (Index feature = 0; feature < std::ssize(feature_names); ++feature) {
      const double index = total_index(results, k, feature);
      greatest = std::max(greatest, index);
      row.push_back(std::isnan(index) ? "-" : with_decimals(index, 3));
    }
    row.emplace_back(greatest < weak_index ? "weak" : "");
  }
  return table;
}

greyfit::Table range_table(const Results& results, const Context& context) {
  greyfit::Table table{.header = {"parameter", "method", "from", "to", "narrower by"}};
  for (const greyfit::Parameter& prior : context.model.parameters()) {
    if (prior.fixed) {
      continue;
    }
    table.rows.push_back({greyfit::with_unit(prior.name, prior.unit), "prior bounds",
                          format_number(prior.lower), format_number(prior.upper)});
    for (const Outcome* outcome : with_truth(results)) {
      if (outcome->estimate.draws.rows() > 0) {
        const double from = outcome->estimate.quantile(prior.name, 0.025);
        const double to = outcome->estimate.quantile(prior.name, 0.975);
        table.rows.push_back({"", outcome->name, format_number(from), format_number(to),
                              percent(1 - (to - from) / (prior.upper - prior.lower))});
      }
    }
  }
  return table;
}

greyfit::Table comparison_table(const Results& results) {
  greyfit::Table table{.header = {"method", "area reduction", "of phase", "coverage"}};
  if (results.folds > 0) {
    table.header.emplace_back("with noise");
  }
  table.header.insert(table.header.end(), {"band", "verdict"});
  for (const Outcome* outcome : with_truth(results)) {
    const auto [plain, with_noise, folds] = outcome->coverage;
    std::vector<std::string> row{outcome->name, percent(outcome->area_reduction),
                                 percent(outcome->phase_area_reduction), percent(plain)};
    if (results.folds > 0) {
      row.push_back(percent(with_noise));
    }
    if (outcome->coverage.fails()) {
      row.emplace_back("FAILS TO COVER");
    } else if (with_noise < narrow_coverage) {
      row.emplace_back("somewhat too narrow");
    } else if (with_noise > wide_coverage) {
      row.emplace_back("wider than needed");
    } else {
      row.emplace_back(std::isnan(with_noise) ? "not checked" : "covers");
    }
    if (outcome->estimate.verdict != greyfit::Verdict::unknown) {
      row.emplace_back(to_string(outcome->estimate.verdict));
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

support::Json to_json(const Results& results) {
  support::Json json{{"methods", support::Json::object()}, {"specimens", results.specimens.size()}};
  for (const Outcome& outcome : results.methods) {
    support::Json& own = json["methods"][outcome.name] = outcome_json(outcome);
    const Eigen::MatrixXd& values = outcome.estimate.specimen_values;
    for (Index row = 0; row < values.rows(); ++row) {
      support::Json& entry = own["specimens"][row] = {{"name", results.specimens[row].name}};
      for (Index k = 0; k < values.cols(); ++k) {
        entry[outcome.estimate.parameters[k].name] = values(row, k);
      }
    }
  }
  for (Index k = 0; k < std::ssize(results.sensitivity.indices); ++k) {
    json["sobol_total"][results.sensitivity.indices[k].name] = {
        {"static_gain", total_index(results, k, 0)},
        {"peak", total_index(results, k, 1)},
        {"first_frequency", total_index(results, k, 2)}};
  }
  if (results.truth) {
    support::Json& truth = json["truth"] = {{"area_reduction", results.truth->area_reduction},
                                            {"coverage", results.truth->coverage.plain}};
    for (const greyfit::ParameterEstimate& parameter : results.truth->estimate.parameters) {
      truth["parameters"][parameter.name] = {{"value", parameter.value}, {"sd", parameter.sd}};
    }
  }
  return json;
}

}  // namespace study
