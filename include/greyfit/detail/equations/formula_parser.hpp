/// @file
/// Reads formulas, by recursive descent:
///
///     formula = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
///     sum     = product {("+" | "-") product}
///     product = factor {("*" | "/") factor}
///     factor  = ("+" | "-") factor | atom ["^" factor]
///     atom    = number | name ["'"] | name "(" formula {"," formula} ")" | "(" formula ")"
#pragma once

#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "greyfit/detail/equations/hints.hpp"
#include "greyfit/detail/equations/tokens.hpp"
#include "greyfit/detail/io/numbers.hpp"

namespace greyfit::detail::equations {

class FormulaParser {
 public:
  /// `tokens` counts those of the whole file.
  GREYFIT_LAZY FormulaParser(std::string_view file, std::string_view line, Index number,
                             Index& tokens)
      : file_(file), lexer_(file, line, number), next_(lexer_.next()), tokens_(tokens) {}

  [[nodiscard]] const Token& next() const { return next_; }

  GREYFIT_LAZY Token take() {
    if (++tokens_ > most_tokens) {
      refuse(next_, "the model has more than the limit of ", most_tokens,
             " names, numbers and symbols");
    }
    return std::exchange(next_, lexer_.next());
  }

  GREYFIT_LAZY bool accept(std::string_view word) {
    const bool found = next_.is(word);
    if (found) {
      take();
    }
    return found;
  }

  /// `purpose` follows "expected ')'" in the message.
  GREYFIT_LAZY void expect(std::string_view word, std::string_view purpose) {
    if (!accept(word)) {
      refuse(next_, "expected '", word, "' ", purpose, ", but found ", next_.shown());
    }
  }

  template <Printable... Parts>
  [[noreturn]] void refuse(const Token& token, const Parts&... cause) const {
    mistake(file_, token.place, cause...);
  }

  GREYFIT_LAZY [[nodiscard]] Formula formula() {
    comparison();
    return std::exchange(items_, {});
  }

  /// A formula that ends before any comparison.
  GREYFIT_LAZY [[nodiscard]] Formula side() {
    sum();
    return std::exchange(items_, {});
  }

  [[nodiscard]] std::optional<Operation> next_comparison() const {
    if (next_.is("<") || next_.is(">")) {
      return Operation::less;
    }
    if (next_.is("<=") || next_.is(">=")) {
      return Operation::less_equal;
    }
    return next_.is("==") || next_.is("!=") ? std::optional(Operation::equal) : std::nullopt;
  }

 private:
  void add(Operation operation, const Token& token, double number = 0) {
    items_.push_back({operation, token.text, token.place, number});
  }

  GREYFIT_LAZY void comparison() {
    sum();
    if (const std::optional<Operation> operation = next_comparison()) {
      const Token symbol = take();
      sum();
      add(*operation, symbol);
      if (next_comparison()) {
        refuse(next_, "comparisons cannot be chained; write (a < b) * (b < c) for both");
      }
    }
  }

  GREYFIT_LAZY void sum() {
    product();
    while (next_.is("+") || next_.is("-")) {
      const Token symbol = take();
      product();
      add(symbol.is("+") ? Operation::add : Operation::subtract, symbol);
    }
  }

  GREYFIT_LAZY void product() {
    factor();
    while (next_.is("*") || next_.is("/")) {
      const Token symbol = take();
      factor();
      add(symbol.is("*") ? Operation::multiply : Operation::divide, symbol);
    }
  }

  GREYFIT_LAZY void factor() {
    if (level_++ > most_levels) {
      refuse(next_, "this is nested beyond the limit of ", most_levels,
             " levels; give a part of it a name");
    }
    if (next_.is("+") || next_.is("-")) {
      const Token symbol = take();
      factor();
      if (symbol.is("-")) {
        add(Operation::negate, symbol);
      }
    } else {
      atom();
      if (next_.is("^")) {
        const Token symbol = take();
        factor();
        add(Operation::pow, symbol);
      }
    }
    --level_;
  }

  GREYFIT_LAZY void atom() {
    Token token = take();
    if (token.type == Token::Type::number) {
      const double number = reading::parse_number(token.text, '.').value_or(infinity);
      if (!std::isfinite(number)) {
        refuse(token, token.shown(), " is out of range");
      }
      add(Operation::constant, token, number);
    } else if (token.type == Token::Type::name && accept("(")) {
      call(token);
    } else if (token.type == Token::Type::name) {
      token.text += accept("'") ? "'" : "";
      add(Operation::variable, token);
    } else if (token.is("(")) {
      comparison();
      close(token);
    } else {
      refuse(token, "expected a number, a name or '(', but found ", token.shown());
    }
  }

  GREYFIT_LAZY void close(const Token& opening) {
    if (next_.type == Token::Type::name || next_.type == Token::Type::number || next_.is("(")) {
      refuse(next_, "an operator, such as *, is missing before ", next_.shown());
    }
    expect(")", concat("to close what began in column ", opening.place.column));
  }

  GREYFIT_LAZY void call(const Token& name) {
    const auto function = std::ranges::find(functions, name.text, &Callable::name);
    if (function == functions.end()) {
      comparison();
      if (next_.is(",")) {
        refuse(name, "unknown function ", name.shown(), function_hint(name.text, {}),
               "; a curve takes one argument");
      }
      close(name);
      add(curve_call, name);
      return;
    }
    const Operation operation = function->operation;
    const bool takes_more = operation == Operation::min || operation == Operation::max;
    int count = 0;
    do {
      comparison();
      if (++count > 2 && takes_more) {
        add(operation, name);
        --count;
      }
    } while (accept(","));
    close(name);
    if (const int wanted = operand_count(operation); count != wanted) {
      refuse(name, name.text, " takes ", wanted, wanted == 1 ? " argument" : " arguments",
             takes_more ? " or more" : "", ", but has ", count);
    }
    add(operation, name);
  }

  std::string_view file_;
  Lexer lexer_;
  Token next_;
  Index& tokens_;
  Formula items_;
  int level_ = 0;
};

}  // namespace greyfit::detail::equations
