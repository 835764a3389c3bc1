#include <bit>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/expression/kernel.hpp"
#include "greyfit/detail/expression/symbol.hpp"
#include "greyfit/detail/expression/tape.hpp"
#include "greyfit/numeric/dual.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace expression_test {

using namespace greyfit;
using detail::InstructionSet;
using detail::expression::Backend;
using detail::expression::Graph;
using detail::expression::Kernel;
using detail::expression::Node;
using detail::expression::Symbol;
using detail::expression::Tape;

constexpr int variables = 3;
constexpr int kinds = 30;

/// Every function, each within its domain.
template <typename Scalar>
Scalar combine(int kind, const Scalar& x, const Scalar& y, const Scalar& z) {
  const Scalar inside = x / (2 + x * x);
  // clang-format off
  switch (kind) {
    case 0: return x + y;
    case 1: return x - y;
    case 2: return x * y + z;
    case 3: return x * y - z;
    case 4: return z - x * y;
    case 5: return x * y + z * x;
    case 6: return x * y - z * z;
    case 7: return -x / (1 + y * y);
    case 8: return pow(inside, 3) + pow(2 + inside, -2) - 1 * y + 0 * z;
    case 9: return pow(2 + inside, sin(y));
    case 10: return pow(abs(x), 1.5);
    case 11: return sqrt(1 + x * x);
    case 12: return exp(inside) + expm1(-inside);
    case 13: return log(2 + inside) * log1p(inside) + log10(3 + inside);
    case 14: return sin(x);
    case 15: return cos(x) * sin(x) + cos(y);
    case 16: return tan(inside);
    case 17: return asin(inside) - 2 * acos(inside);
    case 18: return atan(x) + atan2(y, 2 + inside);
    case 19: return sinh(inside) + 2 * cosh(inside);
    case 20: return tanh(x) + erf(y);
    case 21: return sign(x - 0.123) * y;
    case 22: return max(x, y + 0.01, 0.2);
    case 23: return min(x, 0.3);
    case 24: return clamp(x, -0.4, 0.6);
    case 25: return hypot(x, 1 + inside) + cbrt(2 + inside);
    case 26: return fmin(x, y + 0.01) - fmax(x, z + 0.02);
    case 27: return copysign(1 + inside, y - 0.321);
    case 28: return floor(x + 0.123) + ceil(y + 0.123) + z;
    default: return -x - (-y) + -z;
  }
  // clang-format on
}

/// The last few of a chain of random terms, each made of earlier ones.
template <typename Scalar>
std::vector<Scalar> random_terms(std::uint64_t seed, std::vector<Scalar> terms) {
  Random random(seed);
  const auto below = [&](Index count) { return static_cast<int>(random.uniform(0, count)); };
  terms.emplace_back(0.7);
  for (int step = 0; step < (seed % 10 == 0 ? 60 : 12); ++step) {  // Some outgrow the registers.
    const Index count = std::ssize(terms);
    const std::array picks{below(kinds), below(count), below(count), below(count)};
    terms.push_back(combine<Scalar>(picks[0], terms[picks[1]], terms[picks[2]], terms[picks[3]]));
  }
  return {terms[below(std::ssize(terms))], terms.end()[-3], terms.end()[-2], terms.back(),
          terms.back()};
}

/// The values of `formula`, and then its derivatives by each variable.
std::vector<Node> traced(Graph& graph, const auto& formula) {
  std::vector<Symbol> symbols;
  symbols.reserve(variables);
  for (int k = 0; k < variables; ++k) {
    symbols.emplace_back(graph, graph.variable(k));
  }
  std::vector<Node> values;
  for (const Symbol& symbol : formula(symbols)) {
    values.push_back(symbol.node(graph));
  }
  std::vector<Node> all = values;
  for (int k = 0; k < variables; ++k) {
    std::ranges::copy(graph.derivatives(values, k), std::back_inserter(all));
  }
  return all;
}

/// The interpreter and machine code, for each instruction set that this processor has.
std::vector<Backend> backends() {
  std::vector<Backend> all;
  for (const auto set : {InstructionSet::portable, InstructionSet::avx2, InstructionSet::avx512}) {
    if (set <= detail::widest_instruction_set()) {
      all.insert(all.end(), {{set, false}, {set, true}});
    }
  }
  return all;
}

constexpr Index lanes = 32 + 16 + 8;  // The interpreter takes them in such groups.
using Rows = Eigen::Matrix<double, lanes, Eigen::Dynamic>;

/// The first variable is steady, and each of the others has a bank.
Rows played(const Graph& graph, const std::vector<Node>& results, const Rows& at,
            const Backend& backend, bool uniform = false) {
  const Kernel kernel(graph, results, {1, 1, 1, uniform}, lanes, backend);
  auto own = kernel.prepare(std::span(at.data(), uniform ? 1 : lanes));
  Rows found(lanes, results.size());
  kernel.run(own, found.data(), &at(0, 2), &at(0, 1), lanes);  // It must leave no trace.
  found.setConstant(missing);
  kernel.run(own, found.data(), &at(0, 1), &at(0, 2), lanes);
  return found;
}

