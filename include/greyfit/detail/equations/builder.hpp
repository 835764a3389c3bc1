/// @file
/// Turns a Script's formulas into nodes, and its declarations into parameters.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>
#include <vector>

#include "greyfit/detail/equations/description.hpp"
#include "greyfit/detail/expression/symbol.hpp"

namespace greyfit::detail::equations {

class Builder {
 public:
  explicit Builder(Description& model)
      : model_(model), graph_(model.graph), meanings_(model.script.statements.size()) {}

  /// Leaves comparisons as they are written: see switches.hpp.
  /// @throws FileError for a value that is impossible, or depends on what it may not.
  GREYFIT_LAZY void run() && {
    declare_variables();
    for (const Index position : model_.names.order()) {
      Statement& statement = model_.script.statements[position];
      const bool constant = statement.kind == Kind::constant;
      meanings_[position] =
          build(statement.value, constant ? Scope::numbers : Scope::motion, "a constant");
    }
    for (Statement& statement : model_.script.statements) {
      if (statement.kind == Kind::parameter) {
        add_parameter(statement);
      }
    }
    for (Index k = 0; k < std::ssize(model_.curves); ++k) {
      add_curve(k);
    }
    for (Index k = 0; k < std::ssize(model_.script.statements); ++k) {
      add(model_.script.statements[k], meanings_[k].node);
    }
    if (!limited_) {
      model_.lower.clear();
      model_.upper.clear();
    }
    if (std::ranges::count(model_.delays, Graph::zero) == model_.layout.inputs) {
      model_.delays.clear();
    }
  }

 private:
  /// What a formula depends on; each includes those before it.
  enum class Scope : std::uint8_t { numbers, parameters, motion };

  struct Meaning {
    Node node = Graph::zero;
    Scope scope = Scope::numbers;
  };

  template <Printable... Parts>
  void check(bool holds, const Place& place, const Parts&... cause) const {
    if (!holds) {
      mistake(model_.script.file, place, cause...);
    }
  }

  void declare_variables() {
    const auto count = [&](Kind kind) { return std::ssize(model_.names.all(kind)); };
    Index parameters = count(Kind::parameter);
    for (Index k = 0; k < count(Kind::curve); ++k, parameters += Curve::size) {
      const Index position = model_.names.all(Kind::curve)[k];
      model_.curves.push_back({.name = model_.script.statements[position].name,
                               .first = parameters,
                               .unit = model_.units.labels[position],
                               .argument_unit = model_.units.arguments[k]});
    }
    model_.arguments.resize(model_.curves.size());
    const Layout& layout = model_.layout = {parameters, count(Kind::state), count(Kind::input)};
    const auto declare = [&](Kind kind, Index variable, Scope scope) {
      for (const Index position : model_.names.all(kind)) {
        meanings_[position] = {graph_.variable(variable++), scope};
      }
    };
    declare(Kind::state, layout.state(0), Scope::motion);
    declare(Kind::input, layout.input(0), Scope::motion);
    declare(Kind::parameter, 0, Scope::parameters);
    for (const Index position : model_.names.all(Kind::curve)) {
      meanings_[position].scope = Scope::motion;
    }
    starts_.resize(layout.size());
  }

  [[nodiscard]] Meaning meaning_of(std::string_view name) {
    if (const Index position = model_.names[name]; position >= 0) {
      return meanings_[position];
    }
    if (name == "t") {
      return {graph_.variable(model_.layout.time()), Scope::motion};
    }
    return {graph_.constant(name == "pi" ? std::numbers::pi : infinity)};
  }

  GREYFIT_LAZY [[nodiscard]] Node call(Index k, Node argument) {
    using expression::Symbol;
    const Curve& curve = model_.curves[k];
    std::vector<Symbol> parameters(curve.first + Curve::size);
    for (Index at = curve.first; at < std::ssize(parameters); ++at) {
      parameters[at] = {graph_, graph_.variable(at)};
    }
    const Node first_new = graph_.size();
    const Node value = curve(parameters, Symbol(graph_, argument)).node(graph_);
    require<FileError>(graph_.size() <= most_terms, model_.script.file,
                       " has more than the limit of ", most_terms, " terms");
    for (Node node = first_new; node < graph_.size(); ++node) {
      if (graph_[node].operation == Operation::abs) {
        model_.rounded.insert(node);
      }
    }
    if (std::ranges::count(model_.arguments[k], argument) == 0) {
      model_.arguments[k].push_back(argument);
    }
    return value;
  }

  GREYFIT_LAZY [[nodiscard]] Node apply(const Item& item, std::vector<Node>& stack) {
    std::array<Node, 3> operands{};
    for (int k = operand_count(item.operation); k-- > 0; stack.pop_back()) {
      operands[k] = stack.back();
    }
    if (item.calls_curve()) {
      return call(model_.names.rank(Kind::curve, item.text), operands[0]);
    }
    if (item.text.starts_with('>')) {
      std::swap(operands[0], operands[1]);
    }
    check(item.operation != Operation::divide || operands[1] != Graph::zero, item.place,
          "this divides by zero");
    const Node node = graph_.apply(item.operation, operands[0], operands[1], operands[2]);
    return item.text == "!=" ? graph_.subtract(Graph::one, node) : node;
  }

