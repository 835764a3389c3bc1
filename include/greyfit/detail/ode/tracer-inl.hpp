/// @file
/// The bodies of detail/ode/tracer.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/traced_system.hpp"
#include "greyfit/detail/ode/tracer.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {
namespace tracing {

using expression::Graph;
using expression::Node;
using expression::Symbol;

/// An instant within what the course spans, at a share of each range that is no round number.
GREYFIT_LAZY [[nodiscard]] inline std::vector<double> probe(const Course& course, double share) {
  const double elapsed = share * (course.time()[course.time().size() - 1] - course.time()[0]);
  std::vector<double> instant{course.time()[0] + elapsed, 0.977 * elapsed};
  for (Index k = 0; k < course.input_count(); ++k) {
    const double least = course.input_samples().col(k).minCoeff();
    const double range = course.input_samples().col(k).maxCoeff() - least;
    instant.push_back(least + share * std::pow(0.983, k + 2) *
                                  (range > 0 ? range : 1e-3 * (1 + std::abs(least))));
  }
  return instant;
}

struct Recording {
  Recording(const Tracer::Subject& subject, std::vector<double> values,
            std::span<const double> instant) {
    values.insert(values.end(), instant.begin(), instant.end());
    std::vector<Symbol> variables;
    variables.reserve(values.size());
    for (const double value : values) {
      variables.emplace_back(graph, graph.variable(std::ssize(variables)), value);
    }
    for (const Symbol& result : subject.record(variables, instant)) {
      results.push_back(result.node(graph));
    }
  }

  /// Whether another differs in the values of its constants at most.
  [[nodiscard]] bool is_like(const Recording& other) const {
    bool alike =
        !other.graph.branched && graph.size() == other.graph.size() && results == other.results;
    for (Node k = 0; alike && k < graph.size(); ++k) {
      alike = graph[k].operation == other.graph[k].operation &&
              graph[k].operands == other.graph[k].operands;
    }
    return alike;
  }

  Graph graph;
  std::vector<Node> results;
};

/// The results in a new graph, with the constants that depend on the instant as formulas of it.
GREYFIT_LAZY [[nodiscard]] inline std::optional<std::vector<Node>> formulas_of(
    const Tracer::Subject& subject, const Course& course, std::span<const double> values,
    Graph& graph) {
  const std::vector<double> here = probe(course, 0.318309886);
  const std::vector<double> there = probe(course, 0.618033989);
  const Recording first(subject, {values.begin(), values.end()}, here);
  std::vector<Recording> moved;
  for (std::size_t k = 0; k < here.size() && !subject.takes_symbols_alone(); ++k) {
    std::vector<double> instant = here;
    instant[k] = there[k];
    moved.emplace_back(subject, std::vector(values.begin(), values.end()), instant);
  }
  if (first.graph.branched ||
      !std::ranges::all_of(moved, [&](const Recording& other) { return first.is_like(other); })) {
    return std::nullopt;
  }
  return fold(first.graph, first.results, Graph::zero,
              [&](Node node, const expression::Term& term, const auto& operands) {
                if (operand_count(term.operation) > 0) {
                  return graph.apply(term.operation, operands[0], operands[1], operands[2]);
                }
                if (term.operation == expression::Operation::variable) {
                  return graph.variable(term.variable());
                }
                Symbol moving;
                double rest = term.value;
                for (std::size_t k = 0; k < moved.size() && std::isfinite(rest); ++k) {
                  const double slope =
                      (moved[k].graph[node].value - term.value) / (there[k] - here[k]);
                  moving += slope * Symbol(graph, graph.variable(std::ssize(values) + Index(k)));
                  rest -= slope * here[k];
                }
                return (moving + rest).node(graph);
              });
}

}  // namespace tracing

/// The formulas for one number of inputs, and their check.
struct Tracer::Known {
  static constexpr Index lanes = 128;

  std::shared_ptr<const TracedSystem> system;
  std::optional<expression::Kernel> rates_and_outputs;
  Eigen::VectorXd time;  ///< With the inputs, of the last course that passed.
  Eigen::MatrixXd inputs;

