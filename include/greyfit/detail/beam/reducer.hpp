/// @file
/// Builds the smallest reduced beam that matches the full one within a tolerance.
///
/// 1. Solve the full model at the corners of the parameter box and at random points inside it.
/// 2. Take the principal shapes of those solutions, split by symmetry if the beam has it.
/// 3. Keep as few shapes, and then as few Jacobi rotations, as still match those solutions.
/// 4. Confirm the result at fresh random points.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/beam/reduction.hpp"
#include "greyfit/detail/beam/affine_terms.hpp"
#include "greyfit/detail/beam/reduced_basis.hpp"
#include "greyfit/detail/beam/reduction_check.hpp"

namespace greyfit::detail {

class BeamReducer {
 public:
  GREYFIT_LAZY BeamReducer(const AffineBeam& affine, const BeamReduction& options)
      : affine_(affine), nominal_(affine.probes().front()), options_(options) {
    const auto [lower, upper] = options.loads;
    require(options.highest_hz > 0 && options.highest_hz < infinity,
            "a reduced beam needs the highest frequency of its band, not ", options.highest_hz);
    require(lower <= upper && std::isfinite(upper - lower),
            "a reduced beam needs a finite range of loads, not ", lower, " to ", upper);
    require(options.tolerance > 0, "the tolerance must be positive, not ", options.tolerance);
    survey();
  }

  GREYFIT_LAZY [[nodiscard]] ReducedBeam build() {
    sample_box();
    project();
    for (int attempt = 0; attempt < 3; ++attempt) {
      ReducedBeam beam = smallest();
      for (int i = 0; i < random_points; ++i) {
        add_check(random_point(false), false);
      }
      beam.error = worst_error(beam, infinity);
      if (beam.error <= options_.tolerance) {
        return beam;
      }
    }
    fail("the reduced beam keeps missing the tolerance at fresh points; narrow the bounds");
  }

 private:
  static constexpr int random_points = 32;
  static constexpr Index most_shapes = 64;
  static constexpr Index most_corners =
      128;  ///< Beyond seven parameters, they are chosen at random.
  static constexpr double beyond_band = 1.5;      ///< Modes up to there still shape the band's end.
  static constexpr double rotation_share = 1e-3;  ///< Of the tolerance, for unfinished rotations.
  static constexpr double sampled_share =
      0.8;  ///< Of the tolerance, at the points that are checked.

  /// Finds the shift, how many modes the band holds, and whether the beam is symmetric.
  GREYFIT_LAZY void survey() {
    load_ = (options_.loads.lower + options_.loads.upper) / 2;
    const Index available = nominal_.freedoms() - nominal_.rigid_modes(load_);
    const double top = beyond_band * 2 * std::numbers::pi * options_.highest_hz;
    BeamEigenpairs modes = lowest_modes(nominal_, load_, 1);
    while (modes.values.maxCoeff() < top * top && modes.values.size() - modes.rigid < available) {
      require(modes.values.size() < most_shapes, "the band holds too many modes for a reduced ",
              "beam; lower highest_hz, or use the full model");
      modes = lowest_modes(nominal_, load_, std::min(2 * modes.values.size(), available));
    }
    rigid_ = modes.rigid;
    shift_ = rigid_ > 0 ? modes.values[rigid_] : 0;
    resolved_ =
        std::max<Index>(std::ranges::count_if(as_span(modes.values),
                                              [&](double value) { return value < top * top; }) -
                            rigid_,
                        1);
    const bool symmetric = std::ranges::all_of(affine_.probes(), [&](const AssembledBeam& probe) {
      const double shift = modes.values[rigid_];
      return is_mirror_symmetric(probe, options_.loads.lower, shift) &&
             is_mirror_symmetric(probe, load_, shift);
    });
    for (int block = 0; block < (symmetric ? 2 : 1); ++block) {
      collectors_.emplace_back(nominal_.matrices, load_, shift_);
    }
  }

  [[nodiscard]] Eigen::VectorXd random_point(bool corner) {
    Eigen::VectorXd values = affine_.centre();
    std::ranges::transform(affine_.box(), values.data(), [&](const Interval& range) {
      const double place = random_.uniform();
      return std::lerp(range.lower, range.upper, corner ? std::round(place) : place);
    });
    return values;
  }

  /// Every corner of up to seven free parameters; with more, as many corners at random.
  GREYFIT_LAZY void sample_box() {
    for (int i = 0; i < random_points; ++i) {
      add_check(random_point(i % 2 == 0), true);
    }
    std::vector<Eigen::VectorXd> corners{affine_.centre()};
    for (Index k = 0; k < affine_.centre().size(); ++k) {
      const auto [lower, upper] = affine_.box()[k];
      const Index count = std::ssize(corners);
      for (Index i = 0; i < count && lower < upper; ++i) {
        corners[i][k] = count < most_corners || random_.uniform() < 0.5 ? lower : upper;
        if (count < most_corners) {
          corners.push_back(corners[i]);
          corners.back()[k] = upper;
        }
      }
    }
    for (const Eigen::VectorXd& corner : corners) {
      add_check(corner, false);
    }
    require(!checks_.empty(), "the beam has no response anywhere within its parameters' bounds");
  }