  /// `what` is the formula's part in the model, for the message if it goes beyond `allowed`.
  GREYFIT_LAZY Meaning build(Formula& formula, Scope allowed = Scope::motion,
                             std::string_view what = "") {
    Meaning whole;
    std::vector<Node> stack;
    for (Item& item : formula) {
      if (item.is_name() || item.calls_curve()) {
        const Meaning used = meaning_of(item.text);
        check(used.scope <= allowed, item.place, what, " can depend only on numbers",
              allowed == Scope::numbers ? " and constants" : ", constants and parameters",
              ", not on '", item.text, "'");
        item.node = item.is_name() ? used.node : apply(item, stack);
        whole.scope = std::max(whole.scope, used.scope);
      } else {
        item.node = item.operation == Operation::constant ? graph_.constant(item.number)
                                                          : apply(item, stack);
        const double value = graph_.value_of(item.node).value_or(0);
        check(std::isfinite(value) || item.operation == Operation::negate, item.place, "this '",
              item.text, "' has no finite value");
      }
      stack.push_back(whole.node = item.node);
    }
    return whole;
  }

  /// With the parameters at their starts.
  GREYFIT_LAZY [[nodiscard]] double start_of(Node node) const {
    return graph_.value_of(node) ? graph_[node].value : graph_.values(std::array{node}, starts_)[0];
  }

  [[nodiscard]] bool is_number(Node node) const { return graph_.value_of(node).has_value(); }

  /// For an unknown with no value: 0, unless its bounds or its scale rule that out. A parameter on
  /// a bound of 0 is often a divisor, so it starts inside.
  [[nodiscard]] static double first_guess(const Parameter& unknown, Kind kind) {
    const double lower = unknown.log_scale ? std::max(unknown.lower, 0.0) : unknown.lower;
    const double upper = unknown.upper;
    if (kind == Kind::state ? lower <= 0 && upper >= 0 : lower < 0 && upper > 0) {
      return 0;
    }
    if (std::isfinite(lower) && std::isfinite(upper)) {
      return unknown.log_scale && lower > 0 ? std::sqrt(lower) * std::sqrt(upper)
                                            : lower / 2 + upper / 2;
    }
    return std::isfinite(lower) ? std::max(2 * lower, 1.0) : std::min(2 * upper, -1.0);
  }

  /// Adds a parameter or an initial state, and returns the nodes of its value and its bounds.
  GREYFIT_LAZY std::array<Node, 3> add_unknown(Statement& statement, Scope scope) {
    const auto node_of = [&](Formula& formula, double otherwise, std::string_view what) {
      return formula.empty() ? graph_.constant(otherwise) : build(formula, scope, what).node;
    };
    const std::array nodes{node_of(statement.value, 0, "a starting value"),
                           node_of(statement.lower, -infinity, "a bound"),
                           node_of(statement.upper, infinity, "a bound")};
    Parameter& added = model_.parameters.emplace_back(
        Parameter{.name = statement.name,
                  .unit = model_.units.labels[model_.names[statement.name]],
                  .value = start_of(nodes[0]),
                  .lower = start_of(nodes[1]),
                  .upper = start_of(nodes[2]),
                  .fixed = statement.fixed,
                  .per_experiment = statement.per_run || statement.kind == Kind::state,
                  .log_scale = statement.log_scale});
    const Place& place = statement.value.empty() ? statement.place : statement.value[0].place;
    if (guessed_ && !std::ranges::all_of(nodes, [&](Node node) { return is_number(node); })) {
      // What follows from a guess cannot be a mistake.
      added.value = std::isfinite(added.value) ? added.value : 0;
      added.lower = graph_.value_of(nodes[1]).value_or(-infinity);
      added.upper = graph_.value_of(nodes[2]).value_or(infinity);
      added.value = std::max(added.lower, std::min(added.value, added.upper));
    }
    if (statement.value.empty() && !statement.fixed) {
      added.value = first_guess(added, statement.kind);
    }
    check(std::isfinite(added.value), place, "'", added.name, "' needs a finite starting value");
    check(added.lower < added.upper, statement.lower.empty() ? place : statement.lower[0].place,
          "the bounds ", added.lower, ":", added.upper, " must have the lesser first");
    check(added.lower <= added.value && added.value <= added.upper, place, "'", added.name,
          "' starts at ", added.value, ", outside its bounds ", added.lower, ":", added.upper);
    check(!added.log_scale || added.value > 0, place, "'", added.name,
          "' is on a log scale, so it must start above 0");
    return nodes;
  }

