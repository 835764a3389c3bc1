/// @file
/// Typed findings, and the one judge that turns them into warnings, a verdict, its reason and its
/// advice. A field declares its kinds as constants, and adds a finding wherever it sees one.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/estimate.hpp"

namespace greyfit::detail {

/// What findings of one kind mean. Declare each kind `inline constexpr`: its address identifies it.
struct FindingKind {
  std::string_view code{};          ///< Of its warning; empty for none.
  Verdict at_best = Verdict::good;  ///< The best verdict that it allows.
  std::string_view advice{};        ///< For findings that bring none of their own.
  bool is_cause = false;            ///< It accounts for other doubts that are as grave.
};

class Findings {
 public:
  /// `kind` must outlive the findings.
  Findings& add(const FindingKind& kind, std::string what, std::string advice = {}) {
    all_.push_back(
        {&kind, std::move(what), advice.empty() ? std::string(kind.advice) : std::move(advice)});
    return *this;
  }

  Findings& add(const Findings& more) {
    all_.insert(all_.end(), more.all_.begin(), more.all_.end());
    return *this;
  }

  [[nodiscard]] bool has(const FindingKind& kind) const {
    return std::ranges::count(all_, &kind, &Finding::kind) > 0;
  }

  /// One for each finding whose kind has a code.
  [[nodiscard]] std::vector<Warning> warnings() const {
    std::vector<Warning> list;
    for (const auto& [kind, what, advice] : all_) {
      if (!kind->code.empty()) {
        list.push_back({std::string(kind->code), what});
        list.back().message += advice.empty() ? "" : "; " + advice;
      }
    }
    return list;
  }

  /// Gives the verdict of these findings alone. `sound` is the reason if none of them matters.
  void judge(Estimate& estimate, std::string sound) const {
    estimate.verdict = Verdict::good;
    estimate.reason = std::move(sound);
    estimate.advice.clear();
    amend(estimate);
  }

  /// Adds the warnings, and sets the findings against the verdict that stands. The gravest gives
  /// the reason: among equals a cause, and otherwise the earliest.
  void amend(Estimate& estimate) const {
    const std::vector<Warning> added = warnings();
    estimate.warnings.insert(estimate.warnings.end(), added.begin(), added.end());
    const auto gravity = [](const Finding& one) {
      return std::pair(one.kind->at_best, one.kind->is_cause);
    };
    const auto gravest = std::ranges::max_element(all_, {}, gravity);
    if (gravest == all_.end() ||
        gravity(*gravest) <= std::pair(std::max(estimate.verdict, Verdict::good), false)) {
      return;
    }
    estimate.verdict = gravest->kind->at_best;
    estimate.reason = gravest->what;
    estimate.advice = gravest->advice;
    for (auto other = gravest + 1; other != all_.end(); ++other) {
      estimate.reason += other->kind == gravest->kind ? ", and " + other->what : "";
    }
  }

 private:
  struct Finding {
    const FindingKind* kind;
    std::string what;
    std::string advice;
  };

  std::vector<Finding> all_;
};

/// Sets one more finding against an estimate's verdict.
inline void add_finding(Estimate& estimate, const FindingKind& kind, std::string what,
                        std::string advice = {}) {
  Findings().add(kind, std::move(what), std::move(advice)).amend(estimate);
}

/// The kinds that any estimator can find.
namespace common_finding {

inline constexpr FindingKind only_noise{
    "", Verdict::unreliable,
    "check that the data hold the signal, or try other starts or another model", true};
inline constexpr FindingKind cancelled{"", Verdict::unreliable, "let it run to its end", true};
inline constexpr FindingKind not_converged{
    "", Verdict::unreliable, "start closer, raise max_iterations, or try a simpler model", true};
inline constexpr FindingKind too_few_samples{"", Verdict::unreliable,
                                             "add data, or declare the noise"};
inline constexpr FindingKind undetermined{
    "", Verdict::unreliable, "fix what you know, or add a run that excites the system differently"};
inline constexpr FindingKind mostly_on_bounds{"", Verdict::unreliable};
inline constexpr FindingKind large_misfit{"", Verdict::unreliable};
inline constexpr FindingKind unfinished{"", Verdict::unreliable};  ///< Chains, or a specimen's fit.
inline constexpr FindingKind inexact{"", Verdict::approximate};    ///< The method, not the model.
inline constexpr FindingKind on_bound{"", Verdict::approximate};
inline constexpr FindingKind misfit{"", Verdict::approximate};
inline constexpr FindingKind untested{"", Verdict::approximate, "set check_residuals"};
inline constexpr FindingKind prior_ignored{"", Verdict::approximate, "use Metropolis"};

}  // namespace common_finding
}  // namespace greyfit::detail
