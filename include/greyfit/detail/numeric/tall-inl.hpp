/// @file
/// The bodies of detail/numeric/tall.hpp.
#pragma once

#include <algorithm>
#include <utility>

#include "greyfit/detail/numeric/tall.hpp"
#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail {

GREYFIT_INLINE Columns columns_of(const Eigen::MatrixXd& matrix, Index first) {
  Columns columns;
  for (Index k = first; k < matrix.cols(); ++k) {
    columns.push_back(matrix.data() + k * matrix.rows());
  }
  return columns;
}

/// Adds the products of one column with some others, which lie so far `apart`, to their sums.
template <WideValues Values, Index... K>
[[gnu::always_inline]] inline void add_products(const double* one, const double* others,
                                                Index apart, Index count, double* sums,
                                                std::integer_sequence<Index, K...> /*others*/) {
  Values partial[sizeof...(K)];
  Index row = 0;
  for (; row + Values::size <= count; row += Values::size) {
    const Values x = Values::load(one + row);
    ((partial[K] = fused(x, Values::load(others + K * apart + row), partial[K])), ...);
  }
  ((sums[K] += partial[K].sum()), ...);
  for (; row < count; ++row) {
    ((sums[K] += one[row] * others[K * apart + row]), ...);
  }
}

GREYFIT_INLINE Eigen::MatrixXd cross_products(const Columns& left, const Columns& right,
                                              const Eigen::VectorXd& weights) {
  constexpr Index tile =
      520;  // Rows. Eight such columns stay in the first cache, in different sets.
  constexpr Index together = 8;  // Sums that stay in registers.
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(std::ssize(left), std::ssize(right));
  AlignedDoubles weighted(tile * together);
  on_widest([&]<WideValues Values>() {
    for (Index first = 0; first < weights.size(); first += tile) {
      const Index count = std::min(tile, weights.size() - first);
      for (Index i = 0; i < sums.rows();) {
        const Index taken = sums.rows() - i >= together ? together : 1;
        for (Index k = 0; k < taken; ++k) {
          each_of<Values>(count, [&]<WideValues Some>(Index row) {
            (Some::load(&weights[first + row]) * Some::load(left[i + k] + first + row))
                .store(&weighted[k * tile + row]);
          });
        }
        for (Index j = 0; j < sums.cols(); ++j) {
          if (taken == 1) {
            sums(i, j) += dot<Values>(weighted.data(), right[j] + first, count);
          } else {
            add_products<Values>(right[j] + first, weighted.data(), tile, count, &sums(i, j),
                                 std::make_integer_sequence<Index, together>{});
          }
        }
        i += taken;
      }
    }
  });
  return sums;
}

template <WideValues Values, Index... K>
[[gnu::always_inline]] inline void subtract_rows(const Columns& columns, const double* factors,
                                                 Index row, double* target,
                                                 std::integer_sequence<Index, K...> /*registers*/) {
  Values sums[]{Values::load(target + row + K * Values::size)...};
  for (const double* column : columns) {
    const Values factor = -*factors++;
    ((sums[K] = fused(factor, Values::load(column + row + K * Values::size), sums[K])), ...);
  }
  (sums[K].store(target + row + K * Values::size), ...);
}

GREYFIT_INLINE void subtract_columns(const Columns& columns, std::span<const double> factors,
                                     Eigen::VectorXd& target) {
  constexpr Index together = 8;
  on_widest([&]<WideValues Values>() {
    Index row = 0;
    for (; row + together * Values::size <= target.size(); row += together * Values::size) {
      subtract_rows<Values>(columns, factors.data(), row, target.data(),
                            std::make_integer_sequence<Index, together>{});
    }
    for (; row < target.size(); ++row) {
      subtract_rows<Wide<1>>(columns, factors.data(), row, target.data(),
                             std::integer_sequence<Index, 0>{});
    }
  });
}

}  // namespace greyfit::detail
