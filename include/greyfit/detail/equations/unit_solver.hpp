/// @file
/// Decides what happens where two terms meet, as in a sum or a comparison.
///
/// A name that declares no unit takes the one that makes its first meeting agree. This is Kennedy's
/// inference of dimensions by elimination, here with the units' sizes too.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/units.hpp"
#include "greyfit/detail/equations/model_units.hpp"
#include "greyfit/detail/equations/syntax.hpp"

namespace greyfit::detail::equations {

/// Where a term ends in its formula; nowhere for one that cannot be converted.
struct Site {
  Formula* formula = nullptr;
  std::size_t last = 0;
};

struct Operand : Quantity {
  Site site{};
};

enum class Meeting : std::uint8_t { sum, difference, comparison };

class UnitSolver {
 public:
  struct Edit {
    Site site;
    Conversion change;
  };

  explicit UnitSolver(const Script& script) : script_(script) {}

  std::vector<Edit> edits;
  std::vector<Warning> warnings;
  std::string refusal;    ///< The first.
  int disagreements = 0;  ///< Of dimensions, and those that are refused.
  int rescalings = 0;     ///< Meetings of units that differ in size.

  /// Labels sort so that the last is the best to eliminate: a parameter, and the latest.
  [[nodiscard]] static Unit unknown(Index position, bool adjustable, std::string_view part = "") {
    constexpr Index same_width = 1'000'000;
    return {.labels = {{concat(adjustable ? "?p" : "?a", same_width + position, part), 1}}};
  }

  [[nodiscard]] static Index unknowns(const Unit& unit) {
    return std::ranges::count_if(unit.labels,
                                 [](const auto& label) { return label.first.starts_with('?'); });
  }

  [[nodiscard]] static bool same_size(double a, double b) { return std::abs(a / b - 1) < 1e-12; }

  [[nodiscard]] static std::string symbol(const Unit& unit) {
    std::string si = si_symbol(unit);
    if (same_size(unit.factor, 1)) {
      return si;
    }
    return si == "1" ? concat(100 * unit.factor, " %")
                     : concat(unit.factor, si.starts_with("1/") ? si.substr(1) : " " + si);
  }

  /// With what has been inferred so far put in.
  [[nodiscard]] Unit resolved(const Unit& unit) const {
    Unit result = unit;
    for (const auto& [label, power] : unit.labels) {
      if (const auto known = solved_.find(label); known != solved_.end()) {
        result = substituted(result, label, known->second);
      }
    }
    return result;
  }

  void convert(const Site& site, const Conversion& change) {
    if (change.is_identity()) {
      return;
    }
    edits.push_back({site, change});
  }

  void warn(std::string_view code, const Place& place, const std::string& text) {
    warnings.push_back({std::string(code), located(place, text)});
  }

  /// Brings the two to one unit, which is that of `left` if it has no site, and gives the result.
  [[nodiscard]] Quantity meet(Operand left, Operand right, Meeting how, const Place& place) {
    if (left.opaque || right.opaque) {
      const Operand& other = left.opaque ? right : left;
      return other.bare ? Quantity{.opaque = true} : Quantity(other);
    }
    if (left.bare && right.bare) {
      return {.factors = left.value == 0.0    ? right.factors
                         : right.value == 0.0 ? left.factors
                                              : left.factors.beside(right.factors),
              .bare = true};
    }
    if (left.bare || right.bare) {
      return left.bare ? with_number(right, left, how, place)
                       : with_number(left, right, how, place);
    }
    infer(left, right, place);
    const auto absolute = [&](Operand& side) {
      side.unit = resolved(side.unit);
      side.absolute = side.absolute || side.unit.zero != 0;
    };
    absolute(left);
    absolute(right);
    if (!agree(left.unit, right.unit)) {
      return disagree(left, right, place);
    }
    const bool leads = left.site.formula == nullptr || rank(left) >= rank(right);
    return leads ? align(left, right, how, place) : align(right, left, how, place);
  }

  /// Brings the argument of a function to a plain ratio, if it is a ratio.
  [[nodiscard]] Quantity as_ratio(const Operand& operand, const Place& place) {
    Operand ratio = operand;
    ratio.unit = resolved(operand.unit);
    const bool is_ratio = !operand.opaque && !operand.bare && ratio.unit.is(dimension::none);
    return is_ratio ? align({}, ratio, Meeting::comparison, place) : Quantity{.opaque = true};
  }

 private:
  [[nodiscard]] std::string located(const Place& place, const std::string& text) const {
    return concat(script_.file, ":", place.line, ":", place.column, ": ", text);
  }

  void refuse(const Place& place, const std::string& text) {
    ++disagreements;
    refusal = refusal.empty() ? located(place, text) : refusal;
  }

  [[nodiscard]] static Unit substituted(const Unit& unit, const std::string& label,
                                        const Unit& meaning) {
    const double power = unit.labels.at(label);
    Unit rest = unit;
    rest.labels.erase(label);
    Unit result = rest * meaning.pow(power);
    const bool alone = power == 1 && rest.is(dimension::none) && rest.factor == 1;
    result.zero = alone ? meaning.zero : 0;
    return result;
  }

  /// Fractional powers may be rounded.
  [[nodiscard]] static bool agree(const Unit& a, const Unit& b) {
    const Unit ratio = a / b;
    const auto none = [](double power) { return std::abs(power) < 1e-9; };
    return std::ranges::all_of(ratio.dimensions.powers, none) &&
           std::ranges::all_of(ratio.labels, [&](const auto& label) { return none(label.second); });
  }

  /// The side that ranks higher keeps its unit.
  [[nodiscard]] static int rank(const Operand& side) {
    return 4 * int{side.absolute} + 2 * int{side.state} + int{side.unit.factor == 1};
  }

