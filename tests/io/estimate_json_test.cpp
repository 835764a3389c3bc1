#include <bit>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <random>

#include "greyfit/io/load_estimate.hpp"
#include "support/data.hpp"

namespace estimate_json_test {

using namespace greyfit;

// Any bit pattern, with the awkward values often.
double any_double(std::mt19937_64& random) {
  const std::array special{missing, infinity, -infinity, 0.0, -0.0, 5e-324, 3.0, 1e22, 0x1p64};
  return random() % 3 == 0 ? special[random() % special.size()] : std::bit_cast<double>(random());
}

Posterior any_posterior(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto matrix = [&](Index rows, Index columns) {
    Eigen::MatrixXd values(rows, columns);
    std::generate_n(values.data(), values.size(), [&] { return any_double(random); });
    return values;
  };
  Posterior posterior;
  for (const char* name : {"z", "a \"b\" \\ \n\t\x01", "</script>", "ζ°𝛑", "x[1]"}) {
    posterior.parameters.push_back({name, "m/s²", any_double(random), any_double(random),
                                    random() % 2 == 0, random() % 2 == 0});
  }
  posterior.method = "Metropolis";
  posterior.status = static_cast<Status>(seed % 3);
  posterior.covariance = matrix(5, 5);
  posterior.warnings = {{"at_bound", "'z' is on its bound"}};
  posterior.rmse = any_double(random);
  posterior.noise_sd = matrix(2, 1);
  posterior.noise_known = seed % 2 == 0;
  posterior.log_likelihood = any_double(random);
  posterior.observations = 5'000'000'000;
  posterior.degrees_of_freedom = 7;
  posterior.iterations = 9;
  posterior.validation = {{any_double(random), any_double(random), 11}};
  posterior.draws = matrix(6, 5);
  posterior.chains = 2;
  posterior.r_hat = matrix(5, 1);
  posterior.bulk_ess = matrix(5, 1);
  posterior.tail_ess = matrix(5, 1);
  posterior.acceptance_rate = any_double(random);
  return posterior;
}

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b)
                       : std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

bool same(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b) {
  return a.rows() == b.rows() && a.cols() == b.cols() &&
         std::equal(a.data(), a.data() + a.size(), b.data(),
                    [](double x, double y) { return same(x, y); });
}

TEST_CASE("Every member of a posterior loads back bit for bit") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Posterior a = any_posterior(seed);
    // Another library rewrites the text in between, which also shows that it is valid JSON.
    const std::string text = to_json(a);
    const Posterior b = posterior_from_json(
        seed % 2 == 0 ? text : nlohmann::ordered_json::parse(text).dump(-1, ' ', true));
    REQUIRE(b.parameters.size() == a.parameters.size());
    for (std::size_t i = 0; i < a.parameters.size(); ++i) {
      const ParameterEstimate& p = a.parameters[i];
      const ParameterEstimate& q = b.parameters[i];
      CHECK(
          (p.name == q.name && p.unit == q.unit && p.fixed == q.fixed && p.at_bound == q.at_bound));
      CHECK((same(p.value, q.value) && same(p.sd, q.sd)));
    }
    CHECK((a.method == b.method && a.status == b.status && a.warnings == b.warnings));
    CHECK((same(a.covariance, b.covariance) && same(a.draws, b.draws) && a.chains == b.chains));
    CHECK((same(a.rmse, b.rmse) && same(a.log_likelihood, b.log_likelihood)));
    CHECK((same(a.noise_sd, b.noise_sd) && a.noise_known == b.noise_known));
    CHECK((b.observations == 5'000'000'000 && b.degrees_of_freedom == 7 && b.iterations == 9));
    CHECK((same(a.validation[0].rmse, b.validation.at(0).rmse) && b.validation[0].samples == 11));
    CHECK(same(a.validation[0].fit_percent, b.validation[0].fit_percent));
    CHECK((same(a.r_hat, b.r_hat) && same(a.bulk_ess, b.bulk_ess) && same(a.tail_ess, b.tail_ess)));
    CHECK(same(a.acceptance_rate, b.acceptance_rate));
  }
}

