/// @file
/// The stream through which a model hands over its derivatives. Rows are folded
/// into the fit a block at a time, so a Jacobian need not be stored whole.
#pragma once

#include <array>
#include <complex>
#include <concepts>
#include <functional>
#include <span>
#include <utility>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// Consecutive real rows of a Jacobian. A complex value takes two: real part, then imaginary.
struct JacobianBlock {
  static constexpr Index capacity = 128;  ///< So many rows of a few columns stay in the cache.

  Eigen::MatrixXd rows;                   ///< The derivatives, and the value in a last column.
  std::array<Index, capacity> samples{};  ///< The sample of each row.
  std::array<Index, capacity> outputs{};  ///< The output of each row.
  Index size = 0;                         ///< How many rows are filled.
};

/// Receives the predictions of a model that supplies its own Jacobian. Add every
/// sample of every output once, each output's samples in order:
///
///     void jacobian(std::span<const double> parameters, const Experiment& experiment,
///                   JacobianRows& rows) const {
///       for (Index i = 0; i < experiment.samples(); ++i) rows.add(i, 0, value, slopes);
///     }
class JacobianRows {
 public:
  /// The positions, among the model's parameters, of those to differentiate by.
  [[nodiscard]] std::span<const Index> wanted() const { return wanted_; }

  /// Adds one prediction. `derivatives[k]` is by parameter `wanted()[k]`; any
  /// beyond those are ignored.
  /// @throws InvalidArgument if there are too few derivatives.
  GREYFIT_LAZY void add(Index sample, Index output, double prediction,
                        std::span<const double> derivatives) {
    require_width(std::ssize(derivatives));
    append(sample, output, prediction, [&](Index k) { return derivatives[k]; });
  }

  /// The same for a complex output.
  GREYFIT_LAZY void add(Index sample, Index output, std::complex<double> prediction,
                        std::span<const std::complex<double>> derivatives) {
    require_width(std::ssize(derivatives));
    append(sample, output, prediction.real(), [&](Index k) { return derivatives[k].real(); });
    append(sample, output, prediction.imag(), [&](Index k) { return derivatives[k].imag(); });
  }

  /// @cond
  void append(Index sample, Index output, double value,
              const std::invocable<Index> auto& derivative) {
    const Index width = std::ssize(wanted_);
    double* row = block_.rows.data() + block_.size;
    for (Index k = 0; k < width; ++k) {
      row[k * JacobianBlock::capacity] = derivative(k);
    }
    row[width * JacobianBlock::capacity] = value;
    block_.samples[block_.size] = sample;
    block_.outputs[block_.size] = output;
    if (++block_.size == JacobianBlock::capacity) [[unlikely]] {
      flush();
    }
  }
  /// @endcond

  /// Adds a whole block that another JacobianRows has made for the same derivatives, and may
  /// overwrite it.
  void add(JacobianBlock& block) {
    flush();
    total_ += block.size;
    consume_(block);
  }

  /// For calling a model's `jacobian()` yourself: `consume` gets each block, and may overwrite it.
  /// `wanted` must outlive this.
  JacobianRows(std::span<const Index> wanted, std::function<void(JacobianBlock&)> consume)
      : wanted_(wanted), consume_(std::move(consume)) {
    block_.rows.resize(JacobianBlock::capacity, std::ssize(wanted) + 1);
  }

  /// Hands over what is left, and returns the number of real rows in all.
  Index finish() {
    flush();
    return total_;
  }

 private:
  void require_width(Index given) const {
    if (given < std::ssize(wanted_)) [[unlikely]] {
      detail::fail("the model's jacobian() gave ", Index{given}, " derivatives where ",
                   wanted_.size(), " were wanted");
    }
  }

  [[gnu::noinline]] void flush() {
    if (block_.size > 0) {
      total_ += block_.size;
      consume_(block_);
      block_.size = 0;
    }
  }

  std::span<const Index> wanted_;
  std::function<void(JacobianBlock&)> consume_;
  JacobianBlock block_;
  Index total_ = 0;
};

}  // namespace greyfit
