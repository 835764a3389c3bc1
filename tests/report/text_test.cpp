#include "greyfit/report/text.hpp"

#include <future>
#include <random>
#include <sstream>

#include "greyfit/report/html.hpp"
#include "greyfit/report/progress_bar.hpp"
#include "support/catch.hpp"

namespace text_test {

using namespace greyfit;

TEST_CASE("Numbers have the digits that their sd supports") {
  CHECK(format_with_sd(0.00610432, 0.000204) == "0.00610 ± 0.00020");
  CHECK(format_with_sd(1.23456, 0.0996) == "1.23 ± 0.10");
  CHECK(format_with_sd(40123.4, 234) == "40120 ± 230");
  CHECK(format_with_sd(2.00012e9, 3.4e5) == "2.00012e9 ± 3.4e5");
  CHECK(format_with_sd(-3.21e-7, 4.5e-8) == "-3.21e-7 ± 0.45e-7");
  CHECK(format_with_sd(0.002, 0.68) == "0.002 ± 0.68");
  CHECK(format_with_sd(0, 0.5) == "0.00 ± 0.50");
  CHECK(format_with_sd(1234.5, 3.6e6) == "1234 ± 3.6e6");
  CHECK(format_with_sd(0, 3.6e6) == "0 ± 3.6e6");
  CHECK(format_with_sd(-2.5e-9, 3.6e-6) == "-2.5e-9 ± 3.6e-6");
  CHECK(format_with_sd(0.1 + 0.2, 3e-17) == "0.3");
  CHECK(format_with_sd(1.00681984764, 1.1e-13) == "1.00682");
  CHECK(format_with_sd(1.5, infinity) == "1.5 ± inf");
  CHECK(format_with_sd(1.5, missing) == "1.5");
  CHECK(format_number(12345.6) == "12346");
  CHECK(format_number(2.1e9) == "2.1e9");
  CHECK(format_number(-1.23456e-5, 3) == "-1.23e-5");
  CHECK(format_number(missing) == "-");
}

TEST_CASE("A summary gives the horizons and the score of each output") {
  const Score score{
      .rmse = 0.5, .outputs = {{.rmse = 0.1}, {.rmse = 0.7, .fit_percent = 90}}, .horizon = 60};
  CHECK_THAT(summary(Estimate{.validation = {score}, .horizon = 120}),
             Says("horizon: 120 samples") && Says("rmse 0.5, in windows of 60 samples\n") &&
                 Says("\n  output 2: rmse 0.7, fit 90%\n"));
}

TEST_CASE("Rounding never moves a value or its sd by more than a twentieth of the sd") {
  std::mt19937_64 random(1);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  for (int trial = 0; trial < 2000; ++trial) {
    const double sd = std::pow(10.0, 580 * (uniform() - 0.5) * (trial % 2 == 0 ? 1 : 0.03));
    const double value = sd * std::pow(10.0, 12 * uniform() - 3) * (uniform() - 0.5);
    const std::string text = format_with_sd(value, sd);
    INFO(text);
    CHECK_THAT(std::stod(text), WithinAbs(value, 0.051 * sd));
    CHECK(std::stod(text) != 0);
    CHECK_THAT(std::stod(text.substr(text.rfind(' '))), WithinAbs(sd, 0.051 * sd));
  }
}

TEST_CASE("A table aligns text and numbers and keeps control characters off the terminal") {
  const Table table{
      .header = {"name", "value", "unit"},
      .rows = {{"ζ", "-1.5", "1/s"}, {"a\x1b[2J", "10", "m"}, {"short", "", "kg"}, {"x"}}};
  CHECK(to_string(table) ==
        "name   value  unit\n"
        "-----  -----  ----\n"
        "ζ       -1.5  1/s\n"
        "a [2J     10  m\n"
        "short         kg\n"
        "x\n");
}

TEST_CASE("Summaries and reports begin with the verdict and keep its words as text") {
  Posterior fit;
  fit.doubt(Verdict::unreliable, "run <b>\nis noise", "measure again");
  std::ostringstream printed;
  printed << fit;
  CHECK(
      printed.str().starts_with("verdict: unreliable - run <b> is noise\nnext: measure again\n\n"));
  CHECK_THAT(Report("Title").add(fit).html(), Says("</h1>\n<p class='verdict unreliable'>verdict: "
                                                   "unreliable - run &#60;b&#62; is noise</p>"));
  CHECK(verdict_text(Verdict::good, "all is well") == "verdict: good - all is well\n");
  CHECK(summary(Estimate{}).starts_with("estimate: "));
}

TEST_CASE("A summary says what to doubt") {
  Estimate fit{.method = "least squares",
               .status = Status::converged,
               .parameters = {{"damping", "1/s", 0.00610432, 0.000204},
                              {.name = "mass", .unit = "kg", .value = 1, .sd = 0, .fixed = true},
                              {.name = "friction", .value = 0, .sd = 0.012, .at_bound = true},
                              {.name = "spare", .value = 3, .sd = infinity}},
               .warnings = {{"at_bound", "friction is on its bound"}},
               .rmse = 0.00033,
               .noise_sd = Eigen::VectorXd::Constant(1, 0.00034),
               .observations = 500,
               .degrees_of_freedom = 498,
               .iterations = 12,
               .validation = {{0.00041, 98.76, 200}}};
  CHECK(summary(fit, {.truth = {{"damping", 0.006}}, .output_unit = "rad"}) ==
        "least squares: converged after 12 steps\n\n"
        "parameter    value       sd  unit    truth  error/sd  note\n"
        "---------  -------  -------  ----  -------  --------  ------------\n"
        "damping    0.00610  0.00020  1/s   0.00600       0.5\n"
        "mass             1           kg                       fixed\n"
        "friction     0.000    0.012                           at bound\n"
        "spare            3                                    undetermined\n\n"
        "fit: rmse 0.00033 rad on 500 values, 498 degrees of freedom\n"
        "noise: sd 0.00034, estimated from the residuals\n"
        "validation 1: rmse 0.00041 rad on 200 values, fit 98.76%\n"
        "warning (at_bound): friction is on its bound\n");
  fit.noise_known = true;
  fit.status = Status::not_converged;
  std::ostringstream stream;
  stream << fit;
  CHECK_THAT(stream.str(), Says("NOT CONVERGED") && Says("0.00034, known") && !Says("truth"));
  CHECK_THAT(summary(fit, {.warnings = false}), !Says("warning"));
  fit.verdict = Verdict::unreliable;
  CHECK_THAT(summary(fit), Says("verdict"));
  CHECK_THAT(summary(fit, {.verdict = false}), !Says("verdict"));
}

TEST_CASE("A posterior's summary adds intervals and diagnostics") {
  Posterior posterior;
  posterior.parameters = {{.name = "k", .value = 0.5, .sd = 0.29}};
  CHECK_THAT(summary(posterior), !Says("R-hat"));
  posterior.draws = Eigen::VectorXd::LinSpaced(1000, 0, 2);
  posterior.chains = 4;
  posterior.r_hat = Eigen::VectorXd::Constant(1, 1.0042);
  posterior.bulk_ess = Eigen::VectorXd::Constant(1, 812.3);
  posterior.tail_ess = Eigen::VectorXd::Constant(1, 640.2);
  std::ostringstream stream;
  stream << posterior;
  CHECK_THAT(stream.str(), Says("4 chains of 250 draws") && Says("0.05   1.95  1.004  640"));
}

TEST_CASE("A progress bar draws in place and wipes itself") {
  std::ostringstream stream;
  ProgressBar bar(stream, true, std::chrono::milliseconds(0));
  CHECK(bar.callback()({"sampling", 1, 2}));
  const std::string line = "sampling [###############...............] 50%";
  CHECK(stream.str() == "\r" + line + "\r");
  CHECK(bar.callback()({"sampling", 2, 2}));
  CHECK(stream.str().ends_with("\r" + std::string(line.size(), ' ') + "\r"));
  CHECK_FALSE(ProgressBar(stream, false).callback());

  std::ostringstream quick;
  ProgressBar(quick, true, std::chrono::hours(1)).callback()({"fit", 1, 2});
  CHECK(quick.str().empty());
}

// Tells when it is first flushed.
struct Watched : std::stringbuf {
  std::promise<std::string> first;
  bool told = false;

  int sync() override {
    if (!std::exchange(told, true)) {
      first.set_value(str());
    }
    return 0;
  }
};

TEST_CASE("A progress bar fills a silence and wipes that too", "[threads]") {
  Watched buffer;
  std::ostream stream(&buffer);
  std::future<std::string> first = buffer.first.get_future();
  {
    ProgressBar bar(stream);
    bar.fill_silences(std::chrono::milliseconds(5));
    REQUIRE(first.wait_for(std::chrono::minutes(1)) == std::future_status::ready);
    CHECK(first.get().starts_with("\rworking, "));
  }
  CHECK(buffer.str().ends_with("     \r"));
}

}  // namespace text_test
