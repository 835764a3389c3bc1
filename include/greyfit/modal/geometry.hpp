/// @file
/// The nodes of a tested structure, and mode shapes on them.
///
///     const Geometry geometry = read_geometry("nodes.csv");
///     save_modes("modes.unv", fit, geometry);
#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "greyfit/modal/modal_estimate.hpp"

namespace greyfit {

/// Nodes, and the lines that are drawn between them.
struct Geometry {
  std::vector<int> nodes{};                   ///< Their numbers.
  Eigen::MatrixXd coordinates{};              ///< A row of x, y and z for each, in any one unit.
  std::vector<std::array<Index, 2>> lines{};  ///< Rows that are joined.
  std::vector<TestPoint> points{};            ///< Of each response in turn, if they name none.
};

/// The nodes of a Universal File (datasets 15 and 2411) with its trace lines (82), or the rows of a
/// table with the columns `x`, and any of `y`, `z`, `node` and `direction` (1 to 3, or negative; 3
/// unless given). Without trace lines, neighbours are joined.
/// @throws FileError if there is no node or there are over 10,000, if one is in two places, or if
/// the file has local coordinate systems; and as read_record().
GREYFIT_LAZY [[nodiscard]] Geometry read_geometry(const std::filesystem::path& path);

/// A real shape at some nodes. Its greatest entry is 1.
struct NodalShape {
  std::vector<int> nodes{};  ///< Those of the geometry, or else of the responses.
  Eigen::MatrixXd
      motion{};  ///< A row for each: along X, Y and Z, then about them. 0 if not measured.
};

/// A mode's real_shape() at the points that rove, whether those are the sensors' or the hammer's,
/// from the reference that sees it best. Responses that name no node take the geometry's `points`,
/// or else count from 1, along Z.
/// @throws InvalidArgument if there is no such mode, or the geometry lacks a response's node.
GREYFIT_LAZY [[nodiscard]] NodalShape nodal_shape(const ModalEstimate& fit, Index mode,
                                                  const Geometry& geometry = {});

/// Writes each nodal_shape() as a normal mode in a Universal File's dataset 55, with no modal mass.
/// @throws InvalidArgument as nodal_shape(), or if there is no mode; FileError.
GREYFIT_LAZY void save_modes(const std::filesystem::path& path, const ModalEstimate& fit,
                             const Geometry& geometry = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/modal/geometry-inl.hpp"
#endif
