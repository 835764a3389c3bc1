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

/// Adds the products of three columns from `i` on with three from `j` on, over some rows. The last
/// column stands in for any beyond it.
template <WideValues Values>
[[gnu::always_inline]] inline void add_nine_products(const Columns& left, Index i,
                                                     const Columns& right, Index j, Index count,
                                                     Eigen::MatrixXd& sums) {
  const auto at = [](const Columns& all, Index k) { return all[std::min(k, std::ssize(all) - 1)]; };
  const double* const x[]{at(left, i), at(left, i + 1), at(left, i + 2)};
  const double* const y[]{at(right, j), at(right, j + 1), at(right, j + 2)};
  Values partial[]{{}, {}, {}, {}, {}, {}, {}, {}, {}};
  Index row = 0;
  for (; row + Values::size <= count; row += Values::size) {
#pragma GCC unroll 9
    for (Index k = 0; k < 9; ++k) {
      partial[k] = fused(Values::load(x[k % 3] + row), Values::load(y[k / 3] + row), partial[k]);
    }
  }
#pragma GCC unroll 9
  for (Index k = 0; k < 9; ++k) {
    sums(i + k % 3, j + k / 3) += partial[k].sum();
  }
  for (; row < count; ++row) {
    for (Index k = 0; k < 9; ++k) {
      sums(i + k % 3, j + k / 3) += x[k % 3][row] * y[k / 3][row];
    }
  }
}

/// With no `weights` the two sides are the same, and only the upper triangle is summed.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd sums_of_products(Columns left, Columns right,
                                                                   Index rows,
                                                                   const double* weights) {
  constexpr Index tile = 272;  // Rows. A dozen such columns stay in the first cache.
  const Columns given = left;
  const Index height = std::ssize(left);
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(height + 2, std::ssize(right) + 2);
  AlignedDoubles weighted(weights != nullptr ? tile * height : 0);
  on_widest([&]<WideValues Values>() {
    for (Index first = 0; first < rows; first += tile) {
      const Index count = std::min(tile, rows - first);
      for (Index i = 0; i < height; ++i) {
        left[i] = weights != nullptr ? &weighted[i * tile] : given[i] + first;
        if (weights != nullptr) {
          each_of<Values>(count, [by = weights + first, from = given[i] + first,
                                  to = &weighted[i * tile]]<WideValues Some>(Index row) {
            (Some::load(by + row) * Some::load(from + row)).store(to + row);
          });
        }
      }
      for (Index j = 0; j < std::ssize(right); j += 3) {
        for (Index i = 0; i < (weights != nullptr ? height : j + 1); i += 3) {
          add_nine_products<Values>(left, i, right, j, count, sums);
        }
      }
      std::ranges::for_each(right, [&](const double*& column) { column += count; });
    }
  });
  return sums.topLeftCorner(height, std::ssize(right));
}

GREYFIT_LAZY Eigen::MatrixXd cross_products(const Columns& left, const Columns& right,
                                            const Eigen::VectorXd& weights) {
  return sums_of_products(left, right, weights.size(), weights.data());
}

GREYFIT_LAZY Eigen::MatrixXd own_products(const Columns& columns, Index rows) {
  return sums_of_products(columns, columns, rows, nullptr);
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
                                   Eigen::Ref<Eigen::VectorXd> target) {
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

/// Turns a square of registers over: `from(k)` is where its row k is read, and `to(k)` written.
template <WideValues Values, Index... K>
[[gnu::always_inline]] inline void turn_square(const auto& from, const auto& to,
                                               const auto& changed,
                                               std::integer_sequence<Index, K...> /*rows*/) {
  Values square[]{changed(Values::load(from(K)))...};
  Values::transpose(square);
  (square[K].store(to(K)), ...);
}

GREYFIT_LAZY void into_rows(std::span<const double* const> columns, const WideRows& rows,
                            Index skipped) {
  on_widest([=]<WideValues Values>() {
    constexpr Index size = Values::size;
    const auto [first, count, apart] = rows;
    for (Index lane = 0, lanes = std::ssize(columns); lane < lanes; lane += size) {
      std::array<const double*, size> own{};
      std::copy_n(columns.data() + lane, size, own.begin());
      double* to = first + lane;
      Index row = 0;
      for (; row + size <= count; row += size, to += size * apart) {
        turn_square<Values>([&](Index k) { return own[k] + (skipped + row); },
                            [to, apart = apart](Index k) { return to + k * apart; },
                            [](const Values& x) { return x; },
                            std::make_integer_sequence<Index, size>{});
      }
      for (; row < count; ++row, to += apart) {
#pragma GCC unroll 8
        for (Index k = 0; k < size; ++k) {
          to[k] = own[k][skipped + row];
        }
      }
    }
  });
}

GREYFIT_LAZY void into_columns(const WideRows& rows, std::span<double* const> columns,
                               double factor) {
  on_widest([=]<WideValues Values>() {
    constexpr Index size = Values::size;
    const auto [first, count, apart] = rows;
    const Values by = factor;
    for (Index lane = 0, lanes = std::ssize(columns); lane < lanes; lane += size) {
      std::array<double*, size> own{};
      std::copy_n(columns.data() + lane, size, own.begin());
      const double* from = first + lane;
      Index row = 0;
      for (; row + size <= count; row += size, from += size * apart) {
        turn_square<Values>([from, apart = apart](Index k) { return from + k * apart; },
                            [&](Index k) { return own[k] + row; },
                            [&](const Values& x) { return by * x; },
                            std::make_integer_sequence<Index, size>{});
      }
      for (; row < count; ++row, from += apart) {
        for (Index k = 0; k < size; ++k) {
          own[k][row] = factor * from[k];
        }
      }
    }
  });
}

GREYFIT_LAZY void add_products(const WideRows& rows, const double* weights,
                               const Eigen::MatrixXd& factors, const WideRows& sums) {
  on_widest([=, all = factors.data(), apart = factors.rows()]<WideValues Values>() {
    const WideRows in = rows;  // Copies, which no store can change.
    const WideRows out = sums;
    constexpr Index size = Values::size;
    constexpr Index across = size < line_of_doubles ? 2 : 1;  // Registers of each row.
    for (Index first = 0; first < out.apart; first += across * size) {
      Values squares[]{{}, {}};
      for (Index i = 0; i < in.count; ++i) {
#pragma GCC unroll 2
        for (Index k = 0; k < across; ++k) {
          double* entry = in.first + i * in.apart + first + k * size;
          const Values value = weights[i] * Values::load(entry);
          value.store(entry);
          squares[k] = squares[k] + value * value;
        }
      }
#pragma GCC unroll 2
      for (Index k = 0; k < across; ++k) {
        (squares[k] + Values::load(out.first + first + k * size))
            .store(out.first + first + k * size);
      }
      for (Index row = 1; row < out.count; row += 4) {
        Values products[]{{}, {}, {}, {}, {}, {}, {}, {}};
        const double* from = in.first + first;
        const double* by = all + (row - 1) * apart;
        for (Index left = in.count; left > 0; --left, from += in.apart, ++by) {
#pragma GCC unroll 8
          for (Index k = 0; k < 4 * across; ++k) {
            products[k] =
                fused(by[k / across * apart], Values::load(from + k % across * size), products[k]);
          }
        }
#pragma GCC unroll 8
        for (Index k = 0; k < 4 * across; ++k) {
          double* to = out.first + (row + k / across) * out.apart + first + k % across * size;
          (products[k] + Values::load(to)).store(to);
        }
      }
    }
  });
}

}  // namespace greyfit::detail
