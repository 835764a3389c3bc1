#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "greyfit/equations/model_columns.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace model_units_test {

using namespace greyfit;
using detail::concat;

constexpr double pi = std::numbers::pi;

/// The first output at a time in s, with everything as it is typed.
double output_at(const TextModel& model, double time) {
  return predict(model, detail::values_of(model.parameters()),
                 Experiment{.axis = Eigen::Vector2d(0, time)})(1, 0);
}

TextModel formula_model(const std::string& lines) {
  return TextModel("state idle\nidle' = 0\n" + lines);
}

Channel channel(const std::string& name, const std::string& unit, const Eigen::VectorXd& values) {
  return {.name = name, .unit = unit, .values = values};
}

TEST_CASE("Terms are converted where unlike units meet") {
  const auto [lines, expected] = GENERATE(table<std::string, double>(
      {{"constant a = 2 [m]\nconstant b = 30 [mm]\noutput y = a + b [cm]", 203},
       {"constant a = 2 [m]\nconstant b = 300 [mm]\noutput y = a > b", 1},
       {"constant a = 2 [m]\nconstant b = 300 [mm]\noutput y = 1 + (b/a)^2", 1.0225},
       {"constant a = 2 [m]\nconstant b = 300 [mm]\noutput y = sqrt(a*b) [m]", std::sqrt(0.6)},
       {"constant q = 30 [deg]\noutput y = sin(q)", 0.5},
       {"constant q = 30 [deg]\noutput y = q - 2*sin(pi/2)", 28},
       {"constant n = 30 [rpm]\noutput y = 2*n [rad/s]", 2 * pi},
       {"constant f = 2 [Hz]\noutput y = f [rad/s]", 4 * pi},
       {"constant f = 250 [mHz]\noutput y = sin(2*pi*f*t)", 1},
       {"constant u = 40 [%]\noutput y = (1 - u) + (u > 30)", 1.6},
       {"constant m = 500 [g]\nconstant a = 2 [m/s^2]\noutput y = 0.5*m*a [N]", 0.5},
       {"constant m = 2 [kg]\nconstant a = 2 [g]\noutput y = m*a [N]", 4 * 9.80665},
       {"constant T = 20 [degC]\noutput y = T [degF]", 68},
       {"constant T = 30 [degC]\nconstant room = 293.15 [K]\noutput y = T - room [K]", 10},
       {"constant T = 30 [degC]\nconstant drop = 5 [K]\noutput y = T - drop [degC]", 25},
       {"constant on = 500 [ms]\noutput y = t - on [s]", 0.5},
       {"parameter zeta = 0.1\nconstant w = 60 [1/min]\noutput y = 2*zeta*w [1/s]", 0.2},
       // What is converted by hand is left alone.
       {"constant k = 2 [kN/m]\nconstant q = 3 [m]\noutput y = 1000*k*q [N]", 6000},
       {"constant k = 2 [kN/m]\nconstant kilo = 1e3\nSI = kilo*k\noutput y = SI/2 [N/m]", 1000},
       {"constant q = 30 [deg]\noutput y = sin(q*pi/180)", 0.5},
       {"constant n = 30 [rpm]\noutput y = 2*pi*n/60 [rad/s]", pi},
       {"constant f = 2 [Hz]\noutput y = 2*pi*f [rad/s]", 4 * pi},
       {"constant T = 20 [degC]\noutput y = T + 273.15 [K]", 293.15},
       {"constant T = 20 [degC]\noutput y = 1.8*T + 32 [degF]", 68},
       {"constant a = 2 [N]\nconstant b = 3 [kN]\noutput y = a/1000 + b [kN]", 3.002}}));
  CAPTURE(lines);
  CHECK(output_at(formula_model(lines), 1) == Approx(expected).epsilon(1e-12));
}

TEST_CASE("Units that cannot be obeyed are refused or named") {
  CHECK_THROWS_WITH(formula_model("constant k = 2 [kN]\noutput y = 250*k [N]"),
                    Says("model:4:12") && Says("factor of 1000"));
  CHECK_THROWS_WITH(formula_model("constant k = 2 [kN]\nconstant q = 1 [m]\noutput y = k + q"),
                    Says("a term in m meets one in 1000 N"));
  const auto code = [](const std::string& lines) {
    return formula_model(lines).warnings().at(0).code;
  };
  CHECK(code("constant k = 2 [N]\nconstant q = 1 [m]\noutput y = k + q") == "unlike_dimensions");
  CHECK(code("constant m = 2 [g]\noutput y = 9.81*m [N]") == "assumed_unit");
  CHECK(code("constant T = 20 [degC]\noutput y = T^4") == "assumed_unit");
  CHECK(formula_model("constant n = 2 [hares]\nconstant r = 1 [per year]\noutput y = n*r")
            .warnings()
            .empty());
}

