// The screening and the calibrations.
#include <algorithm>

#include "study.hpp"

namespace study {

greyfit::Sensitivity screen(const Context& context, const Grid& grid) {
  const greyfit::BeamFeatureModel model{context.model};
  const greyfit::Experiment loads{.axis = grid.loads};
  const auto features = [&](const Eigen::VectorXd& values) {
    return greyfit::predict(model, values, loads);
  };
  return greyfit::Sobol{.samples = 4096,
                        .seed = context.seed,
                        .executor = context.executor,
                        .progress = context.progress}
      .analyse(model.parameters(), features);
}

Method method_named(const std::string& name) {
  using enum Method::Kind;
  const std::vector<Method> methods{
      {"forward_paper", forward_paper,
       "Each specimen fitted by the paper's eq. 8, then independent normals."},
      {"forward", forward,
       "Each specimen fitted by log residuals, then a normal with full covariance."},
      {"pooled", pooled,
       "The paper's posterior on three features, for all specimens, by adaptive chains."},
      {"pooled_paper", pooled_paper,
       "That posterior by the paper's Algorithm 1: one plain Metropolis chain."},
      {"hierarchical", hierarchical,
       "Specimens drawn from a normal whose mean and covariance are inferred."}};
  const auto method = std::ranges::find(methods, name, &Method::name);
  require(method != methods.end(), "there is no method ", name);
  return *method;
}

greyfit::BatchCalibration calibration(const Method& method, const Context& context) {
  return {.method = method.kind,
          .draws = context.draws,
          .feature_sd = context.feature_sd,
          .seed = context.seed,
          .executor = context.executor,
          .progress = context.progress};
}

}  // namespace study
