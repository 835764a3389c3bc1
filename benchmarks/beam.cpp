// The beam-column against a dense modal model in Eigen, and its posterior against emcee.
#include <Eigen/Eigenvalues>
#include <array>
#include <numbers>
#include <utility>

#include "greyfit/beam/beam_column.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/comparison.hpp"

namespace {

using greyfit::Index;

// The peer: 46 degrees of freedom, one dense eigenproblem for each load, and a vectorised modal
// sum. Everything that does not depend on the parameters is assembled once.
class DenseColumn {
 public:
  DenseColumn() {
    const double area = std::numbers::pi * radius * radius;
    for (Index e = 0; e < 22; ++e) {
      const bool extension = e == 0 || e == 21;
      const double h = extension ? 8.1e-3 : step;
      const Eigen::Vector4d scale(1, h, 1, h);
      const Eigen::Matrix4d scales = scale * scale.transpose();
      const Eigen::Matrix4d bending =
          Eigen::Matrix4d{{12, 6, -12, 6}, {6, 4, -6, 2}, {-12, -6, 12, -6}, {6, 2, -6, 4}}
              .cwiseProduct(scales) /
          (h * h * h);
      const Eigen::Matrix4d geometric{
          {36, 3, -36, 3}, {3, 4, -3, -1}, {-36, -3, 36, -3}, {3, -1, -3, 4}};
      const Eigen::Matrix4d inertia{
          {156, 22, 54, -13}, {22, 4, 13, -3}, {54, 13, 156, -22}, {-13, -3, -22, 4}};
      const auto place = [&](Eigen::MatrixXd& matrix) { return matrix.block<4, 4>(2 * e, 2 * e); };
      place(elastic_) += (extension ? 210e9 * 1.728e-9 : 75.8e9 * area * 4e-6) * bending;
      place(mass_) +=
          (extension ? 7810 * 144e-6 : 2790 * area) * h / 420 * inertia.cwiseProduct(scales);
      place(per_load_) -= (extension ? 0 : 1 / (30 * h)) * geometric.cwiseProduct(scales);
      place(patch_) += (e == 10 || e == 11 ? 0.04 : 0) * bending;
    }
    for (const Index end : {0, 44}) {
      elastic_(end, end) += 22e6;
    }
    for (const Index support : {2, 42}) {
      elastic_(support, support) += 30e6;
      per_load_(support, support) -= 1000;
    }
  }

  struct Modes {
    Eigen::ArrayXd mass;  // 1 / frequency^2
    Eigen::ArrayXd damping;
    Eigen::ArrayXd residue;
    double first;

    [[nodiscard]] std::complex<double> response(double frequency) const {
      const Eigen::Array<double, size, 1> along = 1 - frequency * frequency * mass;
      const Eigen::Array<double, size, 1> across = frequency * damping;
      const Eigen::Array<double, size, 1> scale = residue / (along.square() + across.square());
      return {(scale * along).sum(), -(scale * across).sum()};
    }
  };

  [[nodiscard]] Modes modes(const Eigen::VectorXd& p, double load) const {
    Eigen::MatrixXd stiffness = elastic_ + load * per_load_ + p[5] * patch_;
    Eigen::MatrixXd mass = mass_;
    for (const Index support : {3, 43}) {
      stiffness(support, support) += p[0] + load * p[1];
    }
    mass(22, 22) += p[4];
    const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXd> solver(mass, stiffness);
    const Eigen::MatrixXd& x = solver.eigenvectors();
    const Eigen::ArrayXd inverse = solver.eigenvalues();
    const double w1 = 1 / std::sqrt(inverse[size - 1]);
    const double w2 = 1 / std::sqrt(inverse[size - 2]);
    const double a0 = 2 * w1 * w2 * (p[3] * w2 - 0.01 * w1) / (w2 * w2 - w1 * w1);
    const double a1 = 2 * (0.01 * w2 - p[3] * w1) / (w2 * w2 - w1 * w1);
    const Eigen::ArrayXd strain =
        radius / step *
        (3 / step * (x.row(20) - 2 * x.row(22) + x.row(24)) + x.row(21) - x.row(25));
    const Eigen::ArrayXd force = p[2] * (x.row(0) + x.row(44));
    return {inverse, a0 * inverse + a1, strain * force, w1};
  }

 private:
  static constexpr Index size = 46;
  static constexpr double radius = 4e-3;
  static constexpr double step = 0.02;

