/// @file
/// A model as the C++ source of a system for OdeModel.
#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "greyfit/detail/equations/cpp_formula.hpp"

namespace greyfit::detail::equations {

class CppWriter {
 public:
  GREYFIT_LAZY explicit CppWriter(const Description& model)
      : model_(model), formulas_(model, identifiers_) {
    identifiers_.reserve(model.script.statements.size());
    for (Index k = 0; const Statement& statement : model.script.statements) {
      identifiers_.push_back(model.names[statement.name] == k++ ? names_.add(statement.name) : "");
    }
  }

  GREYFIT_LAZY [[nodiscard]] std::string header(std::string_view name,
                                                std::span<const Parameter> unknowns) && {
    for (const std::string& line : model_.script.heading) {
      text_ += cpp_comment(line) + "\n";
    }
    text_ += "#pragma once\n\n#include <array>\n#include <numbers>\n\n";
    text_ += model_.curves.empty() ? "" : "#include \"greyfit/estimate/curve.hpp\"\n";
    text_ += model_.disturbances.empty() ? "" : "#include \"greyfit/estimate/disturbance.hpp\"\n";
    text_ += "#include \"greyfit/ode/ode_model.hpp\"\n\nstruct " + names_.add(name) + " {\n";
    write_sizes();
    write_inputs_before();
    write_curves();
    write_unknowns("parameters", Kind::parameter, unknowns.first(model_.layout.parameters));
    write_unknowns("initial_state", Kind::state, unknowns.last(model_.layout.states));
    write_disturbances();
    write_setup();
    write_conditions();
    write_motion();
    write_resets();
    return std::move(text_) + "};\n";
  }

 private:
  /// A member function, while it is being written.
  struct Body {
    bool switched = true;  ///< See CppFormulas.
    std::string lines{};
    std::set<Index> used{};  ///< The statements whose names it has.
  };

  GREYFIT_LAZY [[nodiscard]] static std::string ending(const Statement& statement) {
    return statement.comment.empty() ? "\n" : "  " + cpp_comment(statement.comment) + "\n";
  }

  [[nodiscard]] bool branches() const {
    return std::ranges::any_of(model_.script.statements, [](const Statement& statement) {
      return std::ranges::any_of(statement.value, [](const Item& item) {
        return item.compares() || item.operation == Operation::select;
      });
    });
  }

  GREYFIT_LAZY void write_sizes() {
    text_ += concat("  static constexpr int states = ", model_.layout.states, ";\n",
                    "  static constexpr int outputs = ", model_.outputs.size(), ";\n");
    if (model_.jumps > 0) {
      text_ += concat("  static constexpr int events = ", model_.jumps, ";\n");
    }
    if (model_.smooth() && !branches()) {
      text_ += "  static constexpr bool lanes = true;\n";
    }
    for (const Index position : model_.names.all(Kind::constant)) {
      const Statement& constant = model_.script.statements[position];
      const std::string note = constant.unit.empty() ? "" : "[" + constant.unit + "] ";
      text_ += concat(position == model_.names.all(Kind::constant).front() ? "\n" : "",
                      "  static constexpr double ", identifiers_[position], " = ",
                      cpp_number(model_.graph[constant.value.back().node].value), ";",
                      ending({.comment = note + constant.comment}));
    }
  }

  void write_inputs_before() {
    std::string list;
    for (const double value : model_.before) {
      list +=
          (list.empty() ? "" : ", ") + (std::isnan(value) ? "greyfit::missing" : cpp_number(value));
    }
    if (model_.any_before()) {
      text_ += "  static constexpr std::array inputs_before{" + list + "};\n";
    }
  }

  void write_curves() {
    if (model_.curves.empty()) {
      return;
    }
    text_ += concat("\n  // For greyfit::fit_curves().\n  std::array<greyfit::Curve, ",
                    model_.curves.size(), "> curves{{\n");
    for (const Curve& curve : model_.curves) {
      text_ += concat("      {.name = ", cpp_string(curve.name), ", .first = ", curve.first,
                      ", .unit = ", cpp_string(curve.unit),
                      ", .argument_unit = ", cpp_string(curve.argument_unit), "},\n");
    }
    text_ += "  }};\n";
  }

