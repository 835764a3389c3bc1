/// @file
/// Makes a model obey its declared units. Every name keeps its value in its own unit, and a factor
/// is written into a formula wherever unlike units meet. So a model whose units agree is left as it
/// is, and the graph and the emitted C++ need know nothing of units.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/names.hpp"
#include "greyfit/detail/equations/unit_solver.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::equations {

/// One way to read a model's units: the meaning of each text, and the unit of time.
struct UnitChoice {
  std::map<std::string, Unit> meanings{};
  std::string time = "s";
  double seconds = 1;
};

/// Follows the units through every formula, for one choice.
class UnitPass {
 public:
  UnitPass(Script& script, const Names& names, UnitChoice choice)
      : script_(script),
        names_(names),
        choice_(std::move(choice)),
        time_{.factor = choice_.seconds, .dimensions = dimension::time},
        solver_(script),
        meanings_(script.statements.size()),
        rate_factors_(names.all(Kind::state).size(), 1) {
    for (Index k = 0; k < std::ssize(meanings_); ++k) {
      declare(k);
    }
    for (const Index position : names.order()) {
      define(position);
    }
    for (Index k = 0; k < std::ssize(meanings_); ++k) {
      follow_options(k);
    }
  }

  [[nodiscard]] const UnitSolver& solver() const { return solver_; }

  /// The rates that have to be converted to this unit of time.
  [[nodiscard]] int rescaled_rates() const { return rescaled_rates_; }

  [[nodiscard]] ModelUnits result() const {
    ModelUnits units{.time = choice_.time, .seconds = choice_.seconds};
    // Where nothing is converted, what declares no unit is plainly in those of its neighbours.
    const bool mixed = !solver_.edits.empty();
    for (Index k = 0; const Statement& statement : script_.statements) {
      const std::optional<Quantity> known = settled(meanings_[k++]);
      const bool signal = statement.kind == Kind::input || statement.kind == Kind::output;
      const bool shown = known && !known->factors.any &&
                         (mixed || statement.kind == Kind::curve || (signal && !known->inferred));
      units.labels.push_back(statement.unit.empty() && shown ? symbol(*known) : statement.unit);
      units.quantities.push_back(known);
    }
    for (const Index position : names_.all(Kind::curve)) {
      const std::optional<Quantity> known = settled(argument_of(position));
      units.arguments.push_back(known ? symbol(*known) : "");
    }
    units.rate_factors = rate_factors_;
    units.warnings = solver_.warnings;
    return units;
  }

 private:
  /// A term with more undeclared names than this tells nothing, and would be slow to follow.
  static constexpr std::size_t most_labels = 12;

  [[nodiscard]] std::optional<Quantity> settled(Quantity quantity) const {
    quantity.unit = solver_.resolved(quantity.unit);
    quantity.absolute = quantity.absolute || quantity.unit.zero != 0;
    const bool known = !quantity.bare && !quantity.opaque && std::isnormal(quantity.unit.factor) &&
                       UnitSolver::unknowns(quantity.unit) == 0;
    return known ? std::optional(quantity) : std::nullopt;
  }

  /// In the model's own words, if it has any for this unit.
  [[nodiscard]] std::string symbol(const Quantity& quantity) const {
    const Unit& unit = quantity.unit;
    const auto matches = [&](const Unit& other) {
      return other.converts_to(unit) && UnitSolver::same_size(other.factor, unit.factor) &&
             other.zero == unit.zero && other.angle == unit.angle && other.cycles == unit.cycles;
    };
    for (const auto& [text, meaning] : choice_.meanings) {
      if (matches(meaning)) {
        return text;
      }
    }
    std::map<std::string, Unit> words = choice_.meanings;
    words.insert({{"1", Unit{}}, {choice_.time, time_}});
    std::string best = UnitSolver::symbol(unit);
    for (const auto& [above, first] : words) {
      for (const auto& [below, second] : words) {
        if (!matches(first / second)) {
          continue;
        }
        const bool simple = below.find_first_of("/ *") == std::string::npos;
        const std::string text =
            below == "1" ? above : concat(above, simple ? "/" : "/(", below, simple ? "" : ")");
        if (text.size() < best.size()) {
          best = text;
        }
      }
    }
    return best;
  }

