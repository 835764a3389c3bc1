#include <numbers>
#include <string>

#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/data.hpp"

namespace model_reading_test {

using namespace greyfit;

const std::string decay = "parameter k = 2\nstate x = 1\nx' = -k*x\noutput y = x\n";

std::string repeated(const std::string& part, int count) {
  std::string text;
  for (int k = 0; k < count; ++k) {
    text += part;
  }
  return text;
}

std::string refusal(const std::string& text) {
  try {
    const TextModel model(text, {}, "m.txt");
  } catch (const FileError& error) {
    return error.what();
  }
  return "accepted";
}

/// The value of a formula in a, b and c, and its derivatives by them.
Eigen::Vector4d evaluated(const std::string& formula, const Eigen::Vector3d& at = {2, 3, 0.5}) {
  const TextModel model("parameter a = 0\nparameter b = 0\nstate c\nc' = 0\noutput y = " + formula);
  const Problem problem{
      model, Experiment{.axis = Eigen::VectorXd::Zero(1), .outputs = Eigen::MatrixXd::Zero(1, 1)}};
  Eigen::Vector4d result;
  result << problem.predict(at)(0, 0), problem.jacobian(at, 0).transpose();
  return result;
}

TEST_CASE("Formulas bind as they do on paper") {
  const auto [formula, value] =
      GENERATE(table<std::string, double>({{"-a^2", -4},
                                           {"a^b^2", 512},
                                           {"a**-1", 0.5},
                                           {"a - b - c", -1.5},
                                           {"b / a / c", 3},
                                           {"b / a * c", 0.75},
                                           {"a + b*c^2", 2.75},
                                           {"a*-b", -6},
                                           {"1e3 + .5 + 2. + 1E-1", 1002.6},
                                           {"a + 1 >= b", 1},
                                           {"(a > b) + 2*(a != b)", 2},
                                           {"if(a == 2, b, c)", 3},
                                           {"max(c, b, a) - min(b, a)", 1},
                                           {"cos(pi) + t", -1},
                                           {"a \u00D7 b \u2212 c", 5.5}}));
  CAPTURE(formula);
  CHECK(evaluated(formula)[0] == Approx(value).epsilon(1e-14));
}

/// A random formula, with what dual numbers make of it.
std::pair<std::string, Dual<3>> random_formula(Random& random, int depth,
                                               const Eigen::Vector3d& at) {
  if (depth == 0) {
    const auto leaf = static_cast<int>(random.uniform(0, 4));
    return {std::array{"a", "b", "c", "0.75"}[leaf],
            leaf < 3 ? Dual<3>::variable(at[leaf], leaf) : 0.75};
  }
  const auto [first, x] = random_formula(random, depth - 1, at);
  const auto [second, y] = random_formula(random, static_cast<int>(random.uniform(0, depth)), at);
  const std::string a = "(" + first + ")";
  const std::string b = "(" + second + ")";
  const std::string unit = "(0.9*sin" + a + ")";
  const Dual<3> u = 0.9 * sin(x);
  const std::vector<std::pair<std::string, Dual<3>>> choices{
      {a + "+" + b, x + y},
      {a + "-2*" + b, x - 2.0 * y},
      {a + "*" + b, x * y},
      {a + "/(2+cos" + b + ")", x / (2.0 + cos(y))},
      {"-" + unit + "^3", -(u * u * u)},
      {"(2+" + unit + ")**tanh" + b, pow(2.0 + u, tanh(y))},
      {"sqrt(1+" + a + "^2)", sqrt(1.0 + x * x)},
      {"exp" + unit + "+log(2+" + unit + ")", exp(u) + log(2.0 + u)},
      {"tan" + unit + "*atan" + b, tan(u) * atan(y)},
      {"asin" + unit + "-2*acos" + unit, asin(u) - 2.0 * acos(u)},
      {"sinh" + unit + "/cosh(" + unit + "-1)", sinh(u) / cosh(u - 1.0)},
      {"atan2(" + b + ",2+" + unit + ")", atan2(y, 2.0 + u)},
      {"abs(" + a + "-0.1)*sign(" + b + "-0.1)", abs(x - 0.1) * sign(y - 0.1)},
      {"max(" + a + ",0.1)-min(" + b + ",0.2)", max(x, 0.1) - min(y, 0.2)},
      {"if(" + a + ">0.3," + b + "," + unit + ")", x > 0.3 ? y : u}};
  return choices[static_cast<int>(random.uniform(0, 15))];
}

TEST_CASE("Random formulas agree with dual numbers in value and derivative") {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Eigen::Vector3d at = random.normals(3);
    const auto [formula, dual] = random_formula(random, 4, at);
    const Eigen::Vector4d expected(dual.value(), dual.derivative(0), dual.derivative(1),
                                   dual.derivative(2));
    CAPTURE(formula);
    REQUIRE((evaluated(formula, at) - expected).norm() <= 1e-11 * (1 + expected.norm()));
  }
}