  GREYFIT_LAZY void add_check(const Eigen::VectorXd& values, bool collect) {
    const auto [lower, upper] = options_.loads;
    std::vector<double> loads{lower};
    if (lower < upper) {
      loads.insert(loads.end(), {random_.uniform(lower, upper), upper});
    }
    ReductionCheck check(values);
    try {
      const AssembledBeam system = affine_.at(values);
      for (const double load : loads) {
        if (system.rigid_modes(load) != rigid_) {
          continue;
        }
        const LoadedBeam loaded(system, load, resolved_);
        check.add(system, loaded, load, options_.highest_hz, random_);
        if (collect) {
          collect_shapes(system, load, loaded.modes().shapes);
        }
      }
    } catch (const EvaluationError&) {  // NOLINT(bugprone-empty-catch)
      // The box may reach past buckling. Such points are left to the full model, which says so.
    }
    if (!check.empty()) {
      checks_.push_back(std::move(check));
    }
  }

  GREYFIT_LAZY void collect_shapes(const AssembledBeam& system, double load,
                                   const Eigen::MatrixXd& modes) {
    collect(modes);
    const double frequency = 2 * std::numbers::pi * options_.highest_hz;
    for (const double shift : {shift_, -frequency * frequency}) {
      const BeamFactor<double> factor(system.matrices, load, shift);
      for (Eigen::MatrixXd motion : {system.inputs, system.outputs}) {
        factor.solve_in_place(motion);
        collect(motion);
      }
    }
  }

  GREYFIT_LAZY void collect(const Eigen::MatrixXd& shapes) {
    const Eigen::MatrixXd forces = collectors_[0].forces(shapes);
    for (Index j = 0; j < shapes.cols(); ++j) {
      const double scale = 1 / std::sqrt(shapes.col(j).dot(forces.col(j)));
      if (!std::isfinite(scale)) {
        continue;
      }
      if (collectors_.size() == 1) {
        collectors_[0].add(shapes, j, scale);
      } else {
        const Eigen::MatrixXd halves = mirror_halves(shapes, j);
        collectors_[0].add(halves, 0, scale);
        collectors_[1].add(halves, 1, scale);
      }
    }
  }

  /// One block with all of its principal shapes.
  struct Projection {
    Eigen::VectorXd energies;
    std::vector<ProjectedBeam> probes;
    bool heard = true;
  };

  GREYFIT_LAZY void project() {
    for (const ShapeCollector& collector : collectors_) {
      const auto [shapes, energies] = collector.principal(most_shapes);
      Projection& block = projections_.emplace_back(Projection{energies, {}});
      for (const AssembledBeam& probe : affine_.probes()) {
        block.probes.emplace_back(probe, shift_, shapes);
      }
    }
    for (std::size_t b = 0; b < projections_.size(); ++b) {
      const Projection& other = projections_[projections_.size() - 1 - b];
      projections_[b].heard = reaches(&ProjectedBeam::inputs, projections_[b], other) &&
                              reaches(&ProjectedBeam::outputs, projections_[b], other);
    }
  }

  /// Whether any of the ports couples to a block by more than rounding error.
  GREYFIT_LAZY static bool reaches(Eigen::MatrixXd ProjectedBeam::* ports, const Projection& block,
                                   const Projection& other) {
    bool found = false;
    for (std::size_t k = 0; k < block.probes.size(); ++k) {
      const Eigen::MatrixXd& here = block.probes[k].*ports;
      const Eigen::MatrixXd& there = other.probes[k].*ports;
      for (Index j = 0; j < here.cols(); ++j) {
        found |= here.col(j).squaredNorm() > rounding_coupling * there.col(j).squaredNorm();
      }
    }
    return found;
  }

