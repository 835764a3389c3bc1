/// @file
/// The modes of a structure, as a modal fit gives them, and how alike two shapes are.
#pragma once

#include <complex>
#include <string>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit {

/// One measured mode. Its part in a receptance is `shape / (w_n^2 - w^2 + 2 j damping_ratio w_n w)`
/// near the peak, with the frequencies in rad/s.
struct Mode {
  double frequency_hz = missing;     ///< Undamped.
  double frequency_sd_hz = missing;  ///< Its standard deviation, with `spread_hz` in it.
  double damping_ratio = missing;    ///< A share of critical damping.
  double damping_sd = missing;       ///< Its standard deviation.

  /// The modal constant of each response: the product of the mass-normalised shape at its input and
  /// at its output, in 1/kg if the response is in SI units. A response of the kind `other` is taken
  /// as a receptance. With no measured force the scale is unknown, and the greatest entry is 1.
  Eigen::VectorXcd shape{};

  double spread_hz = 0;  ///< The sd of the peak's place between the responses, if it moves.

  Eigen::VectorXd shape_sd{};  ///< Of the real part of each entry of `shape`, or the imaginary.
  bool doubtful = false;  ///< The data cannot tell it from a filter's pole or from a distortion.
};

/// The function that was fitted to one response. At s = j 2 pi frequency_hz it is
///
///     sum of residue / (s - pole) + conj(residue) / (s - conj(pole))
///       + sum of powers[n] s^(n - 2)
///
/// Besides the modes it has the poles and powers that stand for modes outside the band.
struct FittedResponse {
  std::string name{};                       ///< That of the response.
  ResponseKind kind = ResponseKind::other;  ///< Likewise.
  Interval band_hz{};                       ///< The lines that were fitted.
  Eigen::VectorXcd poles{};                 ///< rad/s
  Eigen::VectorXcd residues{};              ///< In the response's unit times rad/s.
  Eigen::VectorXd powers{};                 ///< Five real coefficients.
  bool conjugated = false;                  ///< The response's conjugate was fitted in its place.
  double frac = missing;                    ///< Against the measured lines; see frac().
  double delay = 0;                         ///< By which the response lags that function, s.
  TestPoint point{};                        ///< That of the response.
  TestPoint reference{};                    ///< Likewise.

  /// The function's values, in the sign convention of the response as it was given. NaN at 0 Hz.
  /// @throws InvalidArgument unless there is a residue for each pole, and five powers.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd synthesise(const Eigen::VectorXd& frequency_hz) const;
};

/// The result of ModalFit. Its parameters are `frequency_1` in Hz, `damping_1`, `frequency_2`, ...
/// docs/modal.md lists its warnings; it also carries those of its responses.
struct ModalEstimate : Estimate {
  std::vector<Mode> modes{};                ///< By rising frequency.
  std::vector<FittedResponse> responses{};  ///< In the order in which they were given.

  /// The lines that each response was fitted to. From time records, they are free of leakage and of
  /// other forces, and from any data of an echo. With no force they are amplitude spectra, and
  /// `responses` hold no function.
  std::vector<MeasuredFrf> measured{};
  bool driven =
      true;  ///< False if the outputs were fitted alone, so that the shapes have no scale.
};

/// The modal assurance criterion |a* b|^2 / (|a|^2 |b|^2): 1 if two shapes differ only by a factor,
/// and 0 if they are orthogonal. @throws InvalidArgument if the lengths differ.
GREYFIT_LAZY [[nodiscard]] double mac(const Eigen::VectorXcd& first,
                                      const Eigen::VectorXcd& second);

/// The MAC of each of the first modes, in rows, with each of the second.
/// @throws InvalidArgument if the shapes' lengths differ.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd mac(const std::vector<Mode>& first,
                                               const std::vector<Mode>& second);

/// The real shape that is nearest to a complex one, scaled so that its greatest entry is 1.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd real_shape(const Eigen::VectorXcd& shape);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/modal/modal_estimate-inl.hpp"
#endif
