/// @file
/// Evaluates a reduced beam: loads side by side in SIMD lanes for the modes, then frequencies side
/// by side for the response. Each mode adds
///
///     residue / (stiffness + s damping + s^2 mass)
///
/// and those far above the band are summed into one polynomial in s first.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <limits>
#include <memory_resource>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/detail/beam/assembly.hpp"
#include "greyfit/detail/beam/reduced_block.hpp"

namespace greyfit::detail {

/// The projected matrices of a beam as affine functions of its parameters.
struct ReducedBeam {
  std::vector<Interval> box;  ///< The parameter values for which it holds.
  Interval loads;             ///< Likewise, N.
  double highest_hz = 0;      ///< Likewise.
  Eigen::VectorXd centre;     ///< Of the box.
  Eigen::VectorXd offsets;    ///< At the centre: each block's coefficients, the damping's, padding.
  Eigen::MatrixXd slopes;     ///< Their derivatives by the parameters.
  std::vector<ReducedBlock> blocks;
  std::vector<BeamSensor::Kind> sensors;
  Index inputs = 0;
  DampingLaw damping;  ///< At the centre.
  Index rigid = 0;
  double shift = 0;  ///< 1/s^2; 0 unless there are rigid modes.
  double error = 0;  ///< The worst that the check against the full model found.

  [[nodiscard]] Index size() const {
    Index sum = 0;
    for (const ReducedBlock& block : blocks) {
      sum += block.size;
    }
    return sum;
  }

  GREYFIT_LAZY void coefficients_at(std::span<const double> values, double* target) const {
    for (Index i = 0; i < offsets.size(); i += Lanes::size) {
      Lanes sum = Lanes::load(&offsets[i]);
      for (Index k = 0; k < centre.size(); ++k) {
        sum += (values[k] - centre[k]) * Lanes::load(&slopes(i, k));
      }
      sum.store(target + i);
    }
  }

  [[nodiscard]] bool holds_for(std::span<const double> values) const {
    return std::ranges::equal(box, values, &Interval::contains);
  }
};

/// The axial load in a row of an experiment's inputs; 0 if it has none.
[[nodiscard]] inline double axial_load(const Eigen::MatrixXd& inputs, Index row) {
  return inputs.size() == 0 ? 0 : inputs(row, 0);
}

/// The end of the run of rows, from `first`, that share one load.
GREYFIT_LAZY [[nodiscard]] inline Index end_of_load(const ComplexExperiment& experiment,
                                                    Index first) {
  if (experiment.inputs.size() == 0) {
    return experiment.samples();
  }
  constexpr Index stride = 4 * Lanes::size;
  const std::span loads(experiment.inputs.data(), experiment.samples());
  Index end = first + 1;
  for (; end + stride <= experiment.samples(); end += stride) {
    Lanes change = 0.0;
    for (Index k = 0; k < stride; k += Lanes::size) {
      change += abs(Lanes::load(&loads[end + k]) - loads[first]);
    }
    if (!(-change).all_above(-std::numeric_limits<double>::min())) {
      break;
    }
  }
  while (end < experiment.samples() && loads[end] == loads[first]) {
    ++end;
  }
  return end;
}

/// A ReducedBeam at one set of parameter values. Its memory is on the stack, unless the basis has
/// more than about 15 vectors. A function that returns false has met a point that the reduced
/// model does not cover, and leaves it to the full one.
class ReducedEvaluation {
 public:
  GREYFIT_LAZY ReducedEvaluation(const ReducedBeam& beam, std::span<const double> values)
      : beam_(beam),
        ports_(beam.inputs + std::ssize(beam.sensors)),
        ranked_(beam.rigid + beam.damping.modes()) {
    Index largest = 0;
    for (const ReducedBlock& block : beam.blocks) {
      largest = std::max(largest, block.workspace());
      heard_ += block.ports > 0 ? block.size : 0;
    }
    workspace_ = allocate<Lanes>(largest);
    poles_ = allocate<Pole<Lanes>>(heard_);
    near_ = allocate<Pole<double>>(heard_);
    reach_ = allocate<Lanes>(heard_ * ports_);
    greatest_ = allocate<Lanes>(ranked_);
    frequency_ = allocate<Lanes>(ranked_);
    coefficients_ = allocate<double>(beam.offsets.size());
    beam.coefficients_at(values, coefficients_);
  }

  /// G(0), |G| at the first frequency and that frequency, in a row for each load.
  GREYFIT_LAZY [[nodiscard]] bool features(const Eigen::VectorXd& loads,
                                           Eigen::MatrixXd& predicted) {
    for (Index first = 0; first < loads.size(); first += Lanes::size) {
      const Index count = std::min(Lanes::size, loads.size() - first);
      if (beam_.rigid > 0 || !find_modes(Lanes::load(&loads[first], count))) {
        return false;
      }
      choose_channel(0, 0);
      Lanes gain = 0.0;
      Lanes real = 0.0;
      Lanes imag = 0.0;
      for (const Pole<Lanes>& pole : std::span(poles_, heard_)) {
        gain += pole.residue;
        add_pole(pole, frequency_[0], real, imag);
      }
      const Lanes peak = sqrt(real * real + imag * imag);
      for (Index lane = 0; lane < count; ++lane) {
        predicted(first + lane, 0) = gain[lane];
        predicted(first + lane, 1) = peak[lane];
        predicted(first + lane, 2) = frequency_[0][lane];
      }
      if (!(-peak).all_above(-infinity)) {
        return false;
      }
    }
    return true;
  }

