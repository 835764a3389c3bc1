/// @file
/// Explicit Runge-Kutta methods of higher order than the classical one, from Odeint's coefficients.
#pragma once

#include <boost/numeric/odeint/stepper/runge_kutta_cash_karp54.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_fehlberg78.hpp>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/ode/order.hpp"

namespace greyfit::detail {

/// The weights of the rates before it, for each stage but the first and then for the step's end.
using Tableau = std::vector<std::vector<double>>;

template <template <typename> typename... Rows>
[[nodiscard]] Tableau tableau_from() {
  const auto listed = [](const auto& row) { return std::vector<double>(row.begin(), row.end()); };
  return {listed(Rows<double>())...};
}

/// Cash and Karp's for the fifth order, and Fehlberg's for the eighth.
GREYFIT_LAZY [[nodiscard]] inline Tableau tableau_of(Order order) {
  using namespace boost::numeric::odeint;
  if (order == Order::fifth) {
    return tableau_from<rk54_ck_coefficients_a1, rk54_ck_coefficients_a2, rk54_ck_coefficients_a3,
                        rk54_ck_coefficients_a4, rk54_ck_coefficients_a5, rk54_ck_coefficients_b>();
  }
  return tableau_from<rk78_coefficients_a1, rk78_coefficients_a2, rk78_coefficients_a3,
                      rk78_coefficients_a4, rk78_coefficients_a5, rk78_coefficients_a6,
                      rk78_coefficients_a7, rk78_coefficients_a8, rk78_coefficients_a9,
                      rk78_coefficients_a10, rk78_coefficients_a11, rk78_coefficients_a12,
                      rk78_coefficients_b>();
}

}  // namespace greyfit::detail
