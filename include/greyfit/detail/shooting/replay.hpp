/// @file
/// A pass with derivatives that is kept, and stands in for simulations at or right beside it.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

/// What a Simulator gave for one leg.
struct KeptLeg {
  Index first = 0;          ///< See Leg.
  Eigen::VectorXd point{};  ///< The sweep's values, ending with the leg's own start.
  Eigen::MatrixXd rows{};   ///< As in a JacobianBlock, with all outputs of a sample together.
  Eigen::MatrixXd end{};    ///< See Leg.

  auto fields() { return std::tie(first, point, rows, end); }
};

/// Gives kept legs again, moved to first order to the values and the starts that are asked for. A
/// sweep must have the steps that they had, and want the same derivatives or none.
class Replay final : public Simulator {
 public:
  Replay(std::shared_ptr<const Simulator> original, std::vector<Index> wanted,
         std::vector<KeptLeg> legs)
      : Simulator(original->traits, original->course),
        original_(std::move(original)),
        wanted_(std::move(wanted)),
        kept_(std::move(legs)) {}

  /// Whether these are the very values of the pass.
  [[nodiscard]] bool is_at(std::span<const double> values) const {
    return std::ranges::equal(values, as_span(kept_.front().point));
  }

  /// The start of each leg, as a column.
  [[nodiscard]] Eigen::MatrixXd nodes() const {
    Eigen::MatrixXd nodes(traits.states, std::ssize(kept_));
    for (Index leg = 0; leg < nodes.cols(); ++leg) {
      nodes.col(leg) = kept_[leg].point.tail(traits.states);
    }
    return nodes;
  }

  [[nodiscard]] bool smooth(std::span<const double> values) const override {
    return original_->smooth(values);
  }

  void advance(const Sweep& sweep, std::span<Leg> legs) const override {
    for (Leg& leg : legs) {
      play(*std::ranges::lower_bound(kept_, leg.first, {}, &KeptLeg::first), sweep, leg);
    }
  }

 private:
  void play(const KeptLeg& kept, const Sweep& sweep, Leg& leg) const {
    const std::vector<double> point = values_for(sweep, leg);
    const Index width = std::ssize(sweep.wanted);
    const auto move = [&](const Eigen::MatrixXd& from, Index first, Index count,
                          Eigen::MatrixXd& to) {
      to.topLeftCorner(count, width) = from.block(first, 0, count, width);
      auto values = to.col(width).head(count);
      values = from.col(from.cols() - 1).segment(first, count);
      for (Index column = 0; const Index k : wanted_) {
        if (const double step = point[k] - kept.point[k]; step != 0) {
          values += step * from.col(column).segment(first, count);
        }
        ++column;
      }
    };
    const Index outputs = kept.rows.rows() / leg.count;
    JacobianBlock block{.rows = Eigen::MatrixXd(JacobianBlock::capacity, width + 1)};
    for (Index done = 0, sample = leg.first, output = 0; done < kept.rows.rows();) {
      block.size = std::min(JacobianBlock::capacity, kept.rows.rows() - done);
      move(kept.rows, done, block.size, block.rows);
      for (Index row = 0; row < block.size; ++row, ++done) {
        block.samples[row] = sample;
        block.outputs[row] = output;
        if (++output == outputs) {
          output = 0;
          ++sample;
        }
      }
      leg.rows->add(block);
    }
    leg.end.resize(traits.states, width + 1);
    move(kept.end, 0, traits.states, leg.end);
  }

  std::shared_ptr<const Simulator> original_;
  std::vector<Index> wanted_;
  std::vector<KeptLeg> kept_;
};

}  // namespace greyfit::detail
