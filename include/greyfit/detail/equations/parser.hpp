/// @file
/// Reads a model file's statements. What their names mean is for names.hpp.
#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "greyfit/detail/equations/formula_parser.hpp"
#include "greyfit/detail/io/source.hpp"

namespace greyfit::detail::equations {

class StatementParser : public FormulaParser {
 public:
  using FormulaParser::FormulaParser;

  GREYFIT_LAZY [[nodiscard]] Statement statement() && {
    const Token first = name("a statement, such as parameter, state or x' =");
    if (next().is("=") || next().is("'")) {
      equation(first);
    } else {
      declaration(first);
    }
    while (option()) {
    }
    finish();
    return std::move(read_);
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Token name(std::string_view what) {
    if (next().type != Token::Type::name) {
      refuse(next(), "expected ", what, ", but found ", next().shown());
    }
    return take();
  }

  GREYFIT_LAZY void equation(const Token& subject) {
    read_ = {.name = subject.text, .place = subject.place};
    if (accept("'")) {
      if (next().is("'")) {
        refuse(next(), "only first derivatives can be given; add a state v, with ", subject.text,
               "' = v and v' = ...");
      }
      read_.kind = Kind::rate;
      read_.name += "'";
    }
    expect("=", "after " + read_.name);
    read_.value = formula();
  }

  GREYFIT_LAZY void declaration(const Token& keyword) {
    const auto found = std::ranges::find(keywords, keyword.text);
    if (found == keywords.end() && next().type == Token::Type::name) {
      refuse(keyword, "unknown statement ", keyword.shown(),
             nearest_hint(keyword.text, {keywords.begin(), keywords.end()}));
    } else if (found == keywords.end()) {
      refuse(next(), "expected '=' after ", keyword.shown(), ", but found ", next().shown(),
             "; a rate is written x' = ...");
    }
    read_ = {.kind = static_cast<Kind>(found - keywords.begin()), .place = keyword.place};
    if (read_.kind == Kind::when) {
      when();
      return;
    }
    const Token subject = name("the name of the " + keyword.text);
    read_.name = subject.text;
    read_.place = subject.place;
    if (read_.kind == Kind::input || read_.kind == Kind::noise || read_.kind == Kind::curve) {
      return;
    }
    if (read_.kind == Kind::constant || next().is("=")) {
      expect("=", "and a value for " + subject.shown());
      read_.value = formula();
    } else if (read_.kind == Kind::output) {
      read_.value = {{Operation::variable, subject.text, subject.place}};
    }
  }

  GREYFIT_LAZY void when() {
    read_.upper = side();
    if (next_comparison().value_or(Operation::equal) == Operation::equal) {
      refuse(next(), "expected <, <=, > or >= in the condition, but found ", next().shown());
    }
    const bool rising = take().text.starts_with('>');
    read_.lower = side();
    if (rising) {
      read_.lower.swap(read_.upper);
    }
    expect(":", "after the condition");
    do {
      const Token state = name("a state to reset");
      expect("=", "after " + state.shown());
      read_.resets.push_back({state.text, state.place, formula()});
    } while (accept(","));
  }

  /// Takes one of the things that may follow a statement, in any order.
  GREYFIT_LAZY [[nodiscard]] bool option() {
    const bool parameter = read_.kind == Kind::parameter;
    const bool estimated = parameter || read_.kind == Kind::state;
    if (next().type == Token::Type::unit && read_.unit.empty()) {
      read_.unit_place = next().place;
      read_.unit = take().text;
    } else if (estimated && read_.lower.empty() && accept("in")) {
      read_.lower = side();
      expect(":", "between the bounds, as in 0:inf");
      read_.upper = side();
    } else if (estimated && accept("fixed")) {
      read_.fixed = true;
    } else if (parameter && accept("log")) {
      read_.log_scale = true;
    } else if (parameter && accept("per_run")) {
      read_.per_run = true;
    } else {
      return phrase(Kind::input, "delay", read_.value) ||
             phrase(Kind::input, "before", read_.before) ||
             phrase(Kind::curve, "slope", read_.value);
    }
    return true;
  }

  /// Takes a word with the formula after it, once.
  GREYFIT_LAZY [[nodiscard]] bool phrase(Kind kind, std::string_view word, Formula& formula) {
    const bool found = read_.kind == kind && formula.empty() && accept(word);
    if (found) {
      formula = side();
    }
    return found;
  }

  [[nodiscard]] std::string_view hint() const {
    if (next().is(",")) {
      return "; give one statement to a line, and decimals with a point";
    }
    if (next().is(")")) {
      return "; it closes nothing";
    }
    switch (read_.kind) {
      case Kind::parameter:
        return "; a parameter may have = VALUE, in LOW:HIGH, log, per_run, fixed and a [unit]";
      case Kind::state:
        return "; a state may have in LOW:HIGH, fixed and a [unit]";
      case Kind::input:
        return "; an input may have delay TIME, before VALUE and a [unit]";
      case Kind::curve:
        return "; a curve may have slope VALUE and a [unit], and gets its argument where it is "
               "used";
      case Kind::noise:
        return "; noise takes the name of one state";
      default:
        return next().is("=") ? "" : "; an operator, such as *, may be missing before it";
    }
  }

  GREYFIT_LAZY void finish() {
    const bool ended = accept(";");
    if (next().type != Token::Type::end) {
      refuse(next(), "unexpected ", next().shown(),
             ended ? "; give one statement to a line" : hint());
    }
    read_.comment = next().text;
  }

  Statement read_;
};

/// @throws FileError at the first mistake.
GREYFIT_LAZY [[nodiscard]] inline Script parse(std::string_view text, std::string_view file) {
  Script script{printable_text(file)};
  require<FileError>(text.size() <= most_bytes, script.file, " is larger than the limit of 1 MiB");
  std::istringstream stream{std::string(text)};
  reading::Source source(stream, script.file, {});
  Index tokens = 0;
  while (const auto line = source.next_line()) {
    script.lines.push_back(reading::clean(*line));
    StatementParser parser(script.file, *line, source.line_number(), tokens);
    if (parser.next().type != Token::Type::end) {
      script.statements.push_back(std::move(parser).statement());
    } else if (script.statements.empty() && !parser.next().text.empty()) {
      script.heading.push_back(parser.next().text);
    }
  }
  return script;
}

}  // namespace greyfit::detail::equations