TEST_CASE("A mistake in a model gets its place and its cause") {
  const auto [line, place, cause] = GENERATE(table<std::string, std::string, std::string>(
      {{"z = 1 + kk", "5:9", "unknown name 'kk'; the nearest is 'k'"},
       {"\u03B8 = \u03B8x", "5:5", "the nearest is '\u03B8'"},
       {"z = sine(x)", "5:5", "unknown function 'sine'; the nearest is 'sin'"},
       {"z = log10(x)", "5:5", "write log(x)/log(10)"},
       {"z = 2*\u03C0", "5:7", "write pi"},
       {"z = q", "5:5", "unknown name 'q'; declare it"},
       {"z = k(x + 1)", "5:5", "a product needs *"},
       {"z = spring(x)", "5:5", "add: curve spring"},
       {"curve f\nz = f", "6:5", "needs an argument"},
       {"curve f\nz = f(x, k)", "6:5", "a curve takes one argument"},
       {"curve f\nconstant z = f(1)", "6:14", "not on 'f'"},
       {"curve sin", "5:7", "built in"},
       {"parameter m fixed", "5:11", "needs a value"},
       {"parameter m = 1 [0, 1.8]", "5:17", "is no unit"},
       {"z = k*x [1 + 50*x^2]", "5:9", "is no unit"},
       {"z = k [x^2]", "5:7", "is no unit"},
       {"input u before k", "5:16", "not on 'k'"},
       {"paramter m = 1", "5:1", "the nearest is 'parameter'"},
       {"state v = 0", "5:7", "'v' has no equation"},
       {"v' = 1", "5:1", "'v' is not a state"},
       {"x' = 1", "5:1", "x' has two equations; the first is on line 3"},
       {"x'' = 1", "5:3", "only first derivatives"},
       {"a = b + 1\nb = 2*a", "6:7", "circular definition: a -> b -> a"},
       {"constant k = 3", "5:10", "'k' is used twice; the first is on line 1"},
       {"output y = k", "5:8", "'y' is used twice"},
       {"output k = x", "5:8", "'k' is used twice"},
       {"t = 3", "5:1", "built in"},
       {"z = 2x", "5:6", "an operator"},
       {"z = (x + 1", "5:11", "expected ')'"},
       {"z = x +", "5:8", "the end of the line"},
       {"z = 0 < x < 1", "5:11", "chained"},
       {"z = atan2(x)", "5:5", "takes 2 arguments"},
       {"z = x / 0", "5:7", "divides by zero"},
       {"z = sqrt(-1)", "5:5", "no finite value"},
       {"z = 1e999", "5:5", "out of range"},
       {"z = x $ 2", "5:7", "'$' has no meaning"},
       {"parameter m = 0,5", "5:16", "decimals with a point"},
       {"parameter m = x", "5:15", "not on 'x'"},
       {"parameter m = 2 in 0:1", "5:15", "outside its bounds"},
       {"parameter m = 2 in 3:1", "5:20", "lesser first"},
       {"parameter m = 0 log", "5:15", "above 0"},
       {"parameter m = 1 [kg", "5:17", "no closing"},
       {"input u delay t", "5:15", "a delay can depend only"},
       {"when x == 0: x = 1", "5:8", "expected <"},
       {"when x < 0: k = 1", "5:13", "'k' is not a state"},
       {"when x < 0: x = 1, x = 2", "5:20", "reset twice"},
       {"when k < 0: x = 1", "5:1", "never changes"},
       {"noise x\nnoise x", "6:7", "twice"},
       {"noise x\noutput a = 2*x'", "6:14", "can be read by one output"}}));
  CHECK_THAT(refusal(decay + line), Says("m.txt:" + place + ": ") && Says(cause));
}

