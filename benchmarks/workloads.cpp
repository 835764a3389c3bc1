// Six ODE fits beside Ceres. Our time includes reading or tracing the model, choosing the steps,
// the error bars and the verdict.
#include "peers/workloads.hpp"

#include <map>
#include <sstream>

#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "support/comparison.hpp"

namespace {

using bench::workloads::Files;
using bench::workloads::Workload;
using greyfit::Index;

template <Workload Work>
struct System {
  static constexpr int states = Work::states;
  static constexpr int outputs = Work::outputs;

  static auto parameters() {
    std::array<greyfit::Parameter, Work::parameters> all;
    for (std::size_t k = 0; k < all.size(); ++k) {
      all[k] = {.name = "p" + std::to_string(k), .value = Work::start[k]};
    }
    return all;
  }

  static auto initial_state() {
    std::array<greyfit::Parameter, states> all;
    for (std::size_t k = 0, at = Work::parameters; k < all.size(); ++k, ++at) {
      const bool fitted = at < Work::start.size();
      all[k] = {
          .name = "x" + std::to_string(k), .value = fitted ? Work::start[at] : 0, .fixed = !fitted};
    }
    return all;
  }

  void derivative(const auto& at, auto& rate) const {
    Work::rates(at.parameters.data(), at.state.data(), at.input.size() > 0 ? at.input[0] : 0.0,
                rate.data());
  }

  void output(const auto& at, auto& measured) const {
    Work::read(at.parameters.data(), at.state.data(), measured.data());
  }
};

// It is timed once for all the rows of a workload.
double peer_seconds([[maybe_unused]] const std::filesystem::path& folder,
                    [[maybe_unused]] const std::string& name) {
#ifdef GREYFIT_CERES_PEER
  static std::map<std::string, double> known;
  if (!known.contains(name)) {
    known[name] = bench::run_peer({GREYFIT_CERES_PEER, folder.string(), name}).at(0);
  }
  return known[name];
#else
  throw bench::Skipped("Ceres is not installed");
#endif
}

template <Workload Work>
bench::Comparison compare(bool from_text, bool challenge) {
  const std::string name(Work::name);
  const std::filesystem::path folder = bench::data_path("../speed/data");
  const Files files((folder / name).string(), Work::outputs);
  const Index samples = std::ssize(files.input);
  greyfit::Experiment run{
      .axis =
          Eigen::VectorXd::LinSpaced(samples, 0, files.interval * static_cast<double>(samples - 1)),
      .outputs = Eigen::MatrixXd::Map(files.outputs.data(), Work::outputs, samples).transpose()};
  if (std::ranges::count(files.input, 0.0) < samples) {
    run.inputs = Eigen::VectorXd::Map(files.input.data(), samples);
  }
  std::ostringstream text;
  text << std::ifstream(folder / (name + ".txt")).rdbuf();
  const auto ours = [=, text = text.str()] {
    const greyfit::LeastSquares fit{.challenge = challenge};
    return from_text ? fit.estimate(greyfit::Problem{greyfit::TextModel(text), run})
                     : fit.estimate(greyfit::Problem{greyfit::OdeModel{System<Work>{}}, run});
  };
  const Eigen::VectorXd values = ours().values();
  if (!files.is_accurate(std::span(values.data(), Work::parameters))) {
    throw std::runtime_error("our fit of " + name + " is not within 0.1 sd of the exact one");
  }
  return {.ours = ours, .peer_seconds = peer_seconds(folder, name)};
}

template <Workload Work>
std::array<bench::Registration, 3> rows_of(Work /*work*/) {
  const std::string name = "six_" + std::string(Work::name);
  return {{{name + "_text", "From a model file", "Ceres", [] { return compare<Work>(true, true); }},
           {name + "_cpp", "From C++", "Ceres", [] { return compare<Work>(false, true); }},
           {name + "_no_rivals", "From a model file, with no rivals", "Ceres",
            [] { return compare<Work>(true, false); }}}};
}

const auto rows =
    std::apply([](auto... work) { return std::array{rows_of(work)...}; }, bench::workloads::All{});

}  // namespace