  GREYFIT_LAZY [[nodiscard]] bool has_passed(const Course& course) const {
    const Index count = course.time().size();
    return count <= time.size() && time.head(count) == course.time() &&
           (course.input_count() == 0 || inputs.topRows(count) == course.input_samples());
  }

  /// The states are random, so that no term hides behind one that is 0 or has one sign.
  GREYFIT_LAZY [[nodiscard]] bool passes(const Subject& subject, const Course& course,
                                         std::span<const double> values) {
    constexpr double rounding = 1e-10;  // Of the largest value of a rate or an output.
    const Formulas& formulas = system->formulas;
    const auto parameters = values.first(formulas.parameters);
    AlignedDoubles own = rates_and_outputs->prepare(parameters);
    Eigen::MatrixXd states =
        Random(0).normals(lanes * formulas.states).reshaped(lanes, formulas.states);
    for (Index k = 0; k < formulas.states; ++k) {
      states.col(k) = values[formulas.state(k)] * (1 + states.col(k).array());
    }
    Eigen::MatrixXd instants(lanes, 2 + formulas.inputs);
    Eigen::MatrixXd traced(lanes, formulas.states + std::ssize(formulas.outputs));
    Eigen::MatrixXd called = traced;
    for (Index done = 0; done < course.time().size(); done += lanes) {
      const Index first = std::min(done, course.time().size() - lanes);
      instants.col(0) = course.time().segment(first, lanes);
      instants.col(1) = instants.col(0).array() - course.time()[0];
      if (formulas.inputs > 0) {
        instants.rightCols(formulas.inputs) = course.input_samples().middleRows(first, lanes);
      }
      rates_and_outputs->run(own, traced.data(), states.data(), instants.data(), lanes);
      subject.evaluate(parameters, states, instants, called);
      for (Index k = 0; k < traced.cols(); ++k) {
        const auto both_missing = traced.col(k).array().isNaN() && called.col(k).array().isNaN();
        const double allowed =
            rounding * called.col(k).cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
        if (!((traced.col(k) - called.col(k)).squaredNorm() <= allowed * allowed) &&
            !((traced.col(k) - called.col(k)).array().abs() <= allowed || both_missing).all()) {
          return false;
        }
      }
    }
    time = course.time();
    inputs = course.input_samples();
    return true;
  }
};

GREYFIT_LAZY std::shared_ptr<const TracedSystem> Tracer::trace(const Subject& subject,
                                                               const Course& course,
                                                               std::vector<double> values,
                                                               Index states) {
  for (std::size_t k = 0; k < values.size(); ++k) {  // A factor of 0 would hide its term.
    values[k] = values[k] != 0 && std::isfinite(values[k]) ? values[k] : 0.7 / (1.0 + double(k));
  }
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Known>& known = known_[course.input_count()];
  try {
    if (!known) {
      known = std::make_shared<Known>();
      Formulas formulas{.parameters = std::ssize(values) - states,
                        .states = states,
                        .inputs = course.input_count()};
      if (auto results = tracing::formulas_of(subject, course, values, formulas.graph)) {
        formulas.rates.assign(results->begin(), results->begin() + states);
        formulas.outputs.assign(results->begin() + states, results->end() - states);
        formulas.initial.assign(results->end() - states, results->end());
        results->resize(results->size() - states);
        known->rates_and_outputs.emplace(
            formulas.graph, *results,
            expression::Kernel::Variables{formulas.parameters, states, 2 + formulas.inputs, true},
            Known::lanes, expression::Backend{.generates = false});
        known->system = std::make_shared<const TracedSystem>(std::move(formulas));
      }
    }
    const bool holds =
        known->system && (subject.takes_symbols_alone() || known->has_passed(course) ||
                          known->passes(subject, course, values));
    return holds ? known->system : nullptr;
  } catch (const std::exception&) {  // If that is a fault, the system's own simulation reports it.
    return nullptr;
  }
}

}  // namespace greyfit::detail