TEST_CASE("A model needs a state and an output and a file that exists") {
  CHECK_THAT(refusal(""), Says("no state"));
  CHECK_THAT(refusal("state x\nx' = 1"), Says("no output"));
  CHECK_THROWS_AS(read_model("no/such/model.txt"), FileError);
}

TEST_CASE("A model reads the same however it was saved") {
  std::string wide = "\xFF\xFE";
  for (const char letter : decay) {
    wide += {letter, '\0'};
  }
  for (const std::string& text : std::vector<std::string>{
           wide, "\xEF\xBB\xBFparameter\tk\t=\t2\r\nstate x=1 \r\n\r\nx'=-k*x\r\noutput y=x",
           "output y = x;\r  x\u2019 = \u2212k\u00A0* x\rstate x = 1\rparameter k = 0.2e1\r"}) {
    CHECK(TextModel(text).to_cpp() == TextModel(decay).to_cpp());
  }
}

TEST_CASE("A model beyond a limit is refused") {
  const auto nested = [](int levels) {
    return decay + "z = " + repeated("(", levels) + "x" + repeated(")", levels);
  };
  CHECK(refusal(nested(100)) == "accepted");
  CHECK_THAT(refusal(nested(101)), Says("limit of 100 levels"));
  CHECK_THAT(refusal(decay + "z = " + repeated("-", 100'000) + "x"), Says("limit of 100 levels"));
  CHECK_THAT(refusal(decay + "z = x" + repeated("+x", 30'000)), Says("limit of 50000"));
  CHECK_THAT(refusal(decay + repeated("z", 101) + " = 1"), Says("limit of 100 characters"));
  CHECK_THAT(refusal(decay + repeated("#", 1 << 20)), Says("limit of 1 MiB"));
  std::string many = decay;
  for (int k = 0; k < 500; ++k) {
    many += "input u" + std::to_string(k) + "\n";
  }
  CHECK(refusal(many) == "accepted");
  CHECK_THAT(refusal(many + "input u"), Says("m.txt:505:7") && Says("limit of 500"));
}

TEST_CASE("A long chain of definitions needs no stack") {
  std::string text = "z0";
  for (int k = 0; k < 5000; ++k) {
    text += "\nz" + std::to_string(k) + " = z" + std::to_string(k + 1) + " + a";
  }
  CHECK(evaluated(text + "\nz5000 = b") == Eigen::Vector4d(10'003, 5000, 1, 0));
}

TEST_CASE("A model says what it holds and what looks like a slip") {
  const TextModel model(decay + "parameter idle = 1 per_run [m]\nnoise x\noutput a = 1 + x' - k");
  CHECK(model.parameters()[1].per_experiment);
  CHECK(model.parameters()[1].unit == "m");
  CHECK(model.disturbances().at(0).read_by == 1);
  CHECK_THAT(model.warnings().at(0).message, Says("model:5:11: nothing uses 'idle'"));
  const TextModel rough(decay + "noise x\nwhen x < 0.5: x = 1");
  CHECK(rough.warnings().at(0).code == "noise_unusable");
  CHECK(rough.events() == std::vector<std::string>{"line 6: a reset"});
}

}  // namespace model_reading_test
