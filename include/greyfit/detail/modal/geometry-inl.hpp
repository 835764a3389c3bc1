/// @file
/// The bodies of modal/geometry.hpp.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <locale>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/units.hpp"
#include "greyfit/detail/modal/uff_geometry.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/io/write_file.hpp"
#include "greyfit/modal/geometry.hpp"

namespace greyfit {
namespace detail::modal_files {

GREYFIT_LAZY [[nodiscard]] inline FileNodes table_nodes(const Record& table,
                                                        std::vector<TestPoint>& points) {
  const auto values = [&](const char* name, double otherwise) -> Eigen::VectorXd {
    const Channel* channel = find_column(table, name);
    if (channel == nullptr) {
      return Eigen::VectorXd::Constant(table.rows(), otherwise);
    }
    require<FileError>(channel->labels.empty(), table.name, ": the column '", name,
                       "' must hold numbers");
    const std::optional<Unit> unit = find_unit(channel->unit, dimension::length);
    return channel->values * (unit ? unit->factor : 1);
  };
  static_cast<void>(column(table, "x"));
  const std::array axes{values("x", 0), values("y", 0), values("z", 0)};
  const Eigen::VectorXd directions = values("direction", 3);
  const Eigen::VectorXd labels = values("node", 0);
  const bool numbered = find_column(table, "node") != nullptr;
  FileNodes nodes{table.name};
  for (Index row = 0; row < table.rows(); ++row) {
    const TestPoint point{
        node_label(numbered ? labels[row] : static_cast<double>(row + 1), table.name),
        node_label(directions[row], table.name)};
    require<FileError>(point.direction != 0 && std::abs(point.direction) <= 3, table.name,
                       ": a direction must be 1, 2 or 3, or its negative, not ", point.direction);
    nodes.add(point.node, {axes[0][row], axes[1][row], axes[2][row]});
    points.push_back(point);
  }
  return nodes;
}

/// Joins two nodes unless a third is nearer to both, which draws a row as a line and a grid as a
/// grid.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::array<Index, 2>> neighbour_lines(
    const Eigen::MatrixXd& places) {
  constexpr Index nearest = 12;  // No node has more such neighbours, but in a contrived layout.
  std::vector<std::array<Index, 2>> lines;
  std::vector<Index> order(places.rows());
  const Index count = std::min(nearest + 1, places.rows());
  for (Index from = 0; from < places.rows(); ++from) {
    const Eigen::VectorXd distance = (places.rowwise() - places.row(from)).rowwise().norm();
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, {},
                              [&](Index row) { return distance[row]; });
    for (Index n = 0; n < count; ++n) {
      const Index to = order[n];
      const auto is_between = [&](Index row) {
        return distance[row] < distance[to] &&
               (places.row(row) - places.row(to)).norm() < distance[to] * (1 - 1e-9);
      };
      if (to > from && std::none_of(order.begin(), order.begin() + n, is_between)) {
        lines.push_back({from, to});
      }
    }
  }
  return lines;
}

/// For each response, the point that roves, and a number for the one that stays.
[[nodiscard]] inline std::vector<std::pair<TestPoint, Index>> roving_points(
    const ModalEstimate& fit, const Geometry& geometry) {
  const auto key = [](const TestPoint& point) { return Index{16} * point.node + point.direction; };
  std::set<Index> sensors;
  std::set<Index> forces;
  for (const FittedResponse& response : fit.responses) {
    sensors.insert(key(response.point));
    forces.insert(key(response.reference));
  }
  const Index count = std::ssize(fit.responses);
  const bool named = sensors.size() + forces.size() > 2 || (count == 1 && !sensors.contains(0));
  const Index listed = geometry.points.empty() ? count : std::ssize(geometry.points);
  require(named || count % listed == 0,
          "the responses name no nodes, so the geometry needs a row for each of the ", count,
          ", but it has ", listed);
  std::vector<std::pair<TestPoint, Index>> all;
  for (Index k = 0; k < count; ++k) {
    const FittedResponse& response = fit.responses[k];
    if (!named) {
      all.emplace_back(geometry.points.empty() ? TestPoint{static_cast<int>(k + 1), 3}
                                               : geometry.points[k % listed],
                       k / listed);
    } else if (sensors.size() >= forces.size()) {
      all.emplace_back(response.point, key(response.reference));
    } else {
      all.emplace_back(response.reference, key(response.point));
    }
  }
  return all;
}

}  // namespace detail::modal_files