  GREYFIT_LAZY void write_unknowns(std::string_view function, Kind kind,
                                   std::span<const Parameter> unknowns) {
    text_ +=
        concat("\n  static auto ", function, "() {\n    return std::array<greyfit::Parameter, ",
               unknowns.size(), unknowns.empty() ? ">{" : ">{{\n");
    const Statement none;
    const Index first = kind == Kind::state ? model_.layout.parameters : 0;
    for (Index k = 0; const Parameter& unknown : unknowns) {
      const bool declared = k < std::ssize(model_.names.all(kind));  // Or else it is a curve's.
      const Statement& statement = declared ? model_.statement(kind, k) : none;
      text_ += "        {.name = " + cpp_string(model_.parameters[first + k++].name);
      text_ += unknown.unit.empty() ? "" : ", .unit = " + cpp_string(unknown.unit);
      text_ += ", .value = " + cpp_number(unknown.value);
      text_ += std::isinf(unknown.lower) ? "" : ", .lower = " + cpp_number(unknown.lower);
      text_ += std::isinf(unknown.upper) ? "" : ", .upper = " + cpp_number(unknown.upper);
      text_ += unknown.fixed ? ", .fixed = true" : "";
      text_ += statement.per_run ? ", .per_experiment = true" : "";
      text_ +=
          unknown.prior.kind() == Prior::Kind::normal
              ? concat(", .prior = greyfit::Prior::normal(", cpp_number(unknown.prior.location()),
                       ", ", cpp_number(unknown.prior.scale()), ")")
              : "";
      text_ += unknown.log_scale ? ", .log_scale = true" : "";
      text_ += "}," + ending(statement);
    }
    text_ += unknowns.empty() ? "};\n  }\n" : "    }};\n  }\n";
  }

  void write_disturbances() {
    std::string list;
    for (const Disturbance& noise : model_.disturbances) {
      list += concat(list.empty() ? "" : ", ", "{.state = ", noise.state,
                     noise.read_by ? concat(", .read_by = ", *noise.read_by) : "", "}");
    }
    if (!list.empty()) {
      text_ += "\n  // For greyfit::PredictionError.\n";
      text_ +=
          "  static std::vector<greyfit::Disturbance> disturbances() { return {" + list + "}; }\n";
    }
  }

  void assign(Body& body, std::string_view array, Index k, const Formula& formula,
              const std::string& end = "\n") const {
    formulas_.note_uses(formula, body.switched, body.used);
    body.lines +=
        concat("    ", array, "[", k, "] = ", formulas_(formula, body.switched).number(), ";", end);
  }

  /// Names all of a kind at once, if any is used.
  [[nodiscard]] std::string binding(const Body& body, Kind kind, std::string_view source) const {
    std::string list;
    if (kind == Kind::parameter && !model_.curves.empty()) {  // Theirs would need names too.
      for (Index k = 0; const Index position : model_.names.all(kind)) {
        if (body.used.contains(position)) {
          list += concat("    const auto& ", identifiers_[position], " = ", source, "[", k, "];\n");
        }
        ++k;
      }
      return list;
    }
    bool used = false;
    for (const Index position : model_.names.all(kind)) {
      list += (list.empty() ? "" : ", ") + identifiers_[position];
      used = used || body.used.contains(position);
    }
    return used ? concat("    const auto& [", list, "] = ", source, ";\n") : "";
  }

  /// The named expressions that a body needs, whose own needs are added to it.
  GREYFIT_LAZY [[nodiscard]] std::string definitions(Body& body) const {
    const std::vector<Index>& order = model_.names.order();
    for (std::size_t k = order.size(); k-- > 0;) {
      const Statement& statement = model_.script.statements[order[k]];
      if (body.used.contains(order[k]) && statement.kind != Kind::constant) {
        formulas_.note_uses(statement.value, body.switched, body.used);
      }
    }
    std::string lines;
    for (const Index position : order) {
      const Statement& statement = model_.script.statements[position];
      if (body.used.contains(position) && statement.kind != Kind::constant) {
        lines += concat("    const auto ", identifiers_[position], " = ",
                        formulas_(statement.value, body.switched).number(), ";", ending(statement));
      }
    }
    return lines;
  }

  /// `source` is the function's argument: `at` or `parameters`.
  GREYFIT_LAZY void write_function(std::string_view name, std::string_view source,
                                   std::string_view results, Body& body) {
    const std::string named = definitions(body);
    std::string lines = binding(body, Kind::parameter, source == "at" ? "at.parameters" : source) +
                        binding(body, Kind::state, "at.state");
    for (Index k = 0; k < model_.layout.inputs; ++k) {
      if (const Index position = model_.names.all(Kind::input)[k]; body.used.contains(position)) {
        lines += concat("    const auto ", identifiers_[position], " = at.input[", k, "];",
                        ending(model_.script.statements[position]));
      }
    }
    lines += named + body.lines;
    const bool idle = std::ranges::none_of(body.used, [&](Index position) {
      return !is_shorthand(model_.script.statements[position].kind);
    });
    text_ += concat("\n  void ", name, "(", name == "reset" ? "greyfit::Index event, " : "",
                    idle ? "[[maybe_unused]] " : "", "const auto& ", source, ", ", results,
                    ") const {\n", lines, "  }\n");
  }

