/// @file
/// The rival of a slight nonlinearity, in the structure or in a sensor. It multiplies the motions
/// of two or three modes, and each product is a pole as good as any: at the sum or difference of
/// their frequencies, and with the sum of their widths.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <optional>
#include <vector>

#include "greyfit/detail/modal/mode_list.hpp"

namespace greyfit::detail {

/// A mode that could be a product of stronger ones.
struct ModeProduct {
  /// A mode's motion, or its conjugate, whose frequency is taken away.
  struct Factor {
    std::size_t mode;
    bool conjugate;
  };

  std::size_t mode = 0;
  std::vector<Factor> factors{};
  Pole pole{};                         ///< Of the product, in Hz.
  double share = 0;                    ///< Of the size of its weakest factor.
  std::optional<std::size_t> under{};  ///< The factor whose own frequency it has.
  double chance = 1;                   ///< That a true mode would lie so near some product.
};

[[nodiscard]] inline Pole pole_of(const Mode& mode) {
  return std::polar(mode.frequency_hz, std::acos(-mode.damping_ratio));
}

/// The products of two and of three `sources` that are strong enough to make a mode.
GREYFIT_LAZY [[nodiscard]] inline std::vector<ModeProduct> products_for(
    const std::vector<FoundMode>& modes, std::size_t mode,
    const std::vector<std::size_t>& sources) {
  constexpr double greatest_share = 0.25;  // With more, the peaks of the factors are wrecked.
  std::vector<ModeProduct> products;
  const auto add = [&](std::initializer_list<std::size_t> choice) {
    ModeProduct one{.mode = mode};
    for (const std::size_t n : choice) {
      const Mode& source = modes[sources[n / 2]].mode;
      one.factors.push_back({sources[n / 2], n % 2 == 1});
      one.pole += n % 2 == 1 ? std::conj(pole_of(source)) : pole_of(source);
      one.share = std::max(one.share, modes[mode].mode.shape.norm() / source.shape.norm());
    }
    for (const ModeProduct::Factor& factor : one.factors) {
      if (std::abs(one.pole.imag() / pole_of(modes[factor.mode].mode).imag() - 1) < 1e-12) {
        one.under = factor.mode;
      }
    }
    // A bent spring feeds its own frequency far more than any other.
    if (one.pole.imag() > 0 && one.share < (one.under ? 2 : 1) * greatest_share) {
      products.push_back(std::move(one));
    }
  };
  for (std::size_t i = 0; i < 2 * sources.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      add({i, j});
      for (std::size_t k = 0; k <= j; ++k) {
        add({i, j, k});
      }
    }
  }
  return products;
}

/// The modes that lie at a product of the few strongest.
GREYFIT_LAZY [[nodiscard]] inline std::vector<ModeProduct> possible_harmonics(
    const std::vector<FoundMode>& modes) {
  constexpr std::size_t most_sources = 6;  // The products of more are everywhere.
  constexpr double glide = 0.6;  // Half-widths; a bent spring's frequency moves as it dies away.
  std::vector<std::size_t> order(modes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t m) { return std::pair(-modes[m].mode.shape.norm(), m); });
  std::vector<std::size_t> sources;
  std::vector<ModeProduct> found;
  for (const std::size_t m : order) {
    const Mode& mode = modes[m].mode;
    const Pole pole = pole_of(mode);
    const double sd = std::hypot(mode.frequency_sd_hz, mode.frequency_hz * mode.damping_sd);
    const auto miss = [&](const ModeProduct& one) { return std::abs(one.pole - pole); };
    const std::vector<ModeProduct> products = products_for(modes, m, sources);
    const auto nearest = std::ranges::min_element(products, {}, miss);
    if (nearest == products.end() || modes[m].kept ||
        !(miss(*nearest) < glide * half_width_of(nearest->pole) + std::min(2 * sd, -pole.real()))) {
      sources.insert(sources.end(), sources.size() < most_sources ? 1 : 0, m);
      continue;
    }
    // The products within a quarter of its frequency and half of its width give their density.
    const auto around = std::ranges::count_if(products, [&](const ModeProduct& one) {
      return std::abs(one.pole.imag() / pole.imag() - 1) < 0.25 &&
             std::abs(one.pole.real() / pole.real() - 1) < 0.5;
    });
    found.push_back(*nearest);
    found.back().chance = std::max(static_cast<double>(around), 1.0) * std::numbers::pi *
                          std::pow(std::max(miss(*nearest), sd), 2) /
                          (pole.imag() / 2 * half_width_of(pole));
  }
  return found;
}

/// Takes them from the modes, and names them. One under a mode has taken a part of its constants.
GREYFIT_LAZY inline void drop_products(std::vector<FoundMode>& modes,
                                       std::vector<ModeProduct> harmonics, Findings& findings) {
  std::vector<double> hz;
  for (const ModeProduct& one : harmonics) {
    hz.push_back(modes[one.mode].mode.frequency_hz);
    if (one.under) {
      modes[*one.under].mode.shape += modes[one.mode].mode.shape;
    }
  }
  std::ranges::sort(harmonics, std::greater(), &ModeProduct::mode);
  for (const ModeProduct& one : harmonics) {
    modes.erase(modes.begin() + static_cast<Index>(one.mode));
  }
  add_at(findings, modal_finding::harmonic, "the weak peaks at", hz,
         " are harmonics or combinations of the modes, as a nonlinearity makes them, and "
         "are left out",
         "measure again at a lower level, or keep one by its frequency");
}

/// For modal constants. A string's modes are multiples too, so one product must be unlike a mode
/// before any is believed.
/// @param driven A force was measured, so true modes are in or out of phase with each other.
/// @param distorted The responses keep a pattern.
GREYFIT_LAZY inline void leave_out_harmonics(std::vector<FoundMode>& modes, bool driven,
                                             bool distorted, Findings& findings) {
  constexpr double unlikely = 0.01;  // So few true modes that are weak are lost.
  constexpr double seldom = 0.1;     // The share of true modes that are odd, or faint.
  constexpr double faint = 0.05;     // Of its factors. A true mode is, only very near a node.
  constexpr double alike = 3;        // One nonlinearity makes products within this factor.
  std::vector<ModeProduct> harmonics = possible_harmonics(modes);
  double strongest = 0;
  std::vector<double> ambiguous;
  for (const ModeProduct& one : harmonics) {
    const Eigen::ArrayXcd own = modes[one.mode].mode.shape;
    const Eigen::ArrayXcd source = modes[one.factors.back().mode].mode.shape;
    // Without a phase, a difference of frequencies with the sum of their widths is as telling.
    const bool odd = driven ? one.under || (own * source.conjugate()).square().real().sum() < 0
                            : std::ranges::any_of(one.factors, &ModeProduct::Factor::conjugate);
    if ((odd || (distorted && one.share < faint)) && seldom * one.chance < unlikely) {
      strongest = std::max({strongest, one.share, faint / alike});
    } else if (!driven && one.chance < unlikely) {
      ambiguous.push_back(modes[one.mode].mode.frequency_hz);
    }
  }
  std::erase_if(harmonics, [&](const ModeProduct& one) { return one.share >= alike * strongest; });
  if (harmonics.empty()) {
    add_at(findings, modal_finding::harmonic, "the weak modes at", ambiguous,
           " are sums of stronger ones, and may be harmonics",
           "a harmonic fades from a gentler decay, and a mode stays");
  }
  drop_products(modes, std::move(harmonics), findings);
}

}  // namespace greyfit::detail
