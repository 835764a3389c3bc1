// The screening and the calibrations.
#include <map>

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

greyfit::BatchCalibration calibration(const std::string& method, const Context& context) {
  using Method = greyfit::BatchCalibration::Method;
  const std::map<std::string, Method> methods{{"forward_paper", Method::forward_paper},
                                              {"forward", Method::forward},
                                              {"pooled", Method::pooled},
                                              {"pooled_paper", Method::pooled_paper},
                                              {"hierarchical", Method::hierarchical}};
  return {.method = methods.at(method),
          .draws = context.draws,
          .feature_sd = context.feature_sd,
          .seed = context.seed,
          .executor = context.executor,
          .progress = context.progress};
}

}  // namespace study