  [[nodiscard]] static Quantity number(double value) {
    return {.factors = Factors::of(value), .value = value, .bare = true};
  }

  [[nodiscard]] static Quantity argument_of(Index curve) {
    return {.unit = UnitSolver::unknown(curve, false, "("), .inferred = true, .named = true};
  }

  /// A value in kelvin is a difference if it is typed as a small number.
  [[nodiscard]] Quantity declared(const Statement& statement) const {
    constexpr double coldest = 100;  // K. Nothing colder is mixed with degrees Celsius.
    const Unit& unit = choice_.meanings.at(statement.unit);
    const bool small = statement.kind != Kind::input && !statement.value.empty() &&
                       statement.value[0].operation == Operation::constant &&
                       statement.value[0].number < coldest;
    return {.unit = unit,
            .named = true,
            .absolute = unit.is(dimension::temperature) && (unit.zero != 0 || !small)};
  }

  void declare(Index position) {
    const Statement& statement = script_.statements[position];
    const bool adjustable = statement.kind == Kind::parameter || statement.kind == Kind::curve;
    Quantity& meaning = meanings_[position];
    if (!statement.unit.empty()) {
      meaning = declared(statement);
    } else if (statement.kind == Kind::parameter && statement.fixed &&
               statement.value.size() == 1 && !statement.value[0].is_name()) {
      meaning = number(statement.value[0].number);
    } else {
      meaning = {
          .unit = UnitSolver::unknown(position, adjustable), .inferred = true, .named = true};
    }
    meaning.state = statement.kind == Kind::state;
  }

  /// Converts a formula to the unit of its place, and returns what the formula was.
  Operand assign(Formula& formula, const Quantity& target) {
    if (formula.empty()) {
      return {};
    }
    const Operand value = walk(formula);
    if (!target.bare) {
      std::ignore = solver_.meet({target}, value, Meeting::comparison, formula[0].place);
    }
    return value;
  }

  void define(Index position) {
    Statement& statement = script_.statements[position];
    Quantity& meaning = meanings_[position];
    const std::size_t edits = solver_.edits.size();
    if (statement.unit.empty()) {
      meaning = walk(statement.value);
    } else {
      const Operand value = assign(statement.value, meaning);
      meaning.value = value.value;
      if (!value.bare && !value.inferred) {
        meaning.absolute = meaning.unit.zero != 0 || (meaning.absolute && value.absolute);
      }
    }
    if (statement.kind == Kind::rate) {
      define_rate(position, edits);
    }
  }

  /// The formula comes to the state's unit per second, which is what is integrated.
  void define_rate(Index position, std::size_t first_edit) {
    Statement& statement = script_.statements[position];
    const std::string_view state(statement.name.data(), statement.name.size() - 1);
    const Quantity& own = meanings_[names_[state]];
    const Quantity rate{.unit = own.unit / time_, .inferred = own.inferred, .named = true};
    const Site end{&statement.value, statement.value.size() - 1};
    const int before = solver_.rescalings;
    std::ignore =
        solver_.meet({rate}, {meanings_[position], end}, Meeting::comparison, statement.place);
    rescaled_rates_ += solver_.rescalings - before;
    solver_.convert(end, {1 / choice_.seconds});
    meanings_[position] = rate;
    for (std::size_t k = first_edit; k < solver_.edits.size(); ++k) {
      const auto& [site, change] = solver_.edits[k];
      const bool last_term =
          site.last + 1 == end.last && statement.value.back().operation == Operation::add;
      if (site.formula == end.formula && (site.last == end.last || last_term)) {
        rate_factors_[names_.rank(Kind::state, state)] *= change.factor;
      }
    }
  }