  void infer(const Operand& left, const Operand& right, const Place& place) {
    const Unit first = resolved(left.unit);
    const Unit second = resolved(right.unit);
    Unit ratio = first / second;
    const auto last = std::find_if(ratio.labels.rbegin(), ratio.labels.rend(),
                                   [](const auto& label) { return label.first.starts_with('?'); });
    if (last == ratio.labels.rend() || left.factors.odd != 1 || right.factors.odd != 1) {
      return;
    }
    const std::string label = last->first;
    const double power = last->second;
    ratio.labels.erase(label);
    Unit meaning = ratio.pow(-1 / power);
    meaning.cycles = 0;
    if (label[1] == 'p' && meaning.is(dimension::none)) {
      if (!same_size(meaning.factor, 1)) {
        warn("assumed_unit", place,
             "a parameter here declares no unit, and is taken as a plain ratio, which converts "
             "nothing; give it a unit if it is not");
      }
      meaning = {};
    } else if (left.factors.any || right.factors.any) {
      return;
    }
    if (first.labels.size() + second.labels.size() == 1 && meaning.is(dimension::temperature)) {
      meaning.zero = left.named && right.named ? first.zero + second.zero : 0;
    }
    rescalings += int{!same_size(meaning.factor, 1)};
    for (auto& [other, unit] : solved_) {
      unit = unit.labels.contains(label) ? substituted(unit, label, meaning) : unit;
    }
    solved_[label] = meaning;
  }

  /// The 1 in `1 + x/length` is a ratio, but the 50 in `duty > 50` is in the unit of `duty`.
  [[nodiscard]] Quantity with_number(const Operand& term, const Operand& number, Meeting how,
                                     const Place& place) {
    Quantity result = term;
    result.unit = resolved(term.unit);
    result.state = false;
    const double size = std::abs(number.value.value_or(missing));
    const bool as_it_is = term.named && (how == Meeting::comparison || size != 1);
    if (result.unit.is(dimension::none) && result.unit.angle == 0 && size != 0 && !as_it_is &&
        term.site.formula != nullptr) {
      return as_ratio(term, place);
    }
    constexpr double freezing = 273.15;
    if (how != Meeting::comparison && result.unit.is(dimension::temperature) &&
        result.unit.factor == 1 && std::abs(size - freezing) < 0.2) {
      result.unit.zero = result.unit.zero == 0 ? freezing : 0;  // It is converted by hand.
      result.absolute = true;
    }
    return result;
  }

  /// Numbers and undeclared names can make up for any dimensions, so the terms stay as they are.
  [[nodiscard]] Quantity disagree(const Operand& left, const Operand& right, const Place& place) {
    const bool numbered = left.factors.any || right.factors.any;
    const bool declared = !numbered && !left.inferred && !right.inferred;
    const bool known = unknowns(left.unit / right.unit) == 0;
    const bool same = same_size(left.unit.factor, right.unit.factor);
    const auto units = [&] {
      const auto shown = [](Unit unit) {
        std::erase_if(unit.labels, [](const auto& label) { return label.first.starts_with('?'); });
        return symbol(unit);
      };
      return concat("a term in ", shown(right.unit), " meets one in ", shown(left.unit));
    };
    if (declared && !same) {
      refuse(place, units() +
                        ", and neither converts to the other; correct the units or the "
                        "equation");
    } else if (declared || (known && !same && !numbered)) {
      ++disagreements;
      warn("unlike_dimensions", place,
           units() + "; the numbers are taken as they are, so check the units and the equation");
    } else if (known && !same) {
      warn("assumed_unit", place,
           units() +
               ", so the number in it is taken to have the unit between them; make it a "
               "constant with a unit, to be sure");
    }
    const auto doubt = [](const Operand& side) {
      return unknowns(side.unit) + int{side.factors.any};
    };
    Quantity result = doubt(left) <= doubt(right) ? left : right;
    result.named = result.state = false;
    return result;
  }

  [[nodiscard]] Quantity align(const Operand& kept, const Operand& moved, Meeting how,
                               const Place& place) {
    Unit from = moved.unit;
    from.dimensions = kept.unit.dimensions;
    from.labels = kept.unit.labels;
    Conversion change = conversion(from, kept.unit);
    const bool both_absolute = kept.absolute && moved.absolute;
    change.offset = both_absolute && how != Meeting::sum ? change.offset : 0;
    Quantity result = kept;
    result.factors = kept.factors.beside(moved.factors);
    if (!same_size(change.factor, 1)) {
      const Factors::Role role = moved.factors.times(kept.factors, -1).role(change.factor);
      if (role == Factors::Role::conversion) {
        const bool by_kept = moved.factors.odd == 1 && kept.factors.any &&
                             (kept.factors.odd != 1 || !moved.factors.any);
        result = by_kept ? moved : kept;
        change = {};
      } else if (role == Factors::Role::unclear) {
        refuse(place,
               concat("a term here needs a factor of ", change.factor,
                      " to agree in unit, and a number in it may or may not be meant to convert. "
                      "Units are converted for you: take out any such factor, and give each other "
                      "number a unit, as in: constant share = 0.3 [1]"));
      }
      rescalings += int{role != Factors::Role::conversion};
    }
    convert(moved.site, change);
    if (both_absolute && how == Meeting::difference) {
      result.absolute = false;
      result.unit.zero = 0;
    }
    result.named = kept.named && moved.named;
    result.inferred = kept.inferred && moved.inferred;
    result.state = false;
    return result;
  }

  const Script& script_;
  std::map<std::string, Unit> solved_;  ///< No meaning holds a label that is solved.
};

}  // namespace greyfit::detail::equations
