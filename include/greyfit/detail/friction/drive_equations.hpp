/// @file
/// force = rigid regressor * rigid parameters + friction columns * amplitudes + offset, with its
/// derivatives. The same sum serves a log's own samples and its filtered rows.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "greyfit/detail/friction/friction_columns.hpp"

namespace greyfit::detail::driving {

/// Whether a delay or an offset may be estimated.
[[nodiscard]] inline bool is_open(const Parameter& parameter) {
  return !parameter.fixed || parameter.provisional;
}

/// One row of a matrix.
using RowView = Eigen::Ref<const Eigen::RowVectorXd, 0, Eigen::InnerStride<>>;

/// The parameters are the rigid ones; each term's amplitude for every drive, term after term; the
/// shapes; the added offsets, if any; and the delay.
struct DriveEquations {
  FrictionLaw law;
  Index drives;
  Index rigid;
  Index terms;
  Index shapes;
  Index offsets;

  DriveEquations(const Mechanism& mechanism, FrictionLaw friction)
      : law(friction),
        drives(std::ssize(mechanism.drives)),
        rigid(std::ssize(mechanism.parameters)),
        terms(std::ssize(friction_amplitudes(friction, {}))),
        shapes(std::ssize(friction_shapes(friction, {}))),
        offsets(mechanism.offsets.empty() ? drives : 0) {}

  [[nodiscard]] Index amplitude(Index term, Index drive) const {
    return rigid + term * drives + drive;
  }
  [[nodiscard]] Index first_shape() const { return amplitude(terms, 0); }
  [[nodiscard]] Index first_offset() const { return first_shape() + shapes; }
  [[nodiscard]] Index delay() const { return first_offset() + offsets; }
  [[nodiscard]] Index size() const { return delay() + 1; }

  [[nodiscard]] bool is_shape(Index k) const { return k >= first_shape() && k < first_offset(); }

  /// Whether a parameter belongs to the forces that are odd in the velocity.
  [[nodiscard]] bool is_odd(Index k) const {
    return is_shape(k) ||
           (k >= rigid && k < std::min(first_shape(), amplitude(even_presliding_term, 0)));
  }

  [[nodiscard]] std::span<const double> shapes_in(std::span<const double> values) const {
    return values.subspan(first_shape(), shapes);
  }

  /// The friction columns of one drive, as store_terms() lays them out.
  GREYFIT_LAZY [[nodiscard]] RowFilter::Source friction(const DriveLog& log, Index drive,
                                                        std::span<const double> values,
                                                        bool slopes) const {
    const auto source = [count = terms](auto walk) -> RowFilter::Source {
      return [count, walk](Index sample, std::span<double> columns) mutable {
        store_terms(walk.at(sample), count, columns);
      };
    };
    return slopes ? source(FrictionWalk<Slopes>(law, log, drive, shapes_in(values)))
                  : source(FrictionWalk<double>(law, log, drive, shapes_in(values)));
  }

  [[nodiscard]] Index friction_columns(bool slopes) const {
    return terms * (slopes ? 1 + shapes : 1);
  }

  /// `regressor` has an entry for each rigid parameter, and `columns` are the drive's friction's.
  [[nodiscard]] double force(std::span<const double> values, const RowView& regressor,
                             const RowView& columns, Index drive) const {
    double sum = offsets > 0 ? values[first_offset() + drive] : 0;
    for (Index k = 0; k < rigid; ++k) {
      sum += values[k] * regressor[k];
    }
    for (Index term = 0; term < terms; ++term) {
      sum += values[amplitude(term, drive)] * columns[term];
    }
    return sum;
  }

  /// The derivatives of force() by every parameter; by the shapes only if `columns` has slopes.
  void differentiate(std::span<const double> values, const RowView& regressor,
                     const RowView& columns, Index drive, std::span<double> all) const {
    std::ranges::fill(all, 0.0);
    for (Index k = 0; k < rigid; ++k) {
      all[k] = regressor[k];
    }
    for (Index term = 0; term < terms; ++term) {
      all[amplitude(term, drive)] = columns[term];
      for (Index at = term + terms, k = first_shape(); at < columns.size(); at += terms, ++k) {
        all[k] += values[amplitude(term, drive)] * columns[at];
      }
    }
    if (offsets > 0) {
      all[first_offset() + drive] = 1;
    }
  }
};

}  // namespace greyfit::detail::driving