  void follow_options(Index position) {
    Statement& statement = script_.statements[position];
    const Quantity& own = meanings_[position];
    if (statement.kind == Kind::parameter || statement.kind == Kind::state) {
      for (Formula* formula : {&statement.value, &statement.lower, &statement.upper}) {
        assign(*formula, own);
      }
    } else if (statement.kind == Kind::input) {
      assign(statement.before, own);
      if (!statement.value.empty()) {
        solver_.convert(assign(statement.value, {.unit = time_}).site, {choice_.seconds});
      }
    } else if (statement.kind == Kind::when) {
      const Operand upper = walk(statement.upper);
      std::ignore =
          solver_.meet(upper, walk(statement.lower), Meeting::comparison, statement.place);
      for (Assignment& reset : statement.resets) {
        assign(reset.value, meanings_[names_[reset.state]]);
      }
    }
  }

  [[nodiscard]] Operand walk(Formula& formula) {
    std::vector<Operand> stack;
    for (std::size_t at = 0; at < formula.size(); ++at) {
      const Item& item = formula[at];
      std::array<Operand, 3> operands{};
      std::array<double, 3> values{};
      bool constant = !item.calls_curve();
      for (int k = operand_count(item.operation); k-- > 0; stack.pop_back()) {
        operands[k] = std::move(stack.back());
        constant = constant && operands[k].value.has_value();
        values[k] = operands[k].value.value_or(0);
      }
      const Site site{&formula, at};
      Quantity result = item.is_name() ? named(item, site) : operation(item, operands);
      if (operand_count(item.operation) > 0) {
        result.value.reset();
        if (constant && !item.compares()) {
          result.value = expression::evaluate(item.operation, values[0], values[1], values[2]);
        }
        if (result.bare && result.value && !keeps_factors(item.operation)) {
          result = number(*result.value);
        }
      }
      if (result.unit.labels.size() > most_labels || !std::isnormal(result.unit.factor)) {
        result = {.opaque = true};
      }
      stack.push_back({std::move(result), site});
    }
    return std::move(stack.back());
  }

  [[nodiscard]] static bool keeps_factors(Operation operation) {
    return operation == Operation::multiply || operation == Operation::divide ||
           operation == Operation::pow || operation == Operation::negate;
  }

  [[nodiscard]] Quantity named(const Item& item, const Site& site) {
    if (item.text == "t") {
      solver_.convert(site, {1 / choice_.seconds});
      return {.unit = time_, .named = true};
    }
    if (is_built_in(item.text)) {
      return item.text == "pi" ? number(std::numbers::pi) : number(0);
    }
    const Index position = names_[item.text];
    if (script_.statements[position].kind == Kind::rate) {
      solver_.convert(site, {choice_.seconds});
    }
    return meanings_[position];
  }

  /// Within a product Hz is 1/s, so that 2*pi*f is what it says.
  [[nodiscard]] static Quantity product(const Quantity& x, const Quantity& y, double power) {
    Quantity result{.unit = x.unit * y.unit.pow(power),
                    .factors = x.factors.times(y.factors, power),
                    .bare = x.bare && y.bare,
                    .opaque = x.opaque || y.opaque,
                    .inferred = x.inferred || y.inferred};
    result.unit.cycles = 0;
    if (const Quantity& scaled = x.bare ? y : x; y.bare || (x.bare && power == 1)) {
      result.absolute = scaled.absolute;  // As in the mean of two temperatures.
      result.unit.zero = scaled.unit.zero;
    }
    return result;
  }

  void check_kelvin(const Operand& operand, const Place& place) {
    if (solver_.resolved(operand.unit).zero != 0) {
      solver_.warn("assumed_unit", place,
                   "this takes a temperature from the zero of its own scale; if the law needs an "
                   "absolute one, declare it in K");
    }
  }

  [[nodiscard]] Quantity power(const Operand& base, const Operand& exponent, const Place& place) {
    check_kelvin(base, place);
    if (exponent.value) {
      Quantity result = product(number(1), base, *exponent.value);
      result.absolute = false;
      result.unit.zero = 0;
      return result;
    }
    std::ignore = ratio_of(exponent, place);
    return base.bare ? Quantity{.bare = true} : ratio_of(base, place);
  }

  /// For `exp` and the like. In `tanh(angle / 0.01)`, the number has the angle's unit.
  [[nodiscard]] Quantity ratio_of(const Operand& argument, const Place& place) {
    if (argument.factors.any && solver_.resolved(argument.unit).angle != 0) {
      return {.opaque = true};
    }
    return solver_.as_ratio(argument, place);
  }