TEST_CASE("A model in minutes has its time and its rates in minutes") {
  const TextModel model(
      "parameter k = 0.5 [1/min]\nstate x = 1\nx' = if(t > 1, -k*x, 0)\noutput y = x'");
  CHECK(model.time_unit() == "min");
  CHECK(output_at(model, 180) == Approx(-0.5 * std::exp(-1)));
  const TextModel by_hand("parameter k = 0.5 [1/min]\nstate x = 1\nx' = -k/60*x\noutput x");
  CHECK(by_hand.time_unit() == "s");
  CHECK(output_at(by_hand, 120) == Approx(std::exp(-1)));
}

TEST_CASE("A term is added to a rate with its value per second") {
  const TextModel model("parameter k = 30 [1/min]\nstate x = 1 [mm]\nx' = -k*x  # decay\noutput x");
  const TextModel longer = model.with_term(0, "x", 0.25).with_term(0, "x^2", 0);
  CHECK(output_at(longer, 4) == Approx(std::exp(-1)));
  CHECK(longer.parameters()[1].name == "x_term");
  CHECK(longer.parameters()[1].value == Approx(15));
  CHECK(longer.parameters()[1].unit == "1/min");
  CHECK(longer.lines()[2] == "x' = -k*x + x_term*(x) + x_term2*(x^2) # decay");
}

TEST_CASE("A value may be left out") {
  const TextModel model(
      "parameter a\nparameter b in 0:inf [kg]\nparameter c in 1e-4:1 log\nparameter d in 2:4\n"
      "state x in 0:a\nstate y = 1/a\nstate z in 5:inf\nx' = b*c*d\ny' = 0\nz' = 0\noutput x");
  CHECK(detail::values_of(model.parameters())
            .isApprox((Eigen::VectorXd(7) << 0, 1, 0.01, 3, 0, 0, 10).finished()));
}

TEST_CASE("An input has its own value before the record") {
  const TextModel model(
      "parameter lag = 250 [ms]\ninput u delay lag before 1\nstate x\nx' = u\noutput x");
  Experiment run{.axis = time_range(0, 0.1, 1), .inputs = Eigen::VectorXd::Constant(11, 3)};
  run.outputs = Eigen::VectorXd::Zero(11);
  const Problem problem{model, run};
  CHECK(problem.predict(problem.values())(10, 0) == Approx(0.25 + 3 * 0.75));
  CHECK(std::abs(problem.jacobian(problem.values(), 0)(10, 0)) == Approx(2e-3));
  const TextModel early("input u before 1\nstate x\nx' = u\noutput x", {.initial_time = -2});
  CHECK(predict(early, Eigen::VectorXd::Zero(1), run)(10, 0) == Approx(2 + 3));
}

TEST_CASE("Columns come in the model's units or are refused by name") {
  const Eigen::Vector3d ones = Eigen::Vector3d::Ones();
  const auto record = [&](const std::string& unit) {
    return Record{.name = "r.csv",
                  .axis = channel("time", "s", Eigen::Vector3d(0, 1, 2)),
                  .channels = {channel("y", unit, ones)}};
  };
  const auto read = [&](const std::string& lines, const std::string& unit) {
    return ModelColumns(formula_model(lines)).read(record(unit)).experiment.outputs(0, 0);
  };
  CHECK(read("parameter q [m]\nparameter offset\noutput y = q + offset", "mm") == Approx(1e-3));
  CHECK(read("parameter q [m]\noutput y = 1000*q", "mm") == 1);
  CHECK(read("parameter q [m]\nparameter gain\noutput y = gain*q", "mV") == 1);
  CHECK(read("parameter T [K]\noutput y = T", "degC") == Approx(274.15));
  CHECK(read("parameter T [degC]\nparameter T0 [degC]\noutput y = T - T0 [K]", "degF") ==
        Approx(5.0 / 9));
  CHECK(read("parameter a\noutput y = a [g]", "m/s^2") == Approx(1 / 9.80665));
  CHECK_THROWS_WITH(read("parameter q [m]\noutput y = q", "V"), Says("column 'y' is in 'V'"));

  ModelColumns plain(formula_model("output y = idle*(t > 5)"));
  CHECK(plain.read(record("mm")).experiment.outputs(0, 0) == 1);
  Record clocked = record("m");
  clocked.origin = 1.7e9;
  const ModelRun second = plain.read(clocked);
  CHECK(second.experiment.outputs(0, 0) == Approx(1000));
  CHECK(second.experiment.axis[1] == 1.7e9 + 1);

  Record unstated = record("");
  unstated.time_unit = "";
  ModelColumns hourly(TextModel("parameter k [1/h]\nstate y\ny' = k*y\noutput y"));
  CHECK(hourly.read(unstated).experiment.axis[1] == 3600);
  CHECK(hourly.read(record("")).experiment.axis[1] == 1);
}

