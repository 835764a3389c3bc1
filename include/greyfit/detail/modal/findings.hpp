/// @file
/// What a modal fit or a beam update finds to say about its result, and the one place where that
/// becomes warnings and a verdict.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/estimate.hpp"

namespace greyfit::detail::modal_findings {

/// A kind of finding: its warning's code, if it has one, and the best verdict that it allows.
struct Kind {
  std::string_view code;
  Verdict at_best;
};

// Rivals that the fit has allowed for, and choices that it has made.
inline constexpr Kind conjugated{"conjugated", Verdict::good};
inline constexpr Kind delay{"delay", Verdict::good};
inline constexpr Kind double_hit{"double_hit", Verdict::good};
inline constexpr Kind double_mode{"double_mode", Verdict::good};
inline constexpr Kind free_decay{"free_decay", Verdict::good};
inline constexpr Kind hum{"hum", Verdict::good};
inline constexpr Kind left_out{"left_out", Verdict::good};
inline constexpr Kind moving_peak{"moving_peak", Verdict::good};
inline constexpr Kind weak_force{"weak_force", Verdict::good};
inline constexpr Kind confounded{"confounded", Verdict::good};
inline constexpr Kind mesh_refined{"mesh_refined", Verdict::good};
inline constexpr Kind scale{"scale", Verdict::good};
inline constexpr Kind soft_support{"soft_support", Verdict::good};
inline constexpr Kind unpaired_mode{"unpaired_mode", Verdict::good};

inline constexpr Kind clipped{"clipped", Verdict::approximate};
inline constexpr Kind distorted_peak{"distorted_peak", Verdict::approximate};
inline constexpr Kind kept_mode{"kept_mode", Verdict::approximate};
inline constexpr Kind leakage{"leakage", Verdict::approximate};
inline constexpr Kind pattern{"smooth_error", Verdict::approximate};
inline constexpr Kind unfitted_peak{"unfitted_peak", Verdict::approximate};
inline constexpr Kind unresolved_damping{"unresolved_damping", Verdict::approximate};
inline constexpr Kind on_bound{"", Verdict::approximate};
inline constexpr Kind only_modes{"", Verdict::approximate};

inline constexpr Kind no_mode{"no_mode", Verdict::unreliable};
inline constexpr Kind not_converged{"not_converged", Verdict::unreliable};
inline constexpr Kind second_solution{"second_solution", Verdict::unreliable};
inline constexpr Kind overloaded{"", Verdict::unreliable};
inline constexpr Kind too_few_modes{"", Verdict::unreliable};
inline constexpr Kind undetermined{"", Verdict::unreliable};
inline constexpr Kind unlike{"", Verdict::unreliable};

class Findings {
 public:
  void add(const Kind& kind, std::string what, std::string advice = {}) {
    all_.push_back({kind, std::move(what), std::move(advice)});
  }

  /// Adds a finding about some frequencies, if there are any.
  void add_at(const Kind& kind, std::string_view before, std::vector<double> hz,
              std::string_view after, std::string advice = {}) {
    std::ranges::sort(hz);
    std::string list;
    for (const double one : hz) {
      list += (list.empty() ? " " : ", ") + rounded(one, 5);
    }
    if (!hz.empty()) {
      add(kind, concat(before, list, " Hz", after), std::move(advice));
    }
  }

  /// The first of the worst findings gives the reason. `sound` is the reason if none matters.
  void judge(Estimate& estimate, std::string sound) const {
    estimate.doubt(Verdict::good, std::move(sound));
    for (const auto& [kind, what, advice] : all_) {
      if (!kind.code.empty()) {
        estimate.warnings.push_back(
            {std::string(kind.code), advice.empty() ? what : concat(what, "; ", advice)});
      }
      estimate.doubt(kind.at_best, what, advice);
    }
  }

 private:
  struct Finding {
    Kind kind;
    std::string what;
    std::string advice;
  };

  std::vector<Finding> all_;
};

}  // namespace greyfit::detail::modal_findings
