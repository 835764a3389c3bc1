// What the fit program shows and saves.
#pragma once

#include <optional>
#include <string>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/report/html.hpp"
#include "study.hpp"

namespace fit {

using TextProblem = greyfit::Problem<greyfit::TextModel>;

struct Result {
  greyfit::Estimate fit{};  // What predictions are made from.
  std::optional<greyfit::Posterior> posterior{};
};

// What a model file holds.
std::string listing(const greyfit::TextModel& model);
support::Json listing_json(const greyfit::TextModel& model);

// A fit without the many parameters that make up its curves, which are shown in their place.
greyfit::Estimate without_bends(const greyfit::TextModel& model, greyfit::Estimate fit);
greyfit::Posterior without_bends(const greyfit::TextModel& model, greyfit::Posterior posterior);
std::string curves_text(const greyfit::TextModel& model, const greyfit::Estimate& fit);
support::Json curves_json(const greyfit::TextModel& model, const greyfit::Estimate& fit);

greyfit::SummaryOptions summary_options(const Study& study);

void save_predictions(const std::string& path, const Study& study, const TextProblem& problem,
                      const greyfit::Estimate& fit);

greyfit::Report make_report(const std::string& title, const Study& study,
                            const TextProblem& problem, const Result& result);

}  // namespace fit
