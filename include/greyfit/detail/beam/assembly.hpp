/// @file
/// From a description to the finite-element equations  M q'' + D q' + K(load) q = B u,  y = C q.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/beam/description.hpp"
#include "greyfit/detail/beam/band_matrix.hpp"
#include "greyfit/detail/beam/checks.hpp"
#include "greyfit/detail/beam/damping_law.hpp"
#include "greyfit/detail/beam/element.hpp"

namespace greyfit::detail {

/// The nodes: each segment's own, and one wherever something is attached. An element is split
/// and never moved, so that results are continuous in a position that is being fitted.
class BeamMesh {
 public:
  explicit BeamMesh(const Beam& beam) : tolerance_(beam_position_tolerance * beam.length()) {
    for (Index s = 0; s < std::ssize(beam.segments); ++s) {
      const BeamSegment& segment = beam.segments[s];
      const double start = nodes_.back();
      const double step = segment.length / static_cast<double>(segment.elements);
      require<EvaluationError>(step > 2 * tolerance_, "the elements of segment ", s + 1,
                               " are vanishingly short, at ", step, " m");
      for (Index i = 1; i <= segment.elements; ++i) {
        nodes_.push_back(start + static_cast<double>(i) * step);
        segments_.push_back(s);
      }
    }
    for (const BeamSupport& support : beam.supports) {
      split_at(support.position);
    }
    for (const PointMass& mass : beam.masses) {
      split_at(mass.position);
    }
    for (const BeamActuator& actuator : beam.actuators) {
      split_at(actuator.position);
    }
    for (const BeamSensor& sensor : beam.sensors) {
      if (!is_point_strain(sensor)) {
        split_at(sensor.position - sensor.gauge_length / 2);
        split_at(sensor.position + sensor.gauge_length / 2);
      }
    }
  }

  [[nodiscard]] const std::vector<double>& nodes() const { return nodes_; }
  [[nodiscard]] Index elements() const { return std::ssize(segments_); }
  [[nodiscard]] Index segment_of(Index element) const { return segments_[element]; }

  /// The node at a position, or else the next one to the right.
  [[nodiscard]] Index node_at(double position) const {
    return std::lower_bound(nodes_.begin(), nodes_.end() - 1, position - tolerance_) -
           nodes_.begin();
  }

  [[nodiscard]] bool has_node_at(double position) const {
    return nodes_[node_at(position)] <= position + tolerance_;
  }

  [[nodiscard]] bool is_point_strain(const BeamSensor& sensor) const {
    return sensor.kind == BeamSensor::Kind::strain && sensor.gauge_length <= 4 * tolerance_;
  }

 private:
  void split_at(double position) {
    if (!has_node_at(position)) {
      const Index next = node_at(position);
      const Index segment = segments_[next - 1];
      nodes_.insert(nodes_.begin() + next, position);
      segments_.insert(segments_.begin() + next, segment);
    }
  }

  double tolerance_;
  std::vector<double> nodes_{0.0};
  std::vector<Index> segments_;
};

/// How often a sensor differentiates the displacement with respect to time.
[[nodiscard]] constexpr int time_derivatives(BeamSensor::Kind kind) {
  if (kind == BeamSensor::Kind::acceleration) {
    return 2;
  }
  return kind == BeamSensor::Kind::velocity ? 1 : 0;
}

/// A checked beam with its matrices.
class AssembledBeam {
 public:
  GREYFIT_LAZY explicit AssembledBeam(Beam description)
      : beam(checked(std::move(description))), mesh(beam), matrices(2 * mesh.elements() + 2) {
    add_elements();
    add_attachments();
    add_ports();
    damping = damping_law(beam.damping, freedoms() - 2);
  }

  /// The degrees of freedom that are not fixed.
  [[nodiscard]] Index freedoms() const {
    return std::count(matrices.fixed.begin(), matrices.fixed.end(), false);
  }

  /// In how many ways the beam can move without storing energy: 0, 1 or 2.
  [[nodiscard]] Index rigid_modes(double load) const {
    std::vector<Index> held;
    bool turns = load == 0 || std::ranges::all_of(beam.segments, [](const BeamSegment& segment) {
                   return segment.load_share == 0;
                 });
    for (const BeamSupport& support : beam.supports) {
      if (support.lateral + load * support.lateral_per_load != 0) {
        held.push_back(mesh.node_at(support.position));
        turns = turns && held.back() == held.front();
      }
      turns = turns && support.rotational + load * support.rotational_per_load == 0;
    }
    return Index{held.empty()} + Index{turns};
  }

  /// The number of responses: every sensor's to the first input, then to the second, ...
  [[nodiscard]] Index channels() const { return inputs.cols() * outputs.cols(); }

  Beam beam;
  BeamMesh mesh;
  BeamMatrices matrices;
  Eigen::MatrixXd inputs;   ///< B
  Eigen::MatrixXd outputs;  ///< C', before any differentiation with respect to time.
  DampingLaw damping;

