/// @file
/// A model's formulas as C++ expressions, in the shape in which they were written.
#pragma once

#include <array>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/cpp_text.hpp"
#include "greyfit/detail/equations/description.hpp"

namespace greyfit::detail::equations {

struct CppExpression {
  /// From loosest to tightest. Only a `truth` is a `bool`.
  enum Binding : std::uint8_t { choice, truth, sum, product, unary, atom };

  std::string text{};
  Binding binding = atom;

  /// As a number, in brackets unless it binds at least so tightly.
  [[nodiscard]] std::string number(Binding least = choice) && {
    if (binding == truth) {
      return least == choice ? text + " ? 1.0 : 0.0" : "(" + text + " ? 1.0 : 0.0)";
    }
    return binding < least ? "(" + text + ")" : std::move(text);
  }
};

class CppFormulas {
  using Operands = std::array<CppExpression, 3>;
  using enum CppExpression::Binding;

 public:
  /// `identifiers` has one for each statement. Both are referred to.
  CppFormulas(const Description& model, const std::vector<std::string>& identifiers)
      : model_(model), identifiers_(identifiers) {}

  /// With `switched`, comparisons read `at.side` and `at.held` where the model's do.
  [[nodiscard]] CppExpression operator()(std::span<const Item> formula, bool switched) const {
    std::vector<CppExpression> stack;
    for (const Item& item : formula) {
      Operands operands = take(item, stack);
      const Switch* found = switched ? model_.switch_at(item) : nullptr;
      stack.push_back(found != nullptr ? reading(item, *found, std::move(operands))
                                       : plain(item, std::move(operands)));
    }
    return stack.empty() ? CppExpression{"0.0"} : std::move(stack.back());
  }

  /// Adds the statements whose names that expression has.
  void note_uses(std::span<const Item> formula, bool switched, std::set<Index>& used) const {
    while (!formula.empty()) {
      const Item& item = formula.back();
      if ((item.is_name() || item.calls_curve()) && model_.names[item.text] >= 0) {
        used.insert(model_.names[item.text]);
      }
      const Switch* found = switched ? model_.switch_at(item) : nullptr;
      const bool hides_operands = found != nullptr && !found->ties;
      formula = formula.first(formula.size() - (hides_operands ? last_term(formula).size() : 1));
    }
  }

  [[nodiscard]] static CppExpression difference(CppExpression left, CppExpression right) {
    if (right.text == "0.0") {
      return left;
    }
    if (left.text == "0.0") {
      return {"-" + std::move(right).number(atom), unary};
    }
    return {std::move(left).number(sum) + " - " + std::move(right).number(product), sum};
  }

  /// The two sides of the condition that a formula's last item has caused: see SwitchFinder. For
  /// `sign` the second is empty.
  [[nodiscard]] static std::array<std::span<const Item>, 2> sides(std::span<const Item> formula) {
    const Item& last = formula.back();
    const std::span<const Item> before = formula.first(formula.size() - 1);
    const std::span<const Item> right = last_term(before);
    if (last.operation == Operation::sign) {
      return {right, {}};
    }
    const std::span<const Item> left = last_term(before.first(before.size() - right.size()));
    return last.text == "<" || last.text == ">=" ? std::array{left, right}
                                                 : std::array{right, left};
  }

  /// The last item with all that it is made of.
  [[nodiscard]] static std::span<const Item> last_term(std::span<const Item> items) {
    std::size_t length = 0;
    for (int lacking = 1; lacking > 0;) {
      lacking += operand_count(items[items.size() - ++length].operation) - 1;
    }
    return items.last(length);
  }

 private:
  [[nodiscard]] static Operands take(const Item& item, std::vector<CppExpression>& stack) {
    Operands operands;
    for (int k = operand_count(item.operation); k-- > 0; stack.pop_back()) {
      operands[k] = std::move(stack.back());
    }
    return operands;
  }

  [[nodiscard]] std::string name(std::string_view written) const {
    if (const Index position = model_.names[written]; position >= 0) {
      return identifiers_[position];
    }
    return written == "t" ? "at.time"
                          : (written == "pi" ? "std::numbers::pi" : "greyfit::infinity");
  }

  [[nodiscard]] static CppExpression infix(const Item& item, Operands operands,
                                           CppExpression::Binding binding) {
    const auto tighter = static_cast<CppExpression::Binding>(binding + 1);
    return {std::move(operands[0]).number(binding == truth ? tighter : binding) + " " + item.text +
                " " + std::move(operands[1]).number(tighter),
            binding};
  }

  [[nodiscard]] static CppExpression call(std::string function, Operands operands, int count) {
    for (int k = 0; k < count; ++k) {
      function += (k == 0 ? "(" : ", ") + std::move(operands[k]).number();
    }
    return {std::move(function) + ")"};
  }

  [[nodiscard]] static CppExpression power(Operands operands) {
    const std::string& base = operands[0].text;
    const bool simple = operands[0].binding == atom && !base.ends_with(')');
    if (simple && (operands[1].text == "2.0" || operands[1].text == "3.0")) {
      return {base + " * " + base + (operands[1].text == "3.0" ? " * " + base : ""), product};
    }
    return call("pow", std::move(operands), 2);
  }

  [[nodiscard]] CppExpression plain(const Item& item, Operands operands) const {
    auto& [x, y, z] = operands;
    switch (item.operation) {
      case Operation::constant:
        return {cpp_number(item.number)};
      case Operation::variable:
        return {name(item.text)};
      case curve_call:
        return {concat("curves[", model_.names.rank(Kind::curve, item.text), "](at.parameters, ",
                       std::move(x).number(), ")")};
      case Operation::negate:
        return {"-" + std::move(x).number(atom), unary};
      case Operation::add:
      case Operation::subtract:
        return infix(item, std::move(operands), sum);
      case Operation::multiply:
      case Operation::divide:
        return infix(item, std::move(operands), product);
      case Operation::less:
      case Operation::less_equal:
      case Operation::equal:
        return infix(item, std::move(operands), truth);
      case Operation::pow:
        return power(std::move(operands));
      case Operation::select:
        return {(x.binding == truth ? x.text : std::move(x).number(sum) + " != 0") + " ? " +
                    std::move(y).number(sum) + " : " + std::move(z).number(sum),
                choice};
      case Operation::sign:
      case Operation::min:
      case Operation::max:
        return call("greyfit::" + item.text, std::move(operands), operand_count(item.operation));
      default:
        return call(item.text, std::move(operands), operand_count(item.operation));
    }
  }

  [[nodiscard]] static CppExpression reading(const Item& item, const Switch& of,
                                             Operands operands) {
    const std::string side = concat(of.held ? "at.held[" : "at.side[", of.position, "]");
    const std::string first = of.ties ? std::move(operands[0]).number(sum) : "";
    if (item.operation == Operation::sign) {
      const std::string value = (of.factor < 0 ? "-" : "") + side;
      return of.ties ? CppExpression{first + " == 0 ? 0.0 : " + value, choice}
                     : CppExpression{value, unary};
    }
    const std::string test = side + (of.factor > 0 ? (of.inverted ? " <= 0" : " > 0")
                                                   : (of.inverted ? " >= 0" : " < 0"));
    if (!of.ties) {
      return {test, truth};
    }
    const bool strict = item.operation == Operation::less;
    return {first + (strict ? " != " : " == ") + std::move(operands[1]).number(sum) +
                (strict ? " && " : " || ") + test,
            truth};
  }

  const Description& model_;
  const std::vector<std::string>& identifiers_;
};

}  // namespace greyfit::detail::equations
