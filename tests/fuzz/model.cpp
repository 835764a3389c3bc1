// A text is refused with a FileError, or else gives a model that can be described, written as C++
// and differentiated.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string>

#include "greyfit/equations/text_model.hpp"

namespace {

void use(const greyfit::TextModel& model) {
  static_cast<void>(model.events());
  static_cast<void>(model.warnings());
  const std::string code = model.to_cpp();
  if (code.find("\\\n") != std::string::npos) {
    std::abort();  // A comment would swallow the next line.
  }
  std::vector<double> values(model.parameters().size());
  std::ranges::transform(model.parameters(), values.begin(), &greyfit::Parameter::value);
  const std::array<greyfit::Index, 2> wanted{0, std::ssize(values) - 1};
  greyfit::JacobianRows rows(std::span(wanted).last(values.size() > 1 ? 2 : 1),
                             [](greyfit::JacobianBlock& /*block*/) {});
  const greyfit::Experiment run{
      .axis = Eigen::Vector2d(0, 0.01),
      .inputs = Eigen::MatrixXd::Ones(2, std::ssize(model.input_signals()))};
  try {
    model.jacobian(values, run, rows);
  } catch (const greyfit::EvaluationError&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    use(greyfit::TextModel(std::string(data, data + size), {.max_steps = 20}));
  } catch (const greyfit::FileError&) {
    return 0;
  }
  return 0;
}