  /// The reduced beam with so many shapes in each block, and all the rotations that do anything.
  GREYFIT_LAZY [[nodiscard]] ReducedBeam with_sizes(const std::vector<Index>& sizes) const {
    ReducedBeam beam;
    beam.box = affine_.box();
    beam.loads = options_.loads;
    beam.highest_hz = options_.highest_hz;
    beam.centre = affine_.centre();
    beam.inputs = nominal_.inputs.cols();
    beam.damping = nominal_.damping;
    beam.rigid = rigid_;
    beam.shift = shift_;
    for (const BeamSensor& sensor : nominal_.beam.sensors) {
      beam.sensors.push_back(sensor.kind);
    }
    std::vector<std::vector<double>> columns(affine_.probes().size());
    for (std::size_t b = 0; b < sizes.size(); ++b) {
      if (sizes[b] == 0) {
        continue;
      }
      const auto& [energies, probes, heard] = projections_[b];
      // The shapes have unit energy at the centre, so this turns them into the modes there.
      const PrincipalAxes modes = principal_axes(probes[0].mass.topLeftCorner(sizes[b], sizes[b]));
      for (std::size_t k = 0; k < columns.size(); ++k) {
        probes[k].append(modes.directions, heard, columns[k]);
      }
      beam.blocks.push_back(
          {.size = sizes[b], .ports = heard ? beam.inputs + std::ssize(beam.sensors) : 0});
    }
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const std::vector<double>& damping = affine_.probes()[k].damping.numbers;
      columns[k].insert(columns[k].end(), damping.begin(), damping.end());
      columns[k].resize((columns[k].size() + Lanes::size - 1) / Lanes::size * Lanes::size);
    }
    beam.offsets = as_vector(columns[0]);
    beam.slopes = affine_.slopes(columns);
    Index first = 0;
    for (ReducedBlock& block : beam.blocks) {
      block.rotations =
          plan_rotations(block, coefficients_at_checks(beam, first, block), options_.loads,
                         options_.highest_hz, rotation_share * options_.tolerance);
      first += block.coefficients();
    }
    return beam;
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd coefficients_at_checks(
      const ReducedBeam& beam, Index first, const ReducedBlock& block) const {
    Eigen::MatrixXd all(block.coefficients(), std::min<Index>(std::ssize(checks_), random_points));
    std::vector<double> whole(beam.offsets.size());
    for (Index i = 0; i < all.cols(); ++i) {
      beam.coefficients_at(as_span(checks_[i].values()), whole.data());
      std::copy_n(&whole[first], all.rows(), &all(0, i));
    }
    return all;
  }

  /// Stops early once the error is above `enough`.
  GREYFIT_LAZY [[nodiscard]] double worst_error(const ReducedBeam& beam, double enough) const {
    double worst = 0;
    for (std::size_t i = 0; i < checks_.size() && worst <= enough; ++i) {
      worst = std::max(worst, checks_[i].error(beam));
    }
    return worst;
  }

  /// With some room to spare for the points that were not sampled.
  GREYFIT_LAZY [[nodiscard]] bool passes(const ReducedBeam& beam) const {
    const double target = sampled_share * options_.tolerance;
    return beam.size() >= rigid_ + beam.damping.modes() && worst_error(beam, target) <= target;
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<Index> sufficient_sizes() const {
    std::vector<Index> sizes(projections_.size());
    for (int halvings = 6; halvings < 30; halvings += 2) {
      std::ranges::transform(projections_, sizes.begin(), [&](const Projection& block) {
        return std::ranges::count_if(as_span(block.energies), [&](double energy) {
          return energy > std::ldexp(1.0, -2 * halvings);
        });
      });
      if (passes(with_sizes(sizes))) {
        return sizes;
      }
    }
    fail("the reduced beam's error is ", worst_error(with_sizes(sizes), infinity),
         " at best; allow that tolerance, narrow the bounds or the band, or use the full model");
  }

  GREYFIT_LAZY [[nodiscard]] ReducedBeam smallest() const {
    std::vector<Index> sizes = sufficient_sizes();
    for (Index b = std::ssize(sizes) - 1; b >= 0; --b) {
      do {
        --sizes[b];
      } while (sizes[b] >= 0 && passes(with_sizes(sizes)));
      ++sizes[b];
    }
    ReducedBeam beam = with_sizes(sizes);
    for (ReducedBlock& block : beam.blocks) {
      prune(block.rotations, beam);
    }
    return beam;
  }

  /// Cuts one of the beam's lists of rotations as short as still passes, by bisection.
  GREYFIT_LAZY void prune(std::vector<JacobiPair>& rotations, const ReducedBeam& beam) const {
    const std::vector<JacobiPair> all = rotations;
    Index too_few = -1;
    Index enough = std::ssize(all);
    while (enough - too_few > 1) {
      const Index middle = (too_few + enough) / 2;
      rotations.assign(all.begin(), all.begin() + middle);
      (passes(beam) ? enough : too_few) = middle;
    }
    rotations.assign(all.begin(), all.begin() + enough);
  }

  const AffineBeam& affine_;
  const AssembledBeam& nominal_;
  BeamReduction options_;
  Random random_{0};
  double load_ = 0;  ///< The middle of the range.
  double shift_ = 0;
  Index rigid_ = 0;
  Index resolved_ = 0;  ///< Elastic modes in or just above the band.
  std::vector<ShapeCollector> collectors_;
  std::vector<Projection> projections_;
  std::vector<ReductionCheck> checks_;
};

}  // namespace greyfit::detail