  /// Every channel at the experiment's frequencies and loads.
  GREYFIT_LAZY [[nodiscard]] bool respond(const ComplexExperiment& experiment,
                                          Eigen::MatrixXcd& predicted) {
    const Eigen::VectorXd& hz = experiment.axis;
    // A rigid mode has its pole at 0 Hz.
    if (hz.size() == 0 || !(hz.cwiseAbs().maxCoeff() <= beam_.highest_hz) ||
        (beam_.rigid > 0 && !(hz.minCoeff() > 0))) {
      return false;
    }
    for (Index first = 0; first < experiment.samples();) {
      std::array<Index, Lanes::size + 1> starts{first};
      std::array<double, Lanes::size> loads{};
      Index count = 0;
      for (; count < Lanes::size && first < experiment.samples(); ++count) {
        loads[count] = axial_load(experiment.inputs, first);
        first = starts[count + 1] = end_of_load(experiment, first);
      }
      if (!find_modes(Lanes::load(loads.data(), count))) {
        return false;
      }
      const Index sensors = ports_ - beam_.inputs;
      for (Index channel = 0; channel < predicted.cols(); ++channel) {
        choose_channel(channel / sensors, channel % sensors);
        const Series<Lanes> series = absorb_far_poles();
        for (Index lane = 0; lane < count; ++lane) {
          sweep(select(series, lane, time_derivatives(beam_.sensors[channel % sensors])),
                &experiment.axis[starts[lane]], starts[lane + 1] - starts[lane],
                &predicted(starts[lane], channel));
        }
      }
    }
    return true;
  }

 private:
  /// A pole is far if the band reaches a fifth of the way to it; 0.2^10 is then left out.
  static constexpr double far_ratio = 0.2;
  static constexpr int series_terms = 10;

  template <std::copyable Value>
  using Series = std::array<Value, series_terms>;

  template <std::copyable Value>
  struct Pole {
    Value mass;
    Value damping;
    Value stiffness;
    Value residue;
  };

  /// One channel at one load.
  struct Transfer {
    Series<double> series;
    std::span<const Pole<double>> poles;
    int derivatives;
  };

  template <std::copyable T>
  [[nodiscard]] T* allocate(Index count) {
    return static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
  }

  template <std::copyable Value>
  [[gnu::always_inline]] static void add_pole(const Pole<Value>& pole, const Lanes& frequency,
                                              Lanes& real, Lanes& imag) {
    const Lanes along = pole.stiffness - frequency * frequency * pole.mass;
    const Lanes across = frequency * pole.damping;
    const Lanes scale = pole.residue / (along * along + across * across);
    real += scale * along;
    imag -= scale * across;
  }

  GREYFIT_LAZY [[nodiscard]] bool find_modes(const Lanes& load) {
    for (Index lane = 0; lane < Lanes::size; ++lane) {
      if (!beam_.loads.contains(load[lane])) {
        return false;
      }
    }
    std::fill_n(greatest_, ranked_, 0.0);
    const double* coefficients = coefficients_;
    Index mode = 0;
    for (const ReducedBlock& block : beam_.blocks) {
      const BlockFlexibility flexibility(block, workspace_);
      if (!flexibility.assemble(coefficients, load)) {
        return false;
      }
      coefficients += block.coefficients();
      for (const JacobiPair& pair : block.rotations) {
        flexibility.rotate(pair);
      }
      for (Index i = 0; i < block.size; ++i) {
        rank(flexibility(i, i));
        for (Index port = 0; port < block.ports; ++port) {
          reach_[mode * ports_ + port] = flexibility(block.size + port, i);
        }
        if (block.ports > 0) {
          poles_[mode++].mass = flexibility(i, i);
        }
      }
    }
    for (Index r = beam_.rigid; r < ranked_; ++r) {
      frequency_[r - beam_.rigid] = sqrt(1.0 / greatest_[r] - beam_.shift);
    }
    damp({coefficients, beam_.damping.numbers.size()});
    return frequency_[0].all_above(0);
  }

  /// Sorts an eigenvalue in among the greatest, which belong to the lowest modes.
  GREYFIT_LAZY void rank(Lanes value) {
    for (Index r = 0; r < ranked_; ++r) {
      const Lanes held = greatest_[r];
      greatest_[r] = fmax(value, held);
      value = fmin(value, held);
    }
  }

