#include <string>

#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/system_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace search_test {

using namespace greyfit;

// 200 samples of a closed form, with noise.
Experiment sampled(double first, double last, double noise, const auto& truth) {
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(200, first, last)};
  run.outputs = run.axis.unaryExpr(truth) + noise * Random(3).normals(200);
  return run;
}

Estimate fitted(const std::string& text, const Experiment& run) {
  return SystemFit{}.estimate(Problem{TextModel(text), run});
}

TEST_CASE("Values that are wrong by decades are only hints") {
  const Experiment run =
      sampled(0, 0.05, 2e-6, [](double t) { return 1e-4 * std::exp(-20 * t) * std::cos(900 * t); });
  const std::string start = GENERATE("1", "0", "1e9", "-3");
  CAPTURE(start);
  const Estimate fit = fitted("parameter k = " + start + "\nparameter c = " + start +
                                  "\nstate q = 0\nstate v = 0\nq' = v\nv' = -k*q - c*v\noutput q\n",
                              run);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["k"].value, WithinAbs(900 * 900 + 20 * 20, 4 * fit["k"].sd));
  CHECK_THAT(fit["c"].value, WithinAbs(40, 4 * fit["c"].sd));
  CHECK(fit["c"].sd < 1);
}

// Two lags in a row, of which the output cannot tell the order.
const Experiment two_lags =
    sampled(0, 6, 0.001, [](double t) { return 1 - (5 * std::exp(-t) - std::exp(-5 * t)) / 4; });
const std::string lags =
    "\nstate x = 0 fixed\nstate y = 0 fixed\nx' = a*(1 - x)\ny' = b*(x - y)\noutput y\n";

TEST_CASE("A second solution is listed and makes the fit unreliable") {
  const Estimate fit = fitted("parameter a = 100\nparameter b = 100" + lags, two_lags);
  CHECK(fit.verdict == Verdict::unreliable);
  CHECK_THAT(fit.advice, Says("bound"));
  REQUIRE(fit.other_solutions.rows() == 1);
  CHECK_THAT(fit.other_solutions(0, fit.index_of("a")), WithinRel(fit["b"].value, 0.01));
}

TEST_CASE("A fault of the sensor does not hide a second solution") {
  Experiment spoilt = two_lags;
  spoilt.outputs.array() += 0.3;
  const Estimate fit = fitted("parameter a\nparameter b" + lags, spoilt);
  CHECK(fit.has_warning("offset"));
  CHECK(fit.has_warning("second_solution"));
  CHECK(fit.verdict == Verdict::unreliable);
}

TEST_CASE("A bound or a near hint settles which solution is meant") {
  const Estimate bounded = fitted("parameter a = 100 in 2:inf\nparameter b = 100" + lags, two_lags);
  CHECK(bounded.verdict == Verdict::good);
  CHECK(!bounded.has_warning("second_solution"));
  CHECK_THAT(bounded["a"].value, WithinRel(5, 0.02));

  const Estimate hinted = fitted("parameter a = 1.3\nparameter b = 4" + lags, two_lags);
  CHECK(hinted.verdict == Verdict::good);
  CHECK(hinted.has_warning("second_solution"));
  CHECK_THAT(hinted["a"].value, WithinRel(1, 0.02));
}

TEST_CASE("A sign that is only squared is no second solution") {
  const Experiment run = sampled(0, 10, 0.01, [](double t) { return std::cos(3 * t); });
  const Estimate fit =
      fitted("parameter w = 40\nstate q = 0\nstate v = 0\nq' = v\nv' = -w^2*q\noutput q\n", run);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["w"].value, WithinRel(3, 1e-3));
}

TEST_CASE("The data decide when a fixed state holds or else the user is asked") {
  const std::string decay = "parameter rate = 0.2\nstate x = 10 fixed\nx' = -rate*x\n";
  const Experiment from_zero =
      sampled(2, 12, 0.02, [](double t) { return 10 * std::exp(-0.3 * t); });
  const Estimate early = fitted(decay + "output x\n", from_zero);
  CHECK(early.has_warning("start_time"));
  CHECK_THAT(early["rate"].value, WithinRel(0.3, 0.005));

  const Estimate late =
      fitted(decay + "output x\n",
             sampled(2, 12, 0.02, [](double t) { return 10 * std::exp(-0.3 * (t - 2)); }));
  CHECK(late.repairs.empty());
  CHECK_THAT(late["rate"].value, WithinRel(0.3, 0.005));

  const Estimate open = fitted(decay + "parameter gain = 1\noutput y = gain*x\n", from_zero);
  CHECK(open.verdict == Verdict::unreliable);
  CHECK_THAT(open.advice, Says("start time"));
}

}  // namespace search_test