  [[nodiscard]] Quantity call(const Item& item, const Operand& argument) {
    const Index position = names_[item.text];
    Operand plain = argument;
    if (UnitSolver::unknowns(solver_.resolved(argument_of(position).unit)) > 0 &&
        argument.factors.any) {
      plain.opaque = true;
    }
    std::ignore = solver_.meet({argument_of(position)}, plain, Meeting::comparison, item.place);
    return meanings_[position];
  }

  [[nodiscard]] Quantity operation(const Item& item, const std::array<Operand, 3>& operands) {
    const auto& [x, y, z] = operands;
    Quantity radians{.unit = {.angle = 1}};
    switch (item.operation) {
      case Operation::constant:
        return number(item.number);
      case curve_call:
        return call(item, x);
      case Operation::negate:
      case Operation::abs:
        return x;
      case Operation::add:
        return solver_.meet(x, y, Meeting::sum, item.place);
      case Operation::subtract:
        return solver_.meet(x, y, Meeting::difference, item.place);
      case Operation::min:
      case Operation::max:
        return solver_.meet(x, y, Meeting::comparison, item.place);
      case Operation::select:
        return solver_.meet(y, z, Meeting::comparison, item.place);
      case Operation::multiply:
        return product(x, y, 1);
      case Operation::divide:
        check_kelvin(y, item.place);
        return product(x, y, -1);
      case Operation::pow:
        return power(x, y, item.place);
      case Operation::sqrt:
        return power(x, {number(0.5)}, item.place);
      case Operation::sign:
        return {.bare = true};
      case Operation::sin:
      case Operation::cos:
      case Operation::tan:
        angle(x, item.place);
        return {.bare = true};
      case Operation::asin:
      case Operation::acos:
      case Operation::atan:
        std::ignore = ratio_of(x, item.place);
        return radians;
      case Operation::atan2:
      case Operation::less:
      case Operation::less_equal:
      case Operation::equal:
        std::ignore = solver_.meet(x, y, Meeting::comparison, item.place);
        return item.compares() ? Quantity{.bare = true} : radians;
      default:
        std::ignore = ratio_of(x, item.place);
        return {.bare = true};
    }
  }

  /// An argument with dimensions, as in `sin(t)`, is left as it is.
  void angle(const Operand& argument, const Place& place) {
    if (UnitSolver::unknowns(solver_.resolved(argument.unit)) > 0) {
      std::ignore = solver_.meet({{.unit = {.angle = 1}, .inferred = true}}, argument,
                                 Meeting::comparison, place);
    } else {
      std::ignore = solver_.as_ratio(argument, place);
    }
  }

  Script& script_;
  const Names& names_;
  UnitChoice choice_;
  Unit time_;
  UnitSolver solver_;
  std::vector<Quantity> meanings_;  ///< Of each statement.
  std::vector<double> rate_factors_;
  int rescaled_rates_ = 0;
};

/// Every reading of a statement's unit. @throws FileError if it is none.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Unit> readings_of(const Script& script,
                                                                const Names& names,
                                                                const Statement& statement) {
  std::vector<Unit> readings = unit_readings(statement.unit, UnknownWords::label);
  const bool is_equation = statement.kind >= Kind::definition;
  if (readings.empty() ||
      (is_equation && std::ranges::any_of(readings[0].labels, [&](const auto& label) {
         return names[label.first] >= 0 && !statement.name.starts_with(label.first);
       }))) {
    const bool bounded = statement.kind == Kind::parameter || statement.kind == Kind::state;
    mistake(script.file, statement.unit_place, reading::excerpt("[" + statement.unit + "]"),
            " is no unit, and square brackets hold nothing else; ",
            bounded ? "bounds are written in LOW:HIGH" : "a formula has round brackets",
            ", and a remark follows #");
  }
  return readings;
}