TEST_CASE("The same record in other units gives the same physical answer") {
  struct Choice {
    std::string text;
    double size;
  };
  using Choices = std::vector<Choice>;
  const Choices masses{{"kg", 1}, {"g", 1e-3}, {"lb", 0.45359237}};
  const Choices dampings{{"N s/m", 1}, {"kg/min", 1.0 / 60}, {"Ns/mm", 1e3}};
  const Choices stiffnesses{{"N/m", 1}, {"kN/m", 1e3}, {"N/cm", 100}, {"lbf/in", 175.126835246476}};
  const Choices lengths{{"m", 1}, {"mm", 1e-3}, {"in", 0.0254}, {"um", 1e-6}};
  const Choices speeds{{"m/s", 1}, {"mm/min", 1e-3 / 60}, {"km/h", 1 / 3.6}};
  const Choices forces{{"N", 1}, {"kN", 1e3}, {"kgf", 9.80665}};
  Random random(1);
  const Eigen::VectorXd time = time_range(0, 0.02, 4);
  const Eigen::VectorXd force = (time.array().square() * 1.5).sin();
  Eigen::VectorXd position;
  Estimate in_si;
  for (int trial = 0; trial < 8; ++trial) {
    const auto pick = [&](const Choices& from) {
      return from[trial == 0 ? 0 : static_cast<int>(random.uniform(0, std::ssize(from)))];
    };
    const Choices units{pick(masses),  pick(dampings), pick(stiffnesses),
                        pick(lengths), pick(speeds),   pick(forces),
                        pick(lengths), pick(forces),   pick(lengths)};
    const auto typed = [&](double si, int k) {
      return concat(" = ", si / units[k].size, " [", units[k].text, "]\n");
    };
    const std::string text = concat(
        "parameter m", typed(2, 0), "parameter c", typed(1.2, 1), "parameter k", typed(80, 2),
        "state q", typed(0.01, 3), "state v", typed(0, 4), "input force [", units[5].text,
        "]\nq' = v\nv' = (force - c*v - k*q)/m\noutput x = q [", units[6].text, "]");
    CAPTURE(text);
    const TextModel model(text);
    if (trial == 0) {
      position = predict(model, detail::values_of(model.parameters()), {time, force}) +
                 1e-3 * random.normals(time.size());
    }
    const Record record{.axis = channel("time", "s", time),
                        .channels = {channel("force", units[7].text, force / units[7].size),
                                     channel("x", units[8].text, position / units[8].size)}};
    const Estimate fit =
        LeastSquares{}.estimate(Problem{model, ModelColumns(model).read(record).experiment});
    in_si = trial == 0 ? fit : in_si;
    CHECK(model.warnings().empty());
    for (int k = 0; k < 5; ++k) {
      const ParameterEstimate& expected = in_si.parameters[k];
      CHECK(fit.parameters[k].unit == units[k].text);
      CHECK(std::abs(fit.parameters[k].value * units[k].size - expected.value) < 0.1 * expected.sd);
      CHECK(fit.parameters[k].sd * units[k].size == Approx(expected.sd).epsilon(0.02));
    }
  }
}

TEST_CASE("A long chain sets off from rest") {
  // Each state is the integral of the last, so the twelfth is t^12 / 12!.
  std::string text = "parameter a = 1\nparameter b = 1\nstate x0 = 1 fixed\nx0' = 0\n";
  for (int k = 1; k <= 12; ++k) {
    text += concat("state x", k, " = 0 fixed\nx", k, "' = ", k == 7 ? "a*" : (k == 12 ? "b*" : ""),
                   "x", k - 1, "\n");
  }
  const Problem problem{
      TextModel(text + "output x12\nwhen x12 > 100: x12 = 0"),
      Experiment{.axis = time_range(0, 1, 4), .outputs = Eigen::VectorXd::Zero(5)}};
  CHECK(std::abs(problem.jacobian(problem.values(), 0)(4, 0)) ==
        Approx(std::pow(4, 12) / std::tgamma(13)).epsilon(1e-6));
}

}  // namespace model_units_test
