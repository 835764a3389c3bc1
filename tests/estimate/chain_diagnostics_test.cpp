#include "greyfit/estimate/chain_diagnostics.hpp"

#include "greyfit/detail/sampling/draw_statistics.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace chain_diagnostics_test {

using namespace greyfit;

// Stationary AR(1) chains, worth (1 - rho) / (1 + rho) of their draws.
Eigen::MatrixXd autoregressive(double rho, Index length, std::uint64_t seed) {
  Random random(seed);
  Eigen::MatrixXd chains(length, 4);
  for (Index chain = 0; chain < 4; ++chain) {
    double value = random.normal();
    for (double& draw : chains.col(chain)) {
      draw = value = rho * value + std::sqrt(1 - rho * rho) * random.normal();
    }
  }
  return chains;
}

TEST_CASE("the effective sample size is that of an autoregressive process") {
  for (const double rho : {-0.3, 0.0, 0.5, 0.9}) {
    const ChainDiagnostics found = diagnose_chains(autoregressive(rho, 20000, 1));
    CHECK_THAT(found.bulk_ess, WithinRel(80000 * (1 - rho) / (1 + rho), 0.12));
    CHECK(found.converged());
  }
  CHECK_THAT(diagnose_chains(autoregressive(0, 20000, 2)).tail_ess, WithinRel(80000, 0.06));
}

TEST_CASE("a memory of thousands of draws is measured too") {
  const double size = detail::effective_size(autoregressive(0.999, 400000, 1));
  CHECK_THAT(size, WithinRel(1600000 * 0.001 / 1.999, 0.3));
}

TEST_CASE("the effective sample size depends on ranks alone") {
  const Eigen::MatrixXd chains = autoregressive(0.5, 1001, 3);
  const ChainDiagnostics heavy = diagnose_chains((5 * chains).array().exp());
  CHECK(heavy.bulk_ess == diagnose_chains(chains).bulk_ess);
  CHECK(heavy.tail_ess == diagnose_chains(chains).tail_ess);
}

TEST_CASE("R-hat sees a chain that is shifted or narrow and chains that drift") {
  Eigen::MatrixXd chains = autoregressive(0, 2000, 4);
  SECTION("shifted") { chains.col(0).array() += 0.5; }
  SECTION("narrow") { chains.col(0) *= 0.5; }
  SECTION("drifting") { chains.colwise() += Eigen::VectorXd::LinSpaced(2000, 0, 1); }
  CHECK(diagnose_chains(chains).r_hat > 1.015);
  CHECK_FALSE(diagnose_chains(chains).converged());
}

TEST_CASE("frozen and very short chains have not converged") {
  Eigen::MatrixXd chains = Eigen::MatrixXd::Constant(1000, 4, 0.1);
  SECTION("all at one value") {}
  SECTION("each at its own") { chains.rowwise() += Eigen::RowVector4d(1, 2, 3, 4); }
  SECTION("three draws") { chains = autoregressive(0, 3, 1); }
  CHECK(diagnose_chains(chains).r_hat > 100);
  CHECK(diagnose_chains(chains).bulk_ess < 10);
}

}  // namespace chain_diagnostics_test
