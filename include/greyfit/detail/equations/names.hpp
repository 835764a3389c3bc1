/// @file
/// What each name in a Script stands for, and an order in which to work them out.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/hints.hpp"
#include "greyfit/detail/equations/syntax.hpp"

namespace greyfit::detail::equations {

[[nodiscard]] inline bool is_built_in(std::string_view name) {
  return name == "t" || name == "pi" || name == "inf";
}

/// Whether a statement's name stands for its formula, and not for a variable.
[[nodiscard]] inline bool is_shorthand(Kind kind) {
  return kind == Kind::constant || kind == Kind::output || kind >= Kind::definition;
}

/// Statements are given by their positions in the script.
class Names {
 public:
  /// @throws FileError for a name that is unknown or used twice, a state without an equation or the
  /// reverse, or a circular definition.
  GREYFIT_LAZY explicit Names(const Script& script) {
    for (Index k = 0; k < std::ssize(script.statements); ++k) {
      by_kind_[static_cast<int>(script.statements[k].kind)].push_back(k);
    }
    for (Index k = 0; k < std::ssize(script.statements); ++k) {
      const Kind kind = script.statements[k].kind;
      if (kind != Kind::output && kind != Kind::when && kind != Kind::noise) {
        declare(script, k, meanings_);
      }
    }
    declare_outputs(script);
    for (const Statement& statement : script.statements) {
      check_uses(script, statement);
    }
    check_counts(script);
    sort(script);
  }

  /// The statement that gives a name its meaning; -1 for one that is built in.
  [[nodiscard]] Index operator[](std::string_view name) const {
    const auto found = meanings_.find(name);
    return found == meanings_.end() ? -1 : found->second;
  }

  /// In the order of the file.
  [[nodiscard]] const std::vector<Index>& all(Kind kind) const {
    return by_kind_[static_cast<int>(kind)];
  }

  /// The position of a parameter, state or input among its kind.
  [[nodiscard]] Index rank(Kind kind, std::string_view name) const {
    return std::ranges::lower_bound(all(kind), (*this)[name]) - all(kind).begin();
  }

  /// The shorthands, each after those that it uses.
  [[nodiscard]] const std::vector<Index>& order() const { return order_; }

 private:
  using Table = std::map<std::string, Index, std::less<>>;

  GREYFIT_LAZY static void declare(const Script& script, Index position, Table& table) {
    const Statement& statement = script.statements[position];
    const bool function = std::ranges::count(functions, statement.name, &Callable::name) > 0;
    if (is_built_in(statement.name) || (statement.kind == Kind::curve && function)) {
      mistake(script.file, statement.place, "'", statement.name,
              "' is built in; choose another name");
    }
    if (const auto [entry, added] = table.try_emplace(statement.name, position); !added) {
      const auto [first, second] = std::minmax(entry->second, position);
      mistake(script.file, script.statements[second].place, "'", statement.name,
              statement.kind == Kind::rate ? " has two equations" : "' is used twice",
              "; the first is on line ", script.statements[first].place.line);
    }
  }

  /// An output may share its name with a state or a named expression, which then keeps it.
  GREYFIT_LAZY void declare_outputs(const Script& script) {
    Table outputs;
    for (const Index position : all(Kind::output)) {
      declare(script, position, outputs);
      const Index other = (*this)[script.statements[position].name];
      if (other < 0 || (script.statements[other].kind != Kind::state &&
                        script.statements[other].kind != Kind::definition)) {
        declare(script, position, meanings_);
      }
    }
  }

  GREYFIT_LAZY void require_state(const Script& script, std::string_view name,
                                  const Place& place) const {
    if (const Index found = (*this)[name];
        found < 0 || script.statements[found].kind != Kind::state) {
      mistake(script.file, place, "'", name, "' is not a state",
              nearest_hint(name, names_of(script, Kind::state)),
              found < 0 ? concat("; to declare it, add: state ", name) : "");
    }
  }

  GREYFIT_LAZY void check_uses(const Script& script, const Statement& statement) const {
    const std::string_view name = statement.name;
    if (statement.kind == Kind::rate || statement.kind == Kind::noise) {
      require_state(script, name.substr(0, name.find('\'')), statement.place);
    }
    for (const Assignment& reset : statement.resets) {
      require_state(script, reset.state, reset.place);
    }
    for (const Formula* formula : statement.formulas()) {
      for (const Item& item : *formula) {
        if (item.calls_curve() || (item.is_name() && !is_built_in(item.text))) {
          check_name(script, item);
        }
      }
    }
  }

