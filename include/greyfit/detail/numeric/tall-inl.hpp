/// @file
/// The bodies of detail/numeric/tall.hpp.
#pragma once

#include <algorithm>
#include <array>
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

/// The products of two columns, which lie so far `apart`, with each of some others.
template <WideValues Values, Index... K>
[[nodiscard, gnu::always_inline]] inline std::array<double, 2 * sizeof...(K)> products_of_two(
    const double* two, Index apart, const std::array<const double*, sizeof...(K)>& others,
    Index count, std::integer_sequence<Index, K...> /*others*/) {
  Values first[]{(void(K), Values())...};
  Values second[]{(void(K), Values())...};
  Index row = 0;
  for (; row + Values::size <= count; row += Values::size) {
    const Values x = Values::load(two + row);
    const Values y = Values::load(two + apart + row);
    const Values other[]{Values::load(others[K] + row)...};
    ((first[K] = fused(x, other[K], first[K]), second[K] = fused(y, other[K], second[K])), ...);
  }
  std::array sums{first[K].sum()..., second[K].sum()...};
  for (; row < count; ++row) {
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k] += two[(k < others.size() ? 0 : apart) + row] * others[k % others.size()][row];
    }
  }
  return sums;
}

GREYFIT_LAZY Eigen::MatrixXd cross_products(const Columns& left, const Columns& right,
                                            const Eigen::VectorXd& weights) {
  constexpr Index tile = 272;  // Rows. A dozen such columns stay in the first cache.
  constexpr Index together = 4;
  const Index rows = std::ssize(left);
  const Index columns = std::ssize(right);
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(rows + 1, columns + together);
  AlignedDoubles weighted(tile * (rows + 1));
  on_widest([&]<WideValues Values>() {
    for (Index first = 0; first < weights.size(); first += tile) {
      const Index count = std::min(tile, weights.size() - first);
      for (Index i = 0; i < rows; ++i) {
        each_of<Values>(count, [by = &weights[first], from = left[i] + first,
                                to = &weighted[i * tile]]<WideValues Some>(Index row) {
          (Some::load(by + row) * Some::load(from + row)).store(to + row);
        });
      }
      for (Index j = 0; j < columns; j += together) {
        std::array<const double*, together> others{};
        for (Index k = 0; k < together; ++k) {
          others[k] = right[std::min(j + k, columns - 1)] + first;
        }
        for (Index i = 0; i < rows; i += 2) {
          const auto found = products_of_two<Values>(&weighted[i * tile], tile, others, count,
                                                     std::make_integer_sequence<Index, together>{});
          for (Index k = 0; k < together; ++k) {
            sums(i, j + k) += found[k];
            sums(i + 1, j + k) += found[together + k];
          }
        }
      }
    }
  });
  return sums.topLeftCorner(rows, columns);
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

GREYFIT_LAZY void subtract_columns(const Columns& columns, std::span<const double> factors,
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

GREYFIT_LAZY void combine_rows(const double* factors, const WideRows& given, const WideRows& result,
                               Index width, bool adds) {
  on_widest([&]<WideValues Values>() {
    const WideRows in = given;  // Copies, which no store can change.
    const WideRows out = result;
    const bool keeps = adds;
    constexpr Index across = Values::size < line_of_doubles ? 2 : 1;  // Registers of each row.
    for (Index first = width; (first -= across * Values::size) >= 0;) {
      for (Index row = 0; row < out.count; row += 4) {
        Values sums[]{{}, {}, {}, {}, {}, {}, {}, {}};
        const double* from = in.first + first;
        const double* by = factors + row;
        for (Index left = in.count; left > 0; --left, from += in.apart, by += out.count) {
#pragma GCC unroll 8
          for (Index k = 0; k < 4 * across; ++k) {
            sums[k] =
                fused(by[k / across], Values::load(from + k % across * Values::size), sums[k]);
          }
        }
        double* const corner = out.first + row * out.apart + first;
#pragma GCC unroll 8
        for (Index k = 0; k < 4 * across; ++k) {
          double* to = corner + k / across * out.apart + k % across * Values::size;
          (keeps ? sums[k] + Values::load(to) : sums[k]).store(to);
        }
      }
    }
  });
}

GREYFIT_LAZY void add_squares(const double* weights, const WideRows& rows, Index width,
                              double* sums) {
  on_widest([=]<WideValues Values>() {
    for (Index first = 0; first < width; first += Values::size) {
      Values sum;
      for (Index row = 0; row < rows.count; ++row) {
        const Values value = weights[row] * Values::load(rows.first + row * rows.apart + first);
        sum = fused(value, value, sum);
      }
      (sum + Values::load(sums + first)).store(sums + first);
    }
  });
}

}  // namespace greyfit::detail