  GREYFIT_LAZY void write_setup() {
    Body initial;
    Body limits;
    Body delays;
    for (Index k = 0; k < model_.layout.states; ++k) {
      const Statement& state = model_.statement(Kind::state, k);
      if (model_.starts_from_formula(k)) {
        assign(initial, "state", k, state.value);
      }
      if (!model_.lower.empty() && !state.lower.empty()) {
        assign(limits, "least", k, state.lower);
        assign(limits, "most", k, state.upper);
      }
    }
    for (Index k = 0; k < std::ssize(model_.delays); ++k) {
      if (const Formula& delay = model_.statement(Kind::input, k).value; !delay.empty()) {
        assign(delays, "delay", k, delay);
      }
    }
    for (const auto& [name, results, body] :
         {std::tuple("initialise", "auto& state", &initial),
          std::tuple("limits", "auto& least, auto& most", &limits),
          std::tuple("delays", "auto& delay", &delays)}) {
      if (!body->lines.empty()) {
        write_function(name, "parameters", results, *body);
      }
    }
  }

  /// The part of a formula that ends with the comparison or `sign` that has this node.
  [[nodiscard]] std::span<const Item> term_of(Node origin) const {
    for (const Statement& statement : model_.script.statements) {
      for (const Formula* formula : statement.formulas()) {
        const auto item = std::ranges::find_if(*formula, [&](const Item& one) {
          return one.node == origin && one.operation == model_.graph[origin].operation;
        });
        if (item != formula->end()) {
          return CppFormulas::last_term({formula->begin(), item + 1});
        }
      }
    }
    return {};
  }

  GREYFIT_LAZY void write_conditions() {
    Body body;
    for (Index k = 0; k < model_.jumps; ++k) {
      using Sides = std::array<std::span<const Item>, 2>;
      const auto [upper, lower] =
          model_.events[k].reset.empty()
              ? CppFormulas::sides(term_of(model_.events[k].origin))
              : Sides{model_.statement(Kind::when, k).upper, model_.statement(Kind::when, k).lower};
      formulas_.note_uses(upper, body.switched, body.used);
      formulas_.note_uses(lower, body.switched, body.used);
      CppExpression condition =
          CppFormulas::difference(formulas_(upper, true), formulas_(lower, true));
      body.lines += concat("    condition[", k, "] = ", std::move(condition).number(), ";\n");
    }
    if (model_.jumps > 0) {
      write_function("conditions", "at", "auto& condition", body);
    }
  }

  GREYFIT_LAZY void write_motion() {
    Body rates;
    for (Index k = 0; k < model_.layout.states; ++k) {
      const Statement& rate =
          model_.script.statements[model_.names[model_.statement(Kind::state, k).name + "'"]];
      assign(rates, "rate", k, rate.value, ending(rate));
    }
    write_function("derivative", "at", "auto& rate", rates);
    Body outputs;
    for (Index k = 0; k < std::ssize(model_.outputs); ++k) {
      const Statement& output = model_.statement(Kind::output, k);
      const std::string unit = output.unit.empty() ? "" : " [" + output.unit + "]";
      assign(outputs, "measured", k, output.value,
             ending({.comment = output.name + unit + (output.comment.empty() ? "" : ": ") +
                                output.comment}));
    }
    write_function("output", "at", "auto& measured", outputs);
  }

  GREYFIT_LAZY void write_resets() {
    Body body{.switched = false};
    for (Index k = 0; const Index position : model_.names.all(Kind::when)) {
      const Statement& when = model_.script.statements[position];
      body.lines += concat("    if (event == ", k++, ") {", ending(when));
      for (const Assignment& reset : when.resets) {
        body.lines += "  ";
        assign(body, "state", model_.names.rank(Kind::state, reset.state), reset.value);
      }
      body.lines += "    }\n";
    }
    if (!body.lines.empty()) {
      write_function("reset", "at", "auto& state", body);
    }
  }

  const Description& model_;
  CppNames names_;
  std::vector<std::string> identifiers_;  ///< For each statement.
  CppFormulas formulas_;
  std::string text_;
};

}  // namespace greyfit::detail::equations