  GREYFIT_LAZY void check_name(const Script& script, const Item& item) const {
    const Index found = (*this)[item.text];
    const bool curve = found >= 0 && script.statements[found].kind == Kind::curve;
    if (item.calls_curve() && !curve) {
      mistake(script.file, item.place, "unknown function '", item.text, "'",
              found >= 0 || is_built_in(item.text)
                  ? "; a product needs *"
                  : function_hint(item.text, names_of(script, Kind::curve)));
    }
    if (item.is_name() && curve) {
      mistake(script.file, item.place, "the curve '", item.text, "' needs an argument, as in ",
              item.text, "(x)");
    }
    if (found < 0) {
      std::vector<std::string_view> known(meanings_.size());
      std::ranges::transform(meanings_, known.begin(), &Table::value_type::first);
      known.insert(known.end(), {"t", "pi"});
      mistake(script.file, item.place, "unknown name '", item.text, "'",
              name_hint(item.text, known));
    }
  }

  [[nodiscard]] std::vector<std::string_view> names_of(const Script& script, Kind kind) const {
    std::vector<std::string_view> known(all(kind).size());
    std::ranges::transform(all(kind), known.begin(),
                           [&](Index k) -> std::string_view { return script.statements[k].name; });
    return known;
  }

  GREYFIT_LAZY void check_counts(const Script& script) const {
    for (const Kind kind :
         {Kind::parameter, Kind::state, Kind::input, Kind::output, Kind::when, Kind::curve}) {
      const Index most = kind == Kind::curve ? most_curves : most_of_a_kind;
      if (std::ssize(all(kind)) > most) {
        mistake(script.file, script.statements[all(kind)[most]].place,
                "the model has more than the limit of ", most, " '",
                keywords[static_cast<int>(kind)], "' statements");
      }
    }
    for (const Index position : all(Kind::state)) {
      if (const Statement& state = script.statements[position]; (*this)[state.name + "'"] < 0) {
        mistake(script.file, state.place, "the state '", state.name,
                "' has no equation; add: ", state.name, "' = ...");
      }
    }
    const Place end{script.statements.empty() ? 1 : script.statements.back().place.line};
    if (all(Kind::state).empty()) {
      mistake(script.file, end,
              "the model has no state; add, for example: state x = 1, and x' = -x");
    }
    if (all(Kind::output).empty()) {
      mistake(script.file, end, "the model has no output; add: output COLUMN = ...");
    }
  }

  /// Depth first, with a stack of its own, since a chain of definitions may be long.
  GREYFIT_LAZY void sort(const Script& script) {
    enum Mark : std::uint8_t { unseen, open, done };
    std::vector<Mark> marks(script.statements.size(), unseen);
    std::vector<std::pair<Index, std::size_t>> path;  // A statement, and its next item.
    const auto enter = [&](Index k) {
      if (k >= 0 && marks[k] == unseen && is_shorthand(script.statements[k].kind)) {
        marks[k] = open;
        path.emplace_back(k, 0);
      }
    };
    for (Index root = 0; root < std::ssize(marks); ++root) {
      for (enter(root); !path.empty();) {
        const Index current = path.back().first;
        const Formula& formula = script.statements[current].value;
        if (path.back().second == formula.size()) {
          marks[current] = done;
          order_.push_back(current);
          path.pop_back();
        } else if (const Item& item = formula[path.back().second++]; item.is_name()) {
          const Index used = (*this)[item.text];
          if (used >= 0 && marks[used] == open) {
            refuse_circle(script, item, path);
          }
          enter(used);
        }
      }
    }
  }

  GREYFIT_LAZY [[noreturn]] void refuse_circle(
      const Script& script, const Item& item,
      const std::vector<std::pair<Index, std::size_t>>& path) const {
    constexpr std::size_t longest_list = 200;  // Characters; more would hide the rest.
    std::string circle;
    for (const auto& [k, next] : path) {
      if ((!circle.empty() || k == (*this)[item.text]) && circle.size() < longest_list) {
        circle += script.statements[k].name + " -> ";
        circle += circle.size() < longest_list ? "" : "... -> ";
      }
    }
    mistake(script.file, item.place, "circular definition: ", circle, item.text);
  }

  Table meanings_;
  std::array<std::vector<Index>, static_cast<int>(Kind::rate) + 1> by_kind_;
  std::vector<Index> order_;
};

}  // namespace greyfit::detail::equations