 private:
  static Beam checked(Beam description) {
    check_beam(description);
    return description;
  }

  [[nodiscard]] BeamElement<double> element(Index e) const {
    const BeamSegment& segment = beam.segments[mesh.segment_of(e)];
    const CrossSection& section = segment.section;
    const auto& [modulus, density, poissons_ratio] = segment.material;
    const double shear_rigidity =
        section.shear_coefficient * section.area * modulus / (2 + 2 * poissons_ratio);
    return {.length = mesh.nodes()[e + 1] - mesh.nodes()[e],
            .rigidity = modulus * section.second_moment,
            .shear_compliance = beam.shear ? 1 / shear_rigidity : 0,
            .mass_per_length = density * section.area,
            .inertia_per_length = beam.rotary_inertia ? density * section.second_moment : 0};
  }

  GREYFIT_LAZY void add_elements() {
    for (Index e = 0; e < mesh.elements(); ++e) {
      const BeamElement<double> piece = element(e);
      matrices.springs[2 * e] = piece.sway_stiffness();
      matrices.springs[2 * e + 1] = piece.bend_stiffness();
      matrices.links(0, 2 * e) = matrices.links(2, 2 * e) = -piece.length / 2;
      matrices.links(1, 2 * e) = matrices.links(1, 2 * e + 1) = 1;
      const auto mass = piece.mass();
      const auto softening = piece.geometric_stiffness();
      const double share = beam.segments[mesh.segment_of(e)].load_share;
      for (Index j = 0; j < 4; ++j) {
        for (Index i = j; i < 4; ++i) {
          matrices.mass(i - j, 2 * e + j) += mass[i][j];
          matrices.per_load(i - j, 2 * e + j) -= share * softening[i][j];
        }
      }
    }
  }

  void add_attachments() {
    const auto add_spring = [&](Index freedom, double stiffness, double per_load) {
      if (stiffness == infinity) {
        matrices.fixed[freedom] = true;
      } else {
        matrices.supports[freedom] += stiffness;
        matrices.per_load(0, freedom) += per_load;
      }
    };
    for (const BeamSupport& support : beam.supports) {
      const Index node = mesh.node_at(support.position);
      add_spring(2 * node, support.lateral, support.lateral_per_load);
      add_spring(2 * node + 1, support.rotational, support.rotational_per_load);
    }
    for (const PointMass& body : beam.masses) {
      const Index node = mesh.node_at(body.position);
      matrices.mass(0, 2 * node) += body.mass;
      matrices.mass(0, 2 * node + 1) += body.rotary_inertia;
    }
  }

  GREYFIT_LAZY void add_ports() {
    Index count = 0;
    for (const BeamActuator& actuator : beam.actuators) {
      count = std::max(count, actuator.input + 1);
    }
    inputs = Eigen::MatrixXd::Zero(matrices.size(), count);
    for (const auto& [position, kind, gain, input, node] : beam.actuators) {
      inputs(2 * mesh.node_at(position) + Index{kind == BeamActuator::Kind::moment}, input) += gain;
    }
    outputs = Eigen::MatrixXd::Zero(matrices.size(), std::ssize(beam.sensors));
    for (Index i = 0; i < outputs.cols(); ++i) {
      const BeamSensor& sensor = beam.sensors[i];
      if (sensor.kind == BeamSensor::Kind::strain) {
        add_strain(sensor, i);
      } else {
        outputs(2 * mesh.node_at(sensor.position), i) = sensor.gain;
      }
    }
  }

  /// The mean, weighted by length, over the elements under a gauge or on both sides of a node.
  GREYFIT_LAZY void add_strain(const BeamSensor& sensor, Index output) {
    const bool point = mesh.is_point_strain(sensor);
    Index first = mesh.node_at(sensor.position - sensor.gauge_length / 2);
    Index end = mesh.node_at(sensor.position + sensor.gauge_length / 2);
    if (point) {
      const Index node = mesh.node_at(sensor.position);
      first = std::max<Index>(node - 1, 0);
      end = std::min(node + Index{mesh.has_node_at(sensor.position)}, mesh.elements());
    }
    const double scale = sensor.gain / (mesh.nodes()[end] - mesh.nodes()[first]);
    for (Index e = first; e < end; ++e) {
      const BeamElement<double> piece = element(e);
      const double distance = beam.segments[mesh.segment_of(e)].section.fibre_distance;
      require(distance != 0, "the strain sensor at ", sensor.position,
              " m needs the fibre_distance of its cross-section");
      const double place = point ? (sensor.position - mesh.nodes()[e]) / piece.length : 0.5;
      const auto curvature = piece.curvature(place);
      for (Index k = 0; k < 4; ++k) {
        outputs(2 * e + k, output) -= scale * distance * piece.length * curvature[k];
      }
    }
  }
};

}  // namespace greyfit::detail
