/// @file
/// What a filter computes with: a `double`, or lanes that hold one number for each of several
/// filters, which then run side by side.
#pragma once

#include <concepts>
#include <span>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/ode/field.hpp"

namespace greyfit::detail {

using FilterLanes = Eigen::Array<double, Field::lanes, 1>;

template <typename Real>
concept FilterNumber = std::same_as<Real, double> || std::same_as<Real, FilterLanes>;

[[nodiscard]] inline double& in_lane(double& number, Index /*lane*/) { return number; }
[[nodiscard]] inline double& in_lane(FilterLanes& number, Index lane) { return number[lane]; }
[[nodiscard]] inline double in_lane(const double& number, Index /*lane*/) { return number; }
[[nodiscard]] inline double in_lane(const FilterLanes& number, Index lane) { return number[lane]; }

[[nodiscard]] inline double lane_sum(double number) { return number; }
GREYFIT_LAZY [[nodiscard]] inline double lane_sum(const FilterLanes& number) {
  return number.sum();
}

[[nodiscard]] inline bool is_nil(double number) { return number == 0; }
GREYFIT_LAZY [[nodiscard]] inline bool is_nil(const FilterLanes& number) {
  return (number == 0).all();
}

/// The number, but 0 where `test` is not above `limit`.
[[nodiscard]] inline double where_above(double test, double limit, double number) {
  return test <= limit ? 0 : number;
}

GREYFIT_LAZY [[nodiscard]] inline FilterLanes where_above(const FilterLanes& test,
                                                          const FilterLanes& limit,
                                                          const FilterLanes& number) {
  return (test <= limit).select(0, number);
}

/// The same value in every lane.
template <FilterNumber Real>
[[nodiscard]] Real all_lanes(double value) {
  if constexpr (std::same_as<Real, double>) {
    return value;
  } else {
    return FilterLanes::Constant(value);
  }
}

template <FilterNumber Real>
[[nodiscard]] Matrix<Real> lane_matrix(Index rows, Index columns, double diagonal = 0) {
  Matrix<Real> matrix;
  matrix.resize(rows, columns);
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < rows; ++i) {
      matrix(i, j) = all_lanes<Real>(i == j ? diagonal : 0);
    }
  }
  return matrix;
}

template <FilterNumber Real>
[[nodiscard]] Vector<Real> lane_vector(Index size) {
  return lane_matrix<Real>(size, 1);
}

/// Entry `k` of a vector for each lane. The lanes that are left over repeat the first.
template <FilterNumber Real, std::copyable Item>
[[nodiscard]] Real across_lanes(std::span<const Item> items, Eigen::VectorXd Item::* vector,
                                Index k) {
  Real number = all_lanes<Real>((items.front().*vector)[k]);
  for (Index lane = 1; lane < std::ssize(items); ++lane) {
    in_lane(number, lane) = (items[lane].*vector)[k];
  }
  return number;
}

}  // namespace greyfit::detail
