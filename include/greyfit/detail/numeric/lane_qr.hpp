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
      : columns_(columns), lanes_(lanes), factor_(columns * columns * lanes) {}

  /// Takes in blocks of rows, one row after another, in the first `active` lanes. It uses them as
  /// workspace.
  void absorb(double* rows, Index blocks, Index active) {
    on_widest([&]<WideValues Values>() {
      for (Index first = 0; first < blocks * block; first += block) {
        for (Index column = 0; column < columns_; ++column) {
          for (Index lane = 0; lane < active; lane += Values::size) {
            reflect<Values>(rows + (first * columns_ + column) * lanes_ + lane,
                            &factor_[column * (columns_ + 1) * lanes_ + lane], columns_ - column,
                            std::make_integer_sequence<Index, block / 2>{});
          }
        }
      }
    });
  }

  [[nodiscard]] Eigen::MatrixXd factor(Index lane) const {
    Eigen::MatrixXd factor(columns_, columns_);
    for (Index k = 0; k < factor.size(); ++k) {
      factor.data()[k] = factor_[(k % columns_ * columns_ + k / columns_) * lanes_ + lane];
    }
    return factor;
  }

 private:
  /// Annihilates a column of the block, from its top `entry`, and reflects those to its right.
  /// K counts pairs of rows, so that the column stays in registers and there are two sums.
  template <WideValues Values, Index... K>
  [[gnu::always_inline]] void reflect(double* entry, double* diagonal, Index width,
                                      std::integer_sequence<Index, K...> /*pairs*/) const {
    const Index lanes = lanes_;
    const Index down = columns_ * lanes;
    const Values even[]{Values::load(entry + 2 * K * down)...};
    const Values odd[]{Values::load(entry + (2 * K + 1) * down)...};
    const Values below = (... + fused(even[K], even[K], odd[K] * odd[K]));
    const Values old = Values::load(diagonal);
    const Values length = -copysign(sqrt(fused(old, old, below)), old);
    const Values head = old - length;  // The reflector is (head, column).
    const Values inverse_length = if_zero(below, 0, 1 / length);
    const Values inverse_head = if_zero(below, 0, 1 / head);
    if_zero(below, old, length).store(diagonal);
    for (Index k = 1; k < width; ++k) {
      double* other = entry + k * lanes;
      const Values top = Values::load(diagonal + k * lanes);
      Values first = top * head;
      Values second = 0;
      ((first = fused(even[K], Values::load(other + 2 * K * down), first),
        second = fused(odd[K], Values::load(other + (2 * K + 1) * down), second)),
       ...);
      const Values change = (first + second) * inverse_length;
      (top + change).store(diagonal + k * lanes);
      const Values share = change * inverse_head;
      ((fused(share, even[K], Values::load(other + 2 * K * down)).store(other + 2 * K * down),
        fused(share, odd[K], Values::load(other + (2 * K + 1) * down))
            .store(other + (2 * K + 1) * down)),
       ...);
    }
  }

  Index columns_;
  Index lanes_;
  AlignedDoubles factor_;
};

}  // namespace greyfit::detail
