/// @file
/// A Recording with registers of its own, and the chain rule on its slopes.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

/// One number for each leg.
template <int Lanes>
using Abreast = Eigen::Array<double, Lanes, 1>;

/// The derivative of state k along direction d is entry `d * states + k`.
template <int Lanes>
using Tangents = std::vector<Abreast<Lanes>>;

template <int Lanes>
class LanePlayer {
 public:
  LanePlayer(const Formulas& formulas, const Recording& recording, const Sweep& sweep)
      : recording_(recording),
        tape_(sweep.wanted.empty() ? recording.plain : recording.with_slopes),
        registers_(tape_.registers(), Abreast<Lanes>::Zero()),
        results_(registers_.data() + tape_.result(0)),
        count_(std::ssize(recording.by_states)),
        direct_(count_ * sweep.wanted.size(), -1) {
    for (Index k = 0; k < formulas.parameters; ++k) {
      registers_[k].setConstant(sweep.values[k]);
    }
    tape_.template prepare<Lanes>(registers_.front().data());
    for (Index k = 0; k < count_; ++k) {
      for (const auto& [variable, result] : recording.by_parameters[k]) {
        const auto found = std::ranges::lower_bound(sweep.wanted, variable);
        if (found != sweep.wanted.end() && *found == variable) {
          direct_[(found - sweep.wanted.begin()) * count_ + k] = result;
        }
      }
    }
  }
  LanePlayer(const LanePlayer&) = delete;
  LanePlayer& operator=(const LanePlayer&) = delete;
  ~LanePlayer() = default;

  [[nodiscard]] Abreast<Lanes>& variable(Index k) { return registers_[k]; }

  void run() { tape_.template run<Lanes>(registers_.front().data()); }

  [[nodiscard]] const Abreast<Lanes>& result(Index k) const { return results_[k]; }

  /// The derivative of result k along a direction, given those of the states along it.
  [[gnu::always_inline]] void slope(Index k, Index direction, const Abreast<Lanes>* of_states,
                                    Abreast<Lanes>& slope) const {
    using Chunk = typename expression::Chunk<double, Lanes>::Type;
    constexpr int chunks = sizeof(slope) / sizeof(Chunk);
    const auto load = [](const Abreast<Lanes>& all, int chunk) {
      Chunk part;
      std::memcpy(&part, all.data() + chunk * (Lanes / chunks), sizeof(part));
      return part;
    };
    const Index direct = direct_[direction * count_ + k];
    Chunk sum[chunks];  // Unrolled, the loops keep it in registers.
#pragma GCC unroll 16
    for (int chunk = 0; chunk < chunks; ++chunk) {
      sum[chunk] = direct < 0 ? Chunk{} : load(results_[direct], chunk);
    }
    for (const auto& [state, result] : recording_.by_states[k]) {
#pragma GCC unroll 16
      for (int chunk = 0; chunk < chunks; ++chunk) {
        sum[chunk] += load(results_[result], chunk) * load(of_states[state], chunk);
      }
    }
#pragma GCC unroll 16
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const Chunk part = sum[chunk];
      std::memcpy(slope.data() + chunk * (Lanes / chunks), &part, sizeof(part));
    }
  }

 private:
  const Recording& recording_;
  const expression::Tape& tape_;
  std::vector<Abreast<Lanes>> registers_;
  const Abreast<Lanes>* results_;
  Index count_;
  std::vector<Index> direct_;  ///< The result that is the slope by a direction's parameter, or -1.
};

}  // namespace greyfit::detail
