// What it costs to interpret a model's text, against the same equations compiled.
#include "greyfit/equations/text_model.hpp"

#include "support/comparison.hpp"
#include "support/oscillators.hpp"

namespace {

constexpr const char* silverbox_text = R"(
  parameter damping = 0.06
  parameter stiffness = 0.5
  parameter cubic_stiffness = 1.5
  parameter gain = 0.45
  parameter bias = 0
  parameter output_offset = 0
  state q = 0
  state v = 0
  input u
  q' = v
  v' = gain*u + bias - damping*v - (stiffness + cubic_stiffness*q^2)*q
  output y = q + output_offset
)";

// Default options on both sides, and reading the text is part of the work.
bench::Comparison text_against_compiled() {
  const greyfit::Experiment run = bench::silverbox_training();
  const auto ours = [run] {
    return greyfit::LeastSquares{}.estimate(
        greyfit::Problem{greyfit::TextModel(silverbox_text), run});
  };
  const auto peer = [run] {
    return greyfit::LeastSquares{}.estimate(
        greyfit::Problem{greyfit::OdeModel{bench::Silverbox{}}, run});
  };
  const greyfit::Estimate from_text = ours();
  for (greyfit::Index k = 0; const greyfit::ParameterEstimate& compiled : peer().parameters) {
    bench::require_equal(compiled.name, from_text.parameters[k++].value, compiled.value,
                         0.1 * compiled.sd / std::abs(compiled.value));
  }
  return {ours, peer};
}

const bench::Registration text_row{"text_model_vs_compiled", "Silverbox from a model's text",
                                   "The compiled system", text_against_compiled};

}  // namespace