TEST_CASE("The JSON has the keys that scripts rely on") {
  const Estimate estimate{.status = Status::converged,
                          .parameters = {{"c", "1/s", 0.0061, 0.0002}, {"k\xB0", "", 1, infinity}},
                          .warnings = {{"unidentifiable", "k"}},
                          .rmse = 0.00033,
                          .validation = {{.rmse = 0.00041}}};
  const nlohmann::json json = nlohmann::json::parse(to_json(estimate));
  CHECK(json["format"] == 1);
  CHECK(json["status"] == "converged");
  CHECK(json["parameters"]["c"]["value"] == 0.0061);
  CHECK(json["parameters"]["c"]["sd"] == 0.0002);
  CHECK(json["parameters"]["c"]["unit"] == "1/s");
  CHECK(json["parameters"]["k°"]["sd"].is_null());
  CHECK(json["parameters"]["k°"]["undetermined"] == true);
  CHECK(json["rmse"] == 0.00033);
  CHECK(json["validation"][0]["rmse"] == 0.00041);
  CHECK(json["warnings"][0]["code"] == "unidentifiable");
}

TEST_CASE("A saved posterior loads as an estimate but not the other way round") {
  const testing::Scratch scratch;
  const Posterior posterior = any_posterior(1);
  save_estimate(scratch.path("fit.json"), posterior);
  CHECK(same(load_posterior(scratch.path("fit.json")).draws, posterior.draws));
  const Estimate estimate = load_estimate(scratch.path("fit.json"));
  CHECK(same(estimate.values(), posterior.values()));
  save_estimate(scratch.path("fit.json"), estimate);
  CHECK_THROWS_WITH(load_posterior(scratch.path("fit.json")), Says("use load_estimate"));
  CHECK_THROWS_WITH(load_estimate(scratch.path("none.json")), Says("cannot read"));
  CHECK_THROWS_AS(load_estimate(scratch.path("")), FileError);
}

TEST_CASE("JSON that is not an estimate is refused with the cause") {
  const std::string start = R"({"format": 1, "status": "converged", "later": [], "parameters": )";
  CHECK(estimate_from_json(start + R"({"a": {"value": 2}}})")["a"].value == 2);
  const auto [text, cause] = GENERATE_COPY(table<std::string, std::string>({
      {R"({"format": 2, "parameters": 7})", "newer greyfit"},
      {"{}", "format must be there"},
      {"[]", "must be an object"},
      {R"({"format": 1, "status": "fine"})", "status must be converged"},
      {start + R"({"a": {"value": "2"}}})", "parameters.a.value must be a number"},
      {start + R"({"a": {"sd": 2}}})", "parameters.a.value must be there"},
      {start + R"({"a": {"value": 1}, "a": {"value": 2}}})", "only once"},
      {start + R"({"a": {"value": 1}}, "covariance": [[1, 2]]})", "covariance[0] must have"},
      {start + R"({"a": {"value": 1}}, "covariance": [[1], [2]]})", "a row for each"},
      {start + R"({}, "iterations": 1e300})", "whole number"},
      {start + "{},\n\n \"rmse\": NaN}", "line 3"},
      {start + "{}} x", "end of the file"},
      {"[1,]", "a value"},
      {"[01]", "',' or ']'"},
      {"1e999", "a double holds"},
      {R"("\ud800")", "surrogate"},
      {std::string(100'000, '['), "nesting"},
  }));
  CHECK_THROWS_WITH(estimate_from_json(text, "fit.json"), Says("fit.json") && Says(cause));
}

TEST_CASE("JSON that is cut short or damaged never loads as valid by accident") {
  const std::string text = to_json(any_posterior(2));
  std::mt19937_64 random(3);
  for (std::size_t length = 0; length < text.size(); length += 5) {
    CHECK_THROWS_AS(posterior_from_json(text.substr(0, length)), FileError);
    std::string damaged = text;
    damaged[length] = static_cast<char>(1 + random() % 127);
    if (std::isprint(static_cast<unsigned char>(text[length])) != 0 &&
        !nlohmann::json::accept(damaged)) {
      CHECK_THROWS_AS(posterior_from_json(damaged), FileError);
    }
  }
}

}  // namespace estimate_json_test
