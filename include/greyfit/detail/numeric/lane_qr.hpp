/// @file
/// A StreamingQr in each lane. An entry of a matrix is a row of lanes, as in a Kernel.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail {

class LaneQr {
 public:
  static constexpr Index block = 16;  ///< The rows that are taken in together.

  LaneQr(Index columns, Index lanes)
      : columns_(columns),
        lanes_(lanes),
        factor_(columns * columns * lanes),
        work_(columns * block * line) {}

  /// Takes in whole blocks of rows, one row after another, in the first `active` lanes.
  GREYFIT_LAZY void absorb(const double* rows, Index count, Index active) {
    on_widest([&]<WideValues Values>() {
      for (Index lane = 0; lane < active; lane += line) {
        for (Index first = 0; first < count; first += block) {
          gather<Values>(rows + first * columns_ * lanes_ + lane);
          for (Index column = 0; column < columns_; ++column) {
            reflect<Values>(&work_[column * block * line],
                            &factor_[lane * columns_ * columns_ + column * (columns_ + 1) * line],
                            columns_ - column, std::make_integer_sequence<Index, block / 4>{});
          }
        }
      }
    });
  }

  [[nodiscard]] Eigen::MatrixXd factor(Index lane) const {
    Eigen::MatrixXd factor(columns_, columns_);
    const double* entries = &factor_[lane / line * line * factor.size() + lane % line];
    for (Index row = 0; row < columns_; ++row) {
      for (Index column = 0; column < columns_; ++column, entries += line) {
        factor(row, column) = *entries;
      }
    }
    return factor;
  }

 private:
  static constexpr Index line = line_of_doubles;  ///< The lanes that are worked on together.

  template <WideValues Values>
  [[gnu::always_inline]] void gather(const double* rows) {
    const Index lanes = lanes_;
    double* const end = work_.data() + work_.size();
    for (double* row = work_.data(); row < end - (columns_ - 1) * block * line; row += line) {
      for (double* entry = row; entry < end; entry += block * line, rows += lanes) {
#pragma GCC unroll 4
        for (Index lane = 0; lane < line; lane += Values::size) {
          Values::load(rows + lane).store(entry + lane);
        }
      }
    }
  }

  /// The sum over a block's rows, of which K counts the groups of four.
  template <WideValues Values, Index... K>
  [[nodiscard, gnu::always_inline]] static Values products(const double* x, const double* y) {
    const auto at = [](const double* column, Index row) {
      return Values::load(column + row * line);
    };
    Values sums[]{{}, {}, {}, {}};
    ((sums[0] = fused(at(x, 4 * K), at(y, 4 * K), sums[0]),
      sums[1] = fused(at(x, 4 * K + 1), at(y, 4 * K + 1), sums[1]),
      sums[2] = fused(at(x, 4 * K + 2), at(y, 4 * K + 2), sums[2]),
      sums[3] = fused(at(x, 4 * K + 3), at(y, 4 * K + 3), sums[3])),
     ...);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// Annihilates a column of the block, and reflects those to its right. The reflectors of all
  /// lanes come first, so that their roots and divisions overlap.
  template <WideValues Values, Index... K>
  [[gnu::always_inline]] static void reflect(double* column, double* diagonal, Index width,
                                             std::integer_sequence<Index, K...> /*groups*/) {
    alignas(64) std::array<double, line> heads;  // The reflector is (head, column).
    alignas(64) std::array<double, line> inverses;
    for (Index lane = 0; lane < line; lane += Values::size) {
      const Values below = products<Values, K...>(column + lane, column + lane);
      const Values old = Values::load(diagonal + lane);
      const Values length = -copysign(sqrt(fused(old, old, below)), old);
      (old - length).store(&heads[lane]);
      if_zero(below, 0, 1 / (length * (old - length))).store(&inverses[lane]);
      if_zero(below, old, length).store(diagonal + lane);
    }
    for (Index lane = 0; lane < line; lane += Values::size) {
      const Values head = Values::load(&heads[lane]);
      for (Index k = 1; k < width; ++k) {
        double* other = column + k * block * line + lane;
        const Values top = Values::load(diagonal + k * line + lane);
        const Values share = fused(top, head, products<Values, K...>(column + lane, other)) *
                             Values::load(&inverses[lane]);
        fused(share, head, top).store(diagonal + k * line + lane);
#pragma GCC unroll 16
        for (Index row = 0; row < block * line; row += line) {
          fused(share, Values::load(column + lane + row), Values::load(other + row))
              .store(other + row);
        }
      }
    }
  }

  Index columns_;
  Index lanes_;
  AlignedDoubles factor_;  ///< For each line of lanes, row after row.
  AlignedDoubles work_;    ///< One block of one line, column after column.
};

}  // namespace greyfit::detail