  Eigen::MatrixXd elastic_ = Eigen::MatrixXd::Zero(size, size);
  Eigen::MatrixXd per_load_ = elastic_;
  Eigen::MatrixXd patch_ = elastic_;
  Eigen::MatrixXd mass_ = elastic_;
};

const Eigen::VectorXd trial{{270, -0.035, 2.4, 0.008, 1.9e-3, 10}};
const Eigen::VectorXd feature_sd{{6e-9, 5.3e-7, 0.16}};
constexpr double specimens = 60;

greyfit::BeamModel reduced_column(Index elements = 20) {
  return greyfit::BeamColumn{.elements = elements}.model().reduced(
      {.highest_hz = 400, .loads = {337, 2500}});
}

// The mean features of 60 nominal specimens, with their measurement noise.
greyfit::Problem<greyfit::BeamFeatureModel> pooled_problem() {
  const greyfit::BeamFeatureModel full{greyfit::BeamColumn{}.model()};
  greyfit::Experiment means{.axis = greyfit::BeamColumn::loads()};
  means.outputs = predict(full, greyfit::detail::values_of(full.parameters()), means);
  greyfit::Random random(1);
  for (Index k = 0; k < 3; ++k) {
    means.outputs.col(k) += feature_sd[k] / std::sqrt(specimens) * random.normals(6);
  }
  greyfit::Problem problem{greyfit::BeamFeatureModel{reduced_column()}, means};
  problem.set_noise(feature_sd / std::sqrt(specimens));
  return problem;
}

greyfit::ComplexExperiment six_sweeps() {
  greyfit::ComplexExperiment lines{.axis = Eigen::VectorXd::LinSpaced(400, 1, 400).replicate(6, 1),
                                   .inputs = Eigen::MatrixXd(2400, 1)};
  for (Index load = 0; load < 6; ++load) {
    lines.inputs.middleRows(400 * load, 400).setConstant(greyfit::BeamColumn::loads()[load]);
  }
  return lines;
}

bench::Comparison likelihood() {
  const auto problem = pooled_problem();
  const auto peer = [dense = DenseColumn(), means = problem.experiments()[0]] {
    double sum = 0;
    for (Index row = 0; row < means.samples(); ++row) {
      const DenseColumn::Modes modes = dense.modes(trial, means.axis[row]);
      const std::array features{modes.residue.sum(), std::abs(modes.response(modes.first)),
                                modes.first};
      for (Index k = 0; k < 3; ++k) {
        sum += std::pow((features[k] - means.outputs(row, k)) / feature_sd[k], 2);
      }
    }
    return -0.5 * specimens * sum;
  };
  bench::require_equal("the log likelihood", problem.log_density(trial), peer(), 1e-4);
  const auto kept = std::make_shared<double>();
  return {.ours = [=] { *kept = problem.log_density(trial); }, .peer = [=] { *kept = peer(); }};
}

bench::Comparison frequency_responses() {
  const greyfit::ComplexExperiment lines = six_sweeps();
  const auto result = std::make_shared<Eigen::MatrixXcd>(2400, 1);
  const bench::Comparison both{
      .ours =
          [=, model = reduced_column()] {
            model.predict(greyfit::detail::as_span(trial), lines, *result);
          },
      .peer =
          [=, dense = DenseColumn()] {
            for (Index first = 0; first < 2400; first += 400) {
              const DenseColumn::Modes modes = dense.modes(trial, lines.inputs(first));
              for (Index row = first; row < first + 400; ++row) {
                (*result)(row) = modes.response(2 * std::numbers::pi * lines.axis[row]);
              }
            }
          }};
  both.ours();
  const Eigen::MatrixXcd ours = std::exchange(*result, Eigen::MatrixXcd(2400, 1));
  both.peer();
  for (Index row = 0; row < ours.size(); ++row) {
    bench::require_equal("a response", 1 + std::abs(ours(row) / (*result)(row)-1.0), 1, 1e-4);
  }
  return both;
}

// Our time includes the fit and the warm-up. emcee's walkers start on our draws and need neither.
bench::Comparison effective_samples() {
  const auto problem = pooled_problem();
  const greyfit::Metropolis sampler{.draws = 12500, .fit = {.check_residuals = false}, .seed = 1};
  const greyfit::Posterior posterior = sampler.estimate(problem);
  constexpr Index walkers = 16;
  std::vector<std::string> arguments;
  const auto pass = [&](const Eigen::MatrixXd& numbers) {
    for (Index i = 0; i < numbers.size(); ++i) {
      arguments.push_back(greyfit::detail::concat(numbers(i)));
    }
  };
  pass(trial);
  pass(problem.noise());
  pass(problem.experiments()[0].outputs.transpose());
  for (Index walker = 0; walker < walkers; ++walker) {
    pass(posterior.draws.row(walker * posterior.draws.rows() / walkers));
  }
  const std::vector<double> peer = bench::run_python_peer("beam_emcee.py", arguments);
  const double peer_seconds = peer.at(0);
  const double peer_samples = peer.at(1);
  bench::require_equal("the log density", problem.log_density(trial), peer.at(2), 1e-4);
  for (Index k = 0; k < 6; ++k) {
    const greyfit::ParameterEstimate& ours = posterior.parameters[k];
    bench::require_equal("the mean of " + ours.name, ours.value, peer.at(3 + k),
                         5 * ours.sd / std::sqrt(peer_samples) / std::abs(ours.value));
  }
  return {.ours = [=] { static_cast<void>(sampler.estimate(problem)); },
          .peer_seconds = peer_seconds / peer_samples * posterior.bulk_ess.minCoeff()};
}

// Both sides are greyfit, so the ratio is the growth in time at ten times the elements.
bench::Comparison growth() {
  const auto work = [](Index elements) {
    const greyfit::BeamModel model = reduced_column(elements);
    const greyfit::Beam beam = model.beam(trial);
    static_cast<void>(greyfit::critical_load(beam));
    static_cast<void>(frequency_response(beam, Eigen::VectorXd::LinSpaced(400, 1, 400), 1000));
    return greyfit::natural_modes(beam, 6, 1000).frequency_hz[5];
  };
  bench::require_equal("the sixth frequency", work(100), work(1000), 1e-5);
  return {.ours = [=] { work(100); }, .peer = [=] { work(1000); }};
}

const bench::Registration likelihood_row{
    "beam_likelihood_vs_dense", "Pooled beam likelihood, 6 loads", "Dense Eigen modal", likelihood};
const bench::Registration response_row{"beam_frf_vs_dense", "Beam FRF, 6 x 400",
                                       "Dense Eigen modal", frequency_responses};
const bench::Registration sampling_row{"beam_ess_vs_emcee",
                                       "Equal effective samples, pooled beam posterior",
                                       "emcee on NumPy", effective_samples};
const bench::Registration growth_row{"beam_growth_with_elements",
                                     "Modes, buckling, FRF and reduction, 100 elements",
                                     "The same at 1000", growth};

}  // namespace