GREYFIT_LAZY Geometry read_geometry(const std::filesystem::path& path) {
  namespace reader = detail::modal_files;
  std::ifstream stream(path, std::ios::binary);
  detail::require<FileError>(stream.is_open(), "cannot open ", path.string());
  const ReadLimits limits;
  detail::reading::Source source(stream, path.string(), limits);
  const std::string_view start = detail::reading::trim(source.peek(256));
  Geometry geometry;
  const bool universal =
      detail::reading::trim(start.substr(0, start.find_first_of("\r\n"))) == "-1";
  const reader::FileNodes nodes = universal
                                      ? reader::uff_nodes(source)
                                      : reader::table_nodes(read_record(path), geometry.points);
  detail::require<FileError>(!nodes.labels.empty(), nodes.file, " holds no node");
  geometry.nodes = nodes.labels;
  geometry.coordinates.resize(std::ssize(nodes.labels), 3);
  for (Index row = 0; row < geometry.coordinates.rows(); ++row) {
    geometry.coordinates.row(row) << nodes.places[row][0], nodes.places[row][1],
        nodes.places[row][2];
  }
  for (const auto& [from, to] : nodes.lines) {
    detail::require<FileError>(nodes.rows.contains(from) && nodes.rows.contains(to), nodes.file,
                               " has a trace line from node ", from, " to ", to,
                               ", but not both nodes");
    geometry.lines.push_back({nodes.rows.at(from), nodes.rows.at(to)});
  }
  if (geometry.lines.empty()) {
    geometry.lines = reader::neighbour_lines(geometry.coordinates);
  }
  return geometry;
}

GREYFIT_LAZY NodalShape nodal_shape(const ModalEstimate& fit, Index mode,
                                    const Geometry& geometry) {
  constexpr int freedoms = 6;
  detail::require(mode >= 0 && mode < std::ssize(fit.modes) &&
                      fit.modes[mode].shape.size() == std::ssize(fit.responses) &&
                      !fit.responses.empty(),
                  "the fit has no mode ", mode + 1, " with an entry for each response");
  const Eigen::VectorXcd& constants = fit.modes[mode].shape;
  const std::vector<std::pair<TestPoint, Index>> points =
      detail::modal_files::roving_points(fit, geometry);
  std::map<Index, double> powers;
  for (Index k = 0; k < constants.size(); ++k) {
    powers[points[k].second] += std::norm(constants[k]);
  }
  const Index best =
      std::ranges::max_element(powers, {}, [](const auto& one) { return one.second; })->first;
  Eigen::VectorXcd seen = constants;
  NodalShape shape{geometry.nodes};
  for (Index k = 0; k < seen.size(); ++k) {
    seen[k] *= points[k].second == best ? 1 : 0;
    const int node = points[k].first.node;
    if (std::ranges::count(shape.nodes, node) == 0) {
      detail::require(geometry.nodes.empty(), "the geometry lacks node ", node, " of ",
                      fit.responses[k].name);
      shape.nodes.push_back(node);
    }
  }
  const Eigen::VectorXd real = real_shape(seen);
  shape.motion.setZero(std::ssize(shape.nodes), freedoms);
  for (Index k = 0; k < real.size(); ++k) {
    const auto [node, direction] = points[k].first;
    const int axis = direction == 0 ? 3 : std::abs(direction);
    detail::require(axis <= freedoms, fit.responses[k].name, " has the unknown direction ",
                    direction);
    if (points[k].second == best) {
      shape.motion(std::ranges::find(shape.nodes, node) - shape.nodes.begin(), axis - 1) =
          direction < 0 ? -real[k] : real[k];
    }
  }
  return shape;
}

GREYFIT_LAZY void save_modes(const std::filesystem::path& path, const ModalEstimate& fit,
                             const Geometry& geometry) {
  detail::require(!fit.modes.empty(), "there is no mode to write to ", path.string());
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::scientific << std::uppercase << std::setprecision(5);
  const auto line = [&](int width, const auto& values) {
    for (const auto value : values) {
      text << std::setw(width) << value;
    }
    text << '\n';
  };
  constexpr int whole = 10;  // The format's I10 and E13.5.
  constexpr int real = 13;
  for (Index m = 0; m < std::ssize(fit.modes); ++m) {
    const NodalShape shape = nodal_shape(fit, m, geometry);
    const Index values = shape.motion.rightCols(3).isZero(0) ? 3 : 6;
    text << "    -1\n    55\nWritten by greyfit\nMode " << m + 1 << "\nNONE\nNONE\nNONE\n";
    // Structural, a normal mode, translations or rotations too, displacement, real.
    line(whole, std::array<Index, 6>{1, 2, values == 3 ? 2 : 3, 8, 2, values});
    line(whole, std::array<Index, 4>{2, 4, 1, m + 1});
    line(real, std::array{fit.modes[m].frequency_hz, 0.0, fit.modes[m].damping_ratio, 0.0});
    for (Index row = 0; row < shape.motion.rows(); ++row) {
      line(whole, std::array{shape.nodes[row]});
      line(real, Eigen::VectorXd(shape.motion.row(row).head(values)));
    }
    text << "    -1\n";
  }
  write_file(path, text.str());
}

}  // namespace greyfit