  GREYFIT_LAZY void damp(std::span<const double> numbers) {
    const DampingKind kind = beam_.damping.kind;
    const ProportionalDamping<Lanes> rayleigh = proportional_damping(kind, numbers, frequency_);
    const Lanes* elastic = greatest_ + beam_.rigid;
    for (Pole<Lanes>& pole : std::span(poles_, heard_)) {
      pole.stiffness = if_less(elastic[0], pole.mass, 0.0, 1.0 - beam_.shift * pole.mass);
      pole.damping = rayleigh.mass * pole.mass + rayleigh.stiffness * pole.stiffness;
      for (Index r = std::ssize(numbers) - 1; kind == DampingKind::modal && r >= 0; --r) {
        const Lanes own = 2 * numbers[r] * frequency_[r] * pole.mass;
        pole.damping =
            if_less(pole.mass, elastic[r], pole.damping, if_less(0.0, pole.stiffness, own, 0.0));
      }
    }
  }

  GREYFIT_LAZY void choose_channel(Index input, Index sensor) {
    const bool strain = beam_.sensors[sensor] == BeamSensor::Kind::strain;
    for (Index i = 0; i < heard_; ++i) {
      const Lanes residue = reach_[i * ports_ + input] * reach_[i * ports_ + beam_.inputs + sensor];
      poles_[i].residue = strain ? if_less(0.0, poles_[i].stiffness, residue, 0.0) : residue;
    }
  }

  /// The Taylor series in s of the far poles, whose residues become 0.
  GREYFIT_LAZY [[nodiscard]] Series<Lanes> absorb_far_poles() {
    const double limit = far_ratio / (2 * std::numbers::pi * beam_.highest_hz);
    Series<Lanes> series;
    series.fill(0.0);
    for (Pole<Lanes>& pole : std::span(poles_, heard_)) {
      const Lanes demand = pole.mass + limit * abs(pole.damping);
      const Lanes room = limit * limit * pole.stiffness;
      const Lanes inverse = if_less(demand, room, 1.0 / pole.stiffness, 0.0);
      const Lanes first = -pole.damping * inverse;
      const Lanes second = -pole.mass * inverse;
      Lanes term = pole.residue * inverse;
      Lanes before = 0.0;
      for (Lanes& sum : series) {
        sum += term;
        before = std::exchange(term, first * term + second * before);
      }
      pole.residue = if_less(demand, room, 0.0, pole.residue);
    }
    return series;
  }

  GREYFIT_LAZY [[nodiscard]] Transfer select(const Series<Lanes>& series, Index lane,
                                             int derivatives) {
    Transfer transfer{.series = {}, .poles = {}, .derivatives = derivatives};
    std::ranges::transform(series, transfer.series.begin(),
                           [&](const Lanes& term) { return term[lane]; });
    std::size_t count = 0;
    for (const auto& [mass, damping, stiffness, residue] : std::span(poles_, heard_)) {
      if (residue[lane] != 0) {
        near_[count++] = {mass[lane], damping[lane], stiffness[lane], residue[lane]};
      }
    }
    transfer.poles = {near_, count};
    return transfer;
  }

  GREYFIT_LAZY [[gnu::always_inline]] static void evaluate(const Transfer& transfer,
                                                           const Lanes& frequency_hz,
                                                           std::complex<double>* target) {
    const Lanes frequency = 2 * std::numbers::pi * frequency_hz;
    const Lanes s_squared = -(frequency * frequency);
    Lanes real = transfer.series[series_terms - 2];
    Lanes imag = transfer.series[series_terms - 1];
    for (int k = series_terms - 4; k >= 0; k -= 2) {
      real = real * s_squared + transfer.series[k];
      imag = imag * s_squared + transfer.series[k + 1];
    }
    imag = imag * frequency;
    for (const Pole<double>& pole : transfer.poles) {
      add_pole(pole, frequency, real, imag);
    }
    for (int k = 0; k < transfer.derivatives; ++k) {
      imag = std::exchange(real, -frequency * imag) * frequency;
    }
    interleave(real, imag, reinterpret_cast<double*>(target));
  }

  GREYFIT_LAZY static void sweep(const Transfer transfer, const double* frequency_hz, Index count,
                                 std::complex<double>* target) {
    Index done = 0;
    for (; done + Lanes::size <= count; done += Lanes::size) {
      evaluate(transfer, Lanes::load(frequency_hz + done), target + done);
    }
    if (done < count) {
      std::array<std::complex<double>, Lanes::size> rest;
      evaluate(transfer, Lanes::load(frequency_hz + done, count - done), rest.data());
      std::copy_n(rest.begin(), count - done, target + done);
    }
  }

  const ReducedBeam& beam_;
  Index ports_;
  Index ranked_;     ///< The rigid modes, and those that the damping names.
  Index heard_ = 0;  ///< The modes that take part in a response.
  alignas(Lanes) std::array<std::byte, 48 * 1024> stack_;
  std::pmr::monotonic_buffer_resource memory_{stack_.data(), stack_.size(),
                                              std::pmr::new_delete_resource()};
  double* coefficients_;
  Lanes* workspace_;
  Lanes* reach_;  ///< [mode][port]
  Lanes* greatest_;
  Lanes* frequency_;  ///< Of the ranked elastic modes, rad/s.
  Pole<Lanes>* poles_;
  Pole<double>* near_;
};

}  // namespace greyfit::detail