void check_against_duals(const auto& formula, const Rows& at, double tolerance) {
  Graph graph;
  const std::vector<Node> results = traced(graph, formula);
  Rows wanted(lanes, results.size());
  for (Index lane = 0; lane < lanes; ++lane) {
    std::vector<Dual<variables>> duals(variables);
    for (int k = 0; k < variables; ++k) {
      duals[k] = Dual<variables>::variable(at(lane, k), k);
    }
    const auto expected = formula(duals);
    const Index count = std::ssize(expected);
    for (Index k = 0; k < wanted.cols(); ++k) {
      const auto& dual = expected[k % count];
      wanted(lane, k) = k < count ? dual.value() : dual.derivative(k / count - 1);
    }
  }
  const auto agrees = [&](const Eigen::ArrayXXd& found) {
    const auto own = wanted.topRows(found.rows()).array();
    return ((found - own).abs() <= tolerance * (1 + own.abs())).all();
  };
  for (const Backend& backend : backends()) {
    CAPTURE(backend.set, backend.generates);
    REQUIRE(agrees(played(graph, results, at, backend)));
    Rows alike = at;
    alike.col(0).setConstant(at(0, 0));
    REQUIRE(played(graph, results, at, backend, true) == played(graph, results, alike, backend));
  }
  const Tape tape(graph, results, {true, false, false});
  Eigen::RowVectorXd registers(tape.registers());
  registers.head(variables) = at.row(0);
  tape.prepare(registers.data());
  tape.run(registers.data());
  REQUIRE(agrees(registers.segment(tape.result(0), wanted.cols())));
}

TEST_CASE("random traced expressions agree with dual numbers on every back end") {
  Random random(1);
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const Rows at = Rows::NullaryExpr(lanes, variables, [&] { return random.uniform(-1, 1); });
    check_against_duals([&](const auto& x) { return random_terms(seed, x); }, at, 1e-11);
  }
}

TEST_CASE("traced kinks and infinite slopes are treated as by dual numbers") {
  const auto formula = [](const auto& x) {
    return std::vector{abs(x[0]),         max(x[0], x[1]),     min(x[0], x[1]),
                       pow(x[0], 1.5),    pow(x[0], x[2] + 1), pow(abs(x[0]), x[2] + 0.5) * x[0],
                       pow(x[0], 0),      sqrt(x[0] * x[1]),   hypot(x[0], x[1]),
                       atan2(x[0], x[1]), sign(x[1])};
  };
  check_against_duals(formula, Rows::Zero(lanes, variables), 0);
}

TEST_CASE("functions in lanes keep their digits over their whole range") {
  Graph graph;
  const Symbol x(graph, graph.variable(1));
  const std::vector results{sin(x).node(graph), cos(x).node(graph), exp(x).node(graph),
                            tanh(x).node(graph)};
  Random random(2);
  for (int power = -12; power <= 5; ++power) {
    const Rows at =
        std::pow(10, power) * random.normals(lanes * variables).reshaped(lanes, variables);
    for (const Backend& backend : backends()) {
      const Rows found = played(graph, results, at, backend);
      for (Index lane = 0; lane < lanes; ++lane) {
        const double value = at(lane, 1);
        CAPTURE(value, backend.set, backend.generates);
        CHECK(std::abs(found(lane, 0) - std::sin(value)) <= 1e-15 * std::min(1.0, std::abs(value)));
        CHECK(std::abs(found(lane, 1) - std::cos(value)) <= 1e-15);
        CHECK(found(lane, 2) == Approx(std::exp(value)).epsilon(1e-15).margin(1e-307));
        CHECK(found(lane, 3) == Approx(std::tanh(value)).epsilon(1e-15));
      }
    }
  }
  for (const Backend& backend : backends()) {
    const Rows at = Rows::Constant(lanes, variables, missing);
    CHECK(played(graph, results, at, backend).array().isNaN().all());
  }
}

TEST_CASE("a kernel gives a lane the same bits wherever it is") {
  Graph graph;
  const auto results = traced(graph, [](const auto& x) { return random_terms(7, x); });
  const Rows at = Eigen::RowVector3d(0.3, -0.8, 0.55).replicate<lanes, 1>();
  for (const Backend& backend : backends()) {
    const Rows found = played(graph, results, at, backend);
    CHECK(found == found.row(0).replicate<lanes, 1>());
  }
}

TEST_CASE("code that looks at a symbol's value gets it, and marks the graph") {
  Graph graph;
  const Symbol x(graph, graph.variable(0), 2);
  const Symbol y = max(x * x, 3) + sign(x);
  CHECK_FALSE(graph.branched);
  CHECK(y > 4.5);
  CHECK(graph.branched);
}

TEST_CASE("a graph shares equal terms and a tape hoists steady ones and fuses products") {
  Graph graph;
  const Symbol q(graph, graph.variable(0));
  const Symbol k(graph, graph.variable(1));
  CHECK((q * k + 0).node(graph) == (1 * k * q).node(graph));
  CHECK(pow(q, 2).node(graph) == (q * q).node(graph));
  const std::array force{(exp(k) * q + sqrt(k)).node(graph)};
  CHECK(graph.derivatives(force, 2)[0] == Graph::zero);
  CHECK(Tape(graph, force, {false, true}).length() == 1);
  CHECK_THROWS_AS(Tape(graph, force, {false}), InvalidArgument);
  const std::array numbers{graph.constant(2), Graph::one};
  CHECK(graph.value_of(graph.substitute(force, numbers)[0]) == 2 * std::exp(1.0) + 1);
}

TEST_CASE("a very deep expression needs no stack and few registers") {
  Graph graph;
  const Symbol x(graph, graph.variable(0));
  Symbol sum = x;
  for (int k = 0; k < 100'000; ++k) {
    sum += x;
  }
  const std::array result{sum.node(graph)};
  CHECK(graph.values(result, std::array{2.0})[0] == 200'002);
  CHECK(graph.value_of(graph.derivatives(result, 0)[0]) == 100'001);
  CHECK(Tape(graph, result, {false}).registers() == 3);
}

}  // namespace expression_test
