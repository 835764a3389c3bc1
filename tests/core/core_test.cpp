#include "greyfit/core/batch.hpp"
#include "greyfit/core/concepts.hpp"
#include "greyfit/core/posterior.hpp"
#include "greyfit/core/progress.hpp"
#include "support/catch.hpp"

namespace core_test {

using namespace greyfit;

struct NoPrediction {
  static std::vector<Parameter> parameters() { return {}; }
};
static_assert(!Model<NoPrediction> && !Model<int>);
static_assert(Executor<SerialExecutor> && Executor<ThreadExecutor> && Executor<AnyExecutor>);

TEST_CASE("malformed parameters are named") {
  const auto check = [](const std::vector<Parameter>& list) { detail::check_parameters(list); };
  CHECK_THROWS_WITH(check({{.name = "a"}, {.name = "a"}}), Says("two parameters are named 'a'"));
  CHECK_THROWS_WITH(check({{.name = "a"}, {}}), Says("parameter 2 has no name"));
  CHECK_THROWS_WITH(check({{.name = "a", .value = -1, .lower = 0}}), Says("outside its bounds"));
  CHECK_THROWS_WITH(check({{.name = "a", .lower = 0, .upper = 0}}), Says("no room"));
  CHECK_THROWS_WITH(check({{.name = "a", .value = missing}}), Says("finite"));
}

TEST_CASE("priors have the densities of their families") {
  CHECK_THAT(Prior::normal(1, 2).log_density(5) - Prior::normal(1, 2).log_density(1),
             WithinAbs(-2, 1e-15));
  const Prior skewed = Prior::log_normal(0, 1);
  CHECK_THAT(skewed.log_density(std::exp(1.0)) - skewed.log_density(1), WithinAbs(-1.5, 1e-15));
  CHECK(skewed.log_density(0) == -infinity);
  CHECK(Prior::custom([](double x) { return -x; }).log_density(3) == -3);
  CHECK_THROWS_AS(Prior::normal(0, 0), InvalidArgument);
}

TEST_CASE("results are found by name") {
  const Estimate fit{
      .parameters = {{.name = "x[1]", .value = 1}, {.name = "x[2]"}, {.name = "y[1]", .value = 3}}};
  CHECK(fit["x[1]"].value == 1);
  CHECK(fit["y"].value == 3);
  CHECK_THROWS_WITH(fit["x"], Says("ask for 'x[1]'"));
  CHECK_THROWS_WITH(fit["z"], Says("choose from x[1], x[2], y[1]"));
}

TEST_CASE("a segment of an experiment keeps its rows together") {
  const Experiment run{.axis = Eigen::Vector4d(0, 1, 2, 3),
                       .outputs = Eigen::Matrix<double, 4, 2>::Identity()};
  const Experiment part = run.segment(Interval{1, 2.5});
  CHECK(part.axis == Eigen::Vector2d(1, 2));
  CHECK(part.outputs == run.outputs.middleRows(1, 2));
  CHECK(part.inputs.size() == 0);
  CHECK_THROWS_AS(run.segment(3, 2), InvalidArgument);
}

TEST_CASE("threads return every result in order or the first error", "[threads]") {
  const auto work = [](Index i) {
    return Estimate{.method = std::string(i, 'x'),
                    .covariance = Eigen::MatrixXd::Constant(i, 2, 0.5),
                    .warnings = {{"code", "message"}},
                    .iterations = i};
  };
  const std::vector<Estimate> results = parallel_map(ThreadExecutor{3}, 20, work);
  for (Index i = 0; i < 20; ++i) {
    CHECK((results[i].method == work(i).method && results[i].covariance == work(i).covariance &&
           results[i].warnings == work(i).warnings && results[i].iterations == i));
  }
  const auto failing = [](Index i) { return i < 7 ? i : throw EvaluationError(std::to_string(i)); };
  CHECK_THROWS_WITH(parallel_map(ThreadExecutor{3}, 20, failing), "7");
}

TEST_CASE("a cancellation is remembered and the callback is not asked again") {
  int calls = 0;
  detail::Monitor monitor(
      [&](const Progress& progress) { return ++calls > 0 && progress.done < 2; }, "work", 9);
  CHECK(monitor.advance());
  CHECK_FALSE(monitor.advance());
  CHECK_FALSE(monitor.advance());
  CHECK(calls == 2);
}

}  // namespace core_test