  GREYFIT_LAZY void add_parameter(Statement& statement) {
    check(!statement.fixed || !statement.value.empty(), statement.place, "'", statement.name,
          "' is fixed, so it needs a value");
    add_unknown(statement, Scope::numbers);
    guessed_ = guessed_ || statement.value.empty();
    starts_[model_.parameters.size() - 1] = model_.parameters.back().value;
  }

  /// NaN if there is no formula.
  GREYFIT_LAZY [[nodiscard]] double number_of(Formula& formula, std::string_view what) {
    if (formula.empty()) {
      return missing;
    }
    const double value = start_of(build(formula, Scope::numbers, what).node);
    check(std::isfinite(value), formula[0].place, what, " must be finite");
    return value;
  }

  GREYFIT_LAZY void add_curve(Index k) {
    Curve& curve = model_.curves[k];
    Formula& slope = model_.script.statements[model_.names.all(Kind::curve)[k]].value;
    curve.slope = slope.empty() ? curve.slope : number_of(slope, "a slope");
    for (const Parameter& parameter : curve.parameters()) {
      starts_[model_.parameters.size()] = parameter.value;
      model_.parameters.push_back(parameter);
    }
  }

  GREYFIT_LAZY void add_state(Statement& statement, Node itself) {
    const auto [value, lower, upper] = add_unknown(statement, Scope::parameters);
    Parameter& start = model_.parameters.back();
    limited_ = limited_ || std::isfinite(start.lower) || std::isfinite(start.upper);
    // A limit that moves with the parameters cannot bound the search; it still stops the state.
    start.lower = graph_.value_of(lower).value_or(-infinity);
    start.upper = graph_.value_of(upper).value_or(infinity);
    model_.initial.push_back(statement.fixed && !graph_.value_of(value) ? value : itself);
    model_.lower.push_back(lower);
    model_.upper.push_back(upper);
    model_.rates.push_back(meaning_of(statement.name + "'").node);
  }

  GREYFIT_LAZY void add_when(Statement& statement) {
    const Meaning upper = build(statement.upper);
    const Meaning lower = build(statement.lower);
    check(std::max(upper.scope, lower.scope) == Scope::motion, statement.place,
          "this condition never changes; it must depend on a state, an input or t");
    Event event{.condition = graph_.subtract(upper.node, lower.node)};
    for (const Index state : model_.names.all(Kind::state)) {
      event.reset.push_back(meanings_[state].node);
    }
    for (Assignment& reset : statement.resets) {
      check(&*std::ranges::find(statement.resets, reset.state, &Assignment::state) == &reset,
            reset.place, "'", reset.state, "' is reset twice");
      event.reset[model_.names.rank(Kind::state, reset.state)] = build(reset.value).node;
    }
    model_.events.push_back(std::move(event));
  }

  /// Whether a formula is its item number `position`, plus or minus other terms.
  [[nodiscard]] static bool only_adds(const Formula& formula, Index position) {
    int above = 0;  // Values on the stack over the one that holds the item.
    for (const Item& item : std::span(formula).subspan(position + 1)) {
      const int operands = operand_count(item.operation);
      if (operands <= above) {
        above += 1 - operands;
      } else if (item.operation == Operation::add ||
                 (item.operation == Operation::subtract && above == 1)) {
        above = 0;
      } else {
        return false;
      }
    }
    return true;
  }

  GREYFIT_LAZY void add_noise(const Statement& statement) {
    Disturbance noise{.state = model_.names.rank(Kind::state, statement.name)};
    check(std::ranges::count(model_.disturbances, noise.state, &Disturbance::state) == 0,
          statement.place, "'", statement.name, "' is given noise twice");
    for (Index output = 0; output < std::ssize(model_.names.all(Kind::output)); ++output) {
      const Formula& formula = model_.statement(Kind::output, output).value;
      const auto rate = std::ranges::find(formula, statement.name + "'", &Item::text);
      if (rate != formula.end()) {
        check(!noise.read_by && only_adds(formula, rate - formula.begin()), rate->place,
              "a rate with noise can be read by one output, as ", rate->text, " or ", rate->text,
              " + offset, with no change of unit");
        noise.read_by = output;
      }
    }
    model_.disturbances.push_back(noise);
  }

  GREYFIT_LAZY void add(Statement& statement, Node node) {
    if (statement.kind == Kind::state) {
      add_state(statement, node);
    } else if (statement.kind == Kind::input) {
      model_.delays.push_back(build(statement.value, Scope::parameters, "a delay").node);
      model_.before.push_back(number_of(statement.before, "the value before the record"));
    } else if (statement.kind == Kind::output) {
      model_.outputs.push_back(node);
    } else if (statement.kind == Kind::when) {
      add_when(statement);
    } else if (statement.kind == Kind::noise) {
      add_noise(statement);
    }
  }

  Description& model_;
  Graph& graph_;
  std::vector<Meaning> meanings_;  ///< Of each statement's name.
  std::vector<double> starts_;     ///< Of the graph's variables.
  bool limited_ = false;
  bool guessed_ = false;  ///< A parameter has no value.
};

}  // namespace greyfit::detail::equations