/// The units of time among the words of the declared units.
GREYFIT_LAZY [[nodiscard]] inline std::map<std::string, double> time_words_of(
    const UnitChoice& choice) {
  std::map<std::string, double> found;
  for (const auto& [text, meaning] : choice.meanings) {
    for (const std::string& word : reading::words_of(text)) {
      const std::optional<Unit> unit = find_unit(word);
      if (unit && unit->is(dimension::time) && unit->factor != 1) {
        found[word] = unit->factor;
      }
    }
  }
  return found;
}

/// Writes each factor and offset after the term that it converts.
inline void write_conversions(const std::vector<UnitSolver::Edit>& edits) {
  std::map<Formula*, std::map<std::size_t, Conversion>> merged;
  for (const auto& [site, change] : edits) {
    Conversion& whole = merged[site.formula][site.last];
    whole = {whole.factor * change.factor, change(whole.offset)};
  }
  for (const auto& [formula, changes] : merged) {
    Formula written;
    for (std::size_t at = 0; at < formula->size(); ++at) {
      written.push_back((*formula)[at]);
      const auto apply = [&](Operation operation, const char* sign, double number) {
        const Place place = written.back().place;
        written.push_back({Operation::constant, concat(number), place, number});
        written.push_back({operation, sign, place});
      };
      const auto [factor, offset] = changes.contains(at) ? changes.at(at) : Conversion{};
      const double size = std::max(factor, 1 / factor);
      const bool whole = UnitSolver::same_size(size, std::round(size));
      if (whole && std::round(size) > 1) {
        apply(factor > 1 ? Operation::multiply : Operation::divide, factor > 1 ? "*" : "/",
              std::round(size));
      } else if (!whole) {
        apply(Operation::multiply, "*", factor);
      }
      if (offset != 0) {
        apply(offset > 0 ? Operation::add : Operation::subtract, offset > 0 ? "+" : "-",
              std::abs(offset));
      }
    }
    *formula = std::move(written);
  }
}

/// @throws FileError for brackets that hold no unit, and for terms that cannot be converted.
GREYFIT_LAZY [[nodiscard]] inline ModelUnits reconcile_units(Script& script, const Names& names) {
  constexpr std::size_t most_units = 200;  // Far beyond what anyone types; keeps a refusal quick.
  constexpr int most_trials = 16;          // Of other readings, such as `g` for gravity.
  std::map<std::string, std::vector<Unit>> readings;
  UnitChoice choice;
  for (const Statement& statement : script.statements) {
    if (!statement.unit.empty() && !readings.contains(statement.unit)) {
      readings[statement.unit] = readings_of(script, names, statement);
      choice.meanings[statement.unit] = readings[statement.unit].front();
      if (readings.size() > most_units) {
        mistake(script.file, statement.unit_place, "the model has more than the limit of ",
                most_units, " different units");
      }
    }
  }
  if (readings.empty()) {
    return {.labels = std::vector<std::string>(script.statements.size()),
            .quantities = std::vector<std::optional<Quantity>>(script.statements.size()),
            .arguments = std::vector<std::string>(names.all(Kind::curve).size()),
            .rate_factors = std::vector<double>(names.all(Kind::state).size(), 1)};
  }
  const auto faults = [&](const UnitChoice& trial) {
    const UnitPass pass(script, names, trial);
    return std::pair(pass.solver().disagreements, pass.rescaled_rates());
  };
  auto least = faults(choice);
  for (int trials = 0; const auto& [text, meanings] : readings) {
    for (std::size_t k = 1; k < meanings.size() && least.first > 0 && trials++ < most_trials; ++k) {
      UnitChoice trial = choice;
      trial.meanings[text] = meanings[k];
      if (const auto found = faults(trial); found.first < least.first) {
        least = found;
        choice = std::move(trial);
      }
    }
  }
  for (const auto& [word, seconds] : time_words_of(choice)) {
    const UnitChoice trial{choice.meanings, word, seconds};
    if (const auto found = faults(trial); found.second == 0 && found < least) {
      least = found;
      choice = trial;
    }
  }
  const UnitPass pass(script, names, choice);
  require<FileError>(pass.solver().refusal.empty(), pass.solver().refusal);
  ModelUnits units = pass.result();
  write_conversions(pass.solver().edits);
  return units;
}

}  // namespace greyfit::detail::equations
