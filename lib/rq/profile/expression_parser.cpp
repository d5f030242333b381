// Recursive descent, with Python's precedence. Units are checked on the way.
#include <array>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "rq/base/match.hpp"
#include "rq/base/number.hpp"
#include "rq/profile/expression_lexer.hpp"
#include "rq/profile/expression_tree.hpp"

namespace rq::expression {
namespace {

// Powers of bytes and of seconds, so that `input * 1h / 10G` comes out as a duration.
struct Unit {
  int bytes = 0;
  int seconds = 0;
  bool truth = false;

  bool operator==(const Unit&) const = default;
};

constexpr Unit unit_of(Dimension dimension) {
  return {dimension == Dimension::size ? 1 : 0, dimension == Dimension::duration ? 1 : 0,
          dimension == Dimension::truth};
}

constexpr Unit truth_unit = unit_of(Dimension::truth);

std::string describe(Unit unit) {
  if (unit.truth) return "a condition";
  if (unit == unit_of(Dimension::number)) return "a plain number";
  if (unit == unit_of(Dimension::size)) return "a size";
  if (unit == unit_of(Dimension::duration)) return "a duration";
  Strings factors;
  for (const auto& [name, power] : {std::pair{"size", unit.bytes}, std::pair{"duration", unit.seconds}}) {
    if (power != 0) factors.push_back(power == 1 ? name : fmt::format("{}^{}", name, power));
  }
  return "a value in " + join(factors, " * ");
}

template <typename Meaning>
struct Word {
  std::string_view text;
  Meaning meaning;
};

constexpr std::array<Word<Variable>, 4> variable_words{{{"input", Variable::input},
                                                        {"cores", Variable::cores},
                                                        {"gpus", Variable::gpus},
                                                        {"mem", Variable::mem}}};

constexpr std::array<Word<Operation>, 5> function_words{{{"min", Operation::min},
                                                         {"max", Operation::max},
                                                         {"int", Operation::truncate},
                                                         {"ceil", Operation::ceil},
                                                         {"round", Operation::round}}};

constexpr std::array<Word<Operation>, 6> comparison_words{{{"<", Operation::less},
                                                           {"<=", Operation::less_or_equal},
                                                           {">", Operation::greater},
                                                           {">=", Operation::greater_or_equal},
                                                           {"==", Operation::equal},
                                                           {"!=", Operation::not_equal}}};

template <typename Meaning, std::size_t count>
std::optional<Meaning> meaning_of(const std::array<Word<Meaning>, count>& words, std::string_view text) {
  for (const auto& word : words) {
    if (word.text == text) return word.meaning;
  }
  return std::nullopt;
}

Strings known_names() {
  Strings names;
  for (const auto& word : variable_words) names.emplace_back(word.text);
  for (const auto& word : function_words) names.emplace_back(word.text);
  names.insert(names.end(), {"true", "false"});
  return names;
}

struct Operand {
  std::size_t node = 0;
  Unit unit;
};

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), token_(token_at(text, 0)) {
    tree_.reserve(text.size() / 2 + 1);
  }

  Tree parse(Dimension expected) && {
    const Operand result = disjunction();
    if (token_.kind != Token::Kind::end) fail_expecting("an operator");
    const Unit wanted = unit_of(expected);
    if (result.unit != wanted && (wanted.truth || !is_zero(result))) {
      fail(0, fmt::format("{} is {}, but {} is needed{}", in_quotes(trim(text_)), describe(result.unit),
                          describe(wanted), advice(result.unit, wanted)));
    }
    return std::move(tree_);
  }

 private:
  Operand disjunction() {
    Operand left = conjunction();
    while (token_.text == "or") {
      const Token word = take();
      left = logical(Operation::logical_or, word, left, conjunction());
    }
    return left;
  }

  Operand conjunction() {
    Operand left = negation();
    while (token_.text == "and") {
      const Token word = take();
      left = logical(Operation::logical_and, word, left, negation());
    }
    return left;
  }

  Operand negation() {
    if (token_.text != "not") return comparison();
    const Token word = take();
    const Operand operand = nested(&Parser::negation);
    return logical(Operation::logical_not, word, operand, operand);
  }

  // `a < b < c` is `a < b and b < c`.
  Operand comparison() {
    Operand left = sum();
    std::optional<Operand> chain;
    while (const auto operation = meaning_of(comparison_words, token_.text)) {
      const Token symbol = take();
      const Operand right = sum();
      common_unit(symbol, left, right);
      round_size_literal(left);
      round_size_literal(right);
      const Operand link = combine(*operation, left, right, truth_unit);
      chain = chain ? combine(Operation::logical_and, *chain, link, truth_unit) : link;
      left = right;
    }
    return chain.value_or(left);
  }

  Operand sum() {
    Operand left = product();
    while (token_.text == "+" || token_.text == "-") {
      const Token symbol = take();
      const Operand right = product();
      left = combine(symbol.text == "+" ? Operation::add : Operation::subtract, left, right,
                     common_unit(symbol, left, right));
    }
    return left;
  }

  Operand product() {
    Operand left = signed_value();
    while (token_.text == "*" || token_.text == "/") {
      const Token symbol = take();
      const Operand right = signed_value();
      require_amount(symbol, left);
      require_amount(symbol, right);
      const int sign = symbol.text == "*" ? 1 : -1;
      if (sign < 0 && is_zero(right)) fail(symbol.offset, "division by zero");
      left =
          combine(sign > 0 ? Operation::multiply : Operation::divide, left, right,
                  {left.unit.bytes + sign * right.unit.bytes, left.unit.seconds + sign * right.unit.seconds});
    }
    return left;
  }

  Operand signed_value() {
    if (token_.text != "-") return value();
    const Token symbol = take();
    const Operand operand = nested(&Parser::signed_value);
    require_amount(symbol, operand);
    return combine(Operation::negate, operand, operand, operand.unit);
  }

  Operand value() {
    if (token_.kind == Token::Kind::name) return named(take());
    if (token_.kind == Token::Kind::literal) {
      const Token literal = take();
      has_minutes_ = has_minutes_ || literal.text.ends_with('m');
      return push({.value = literal.value}, unit_of(literal.dimension));
    }
    if (!accept("(")) fail_expecting("a value");
    const Operand inner = nested(&Parser::disjunction);
    if (!accept(")")) fail_expecting("')'");
    return inner;
  }

  Operand named(const Token& name) {
    if (const auto variable = meaning_of(variable_words, name.text)) {
      const bool is_size = *variable == Variable::input || *variable == Variable::mem;
      return push({.operation = Operation::variable, .variable = *variable},
                  unit_of(is_size ? Dimension::size : Dimension::number));
    }
    if (const auto function = meaning_of(function_words, name.text)) return call(*function, name);
    if (name.text == "true" || name.text == "false") {
      return push({.value = name.text == "true" ? 1.0 : 0.0}, truth_unit);
    }
    fail(name.offset,
         fmt::format("unknown name {}{}", in_quotes(name.text), suggest(name.text, known_names())));
  }

  Operand call(Operation function, const Token& name) {
    if (!accept("(")) fail_expecting(fmt::format("'(' after {}", name.text));
    Operand result = nested(&Parser::disjunction);
    if (function == Operation::min || function == Operation::max) {
      if (token_.text == ")") fail(name.offset, fmt::format("{} needs two or more values", name.text));
      while (accept(",")) {
        const Operand next = nested(&Parser::disjunction);
        result = combine(function, result, next, common_unit(name, result, next));
      }
    } else {
      if (token_.text == ",") fail(token_.offset, fmt::format("{} takes one value", name.text));
      require_amount(name, result);
      result = combine(function, result, result, result.unit);
    }
    if (!accept(")")) fail_expecting("')'");
    return result;
  }

  Operand nested(Operand (Parser::*part)()) {
    if (++depth_ > max_nesting) {
      fail(token_.offset, fmt::format("the expression is nested more than {} deep", max_nesting));
    }
    const Operand operand = (this->*part)();
    --depth_;
    return operand;
  }

  Operand logical(Operation operation, const Token& word, Operand left, Operand right) {
    for (const Unit unit : {left.unit, right.unit}) {
      if (unit.truth) continue;
      fail(word.offset,
           fmt::format("'{}' needs a condition, such as gpus > 0, and not {}", word.text, describe(unit)));
    }
    return combine(operation, left, right, truth_unit);
  }

  Unit common_unit(const Token& symbol, Operand left, Operand right) const {
    require_amount(symbol, left);
    require_amount(symbol, right);
    if (left.unit == right.unit || is_zero(right)) return left.unit;
    if (is_zero(left)) return right.unit;
    const bool swapped = right.unit == Unit{};
    fail(symbol.offset,
         fmt::format("'{}' cannot join {} and {}{}", symbol.text, describe(left.unit), describe(right.unit),
                     swapped ? advice(right.unit, left.unit) : advice(left.unit, right.unit)));
  }

  std::string_view advice(Unit found, Unit wanted) const {
    const Unit size = unit_of(Dimension::size);
    if (wanted.truth) return "; compare it, as in input > 10G";
    if (found == Unit{} && wanted == size) return "; give the number a unit, as in 4G or cores * 2G";
    if (found == Unit{} && wanted.seconds != 0) return "; give the number a unit, as in 2h or cores * 10m";
    if (found == size && wanted == Unit{}) return "; divide by a size, as in input / 1G";
    if (has_minutes_ && (found == size || wanted == size)) return "; here m is minutes, and M is megabytes";
    return "";
  }

  static void require_amount(const Token& symbol, Operand operand) {
    if (operand.unit.truth) {
      fail(symbol.offset,
           fmt::format("'{}' cannot take a condition; join conditions with 'and' or 'or'", symbol.text));
    }
  }

  // Zero is the same in every unit.
  bool is_zero(Operand operand) const {
    const Node& node = tree_[operand.node];
    return operand.unit == Unit{} && node.operation == Operation::constant && node.value == 0;
  }

  // An input of 0.6G is a whole number of bytes, and must not count as more than 0.6G.
  void round_size_literal(Operand operand) {
    Node& node = tree_[operand.node];
    if (node.operation == Operation::constant && operand.unit == unit_of(Dimension::size)) {
      node.value = static_cast<double>(round_up(node.value));
    }
  }

  Operand combine(Operation operation, Operand left, Operand right, Unit unit) {
    return push({.operation = operation, .left = left.node, .right = right.node}, unit);
  }

  Operand push(const Node& node, Unit unit) {
    tree_.push_back(node);
    return {tree_.size() - 1, unit};
  }

  Token take() { return std::exchange(token_, token_at(text_, token_.offset + token_.text.size())); }

  bool accept(std::string_view symbol) {
    if (token_.text != symbol) return false;
    take();
    return true;
  }

  [[noreturn]] void fail_expecting(std::string_view wanted) const {
    fail(token_.offset,
         fmt::format("expected {}, but found {}", wanted,
                     token_.text.empty() ? "the end of the expression" : in_quotes(token_.text)));
  }

  [[noreturn]] static void fail(std::size_t offset, const std::string& message) {
    throw ExpressionError(message, offset);
  }

  std::string_view text_;
  Token token_;
  Tree tree_;
  int depth_ = 0;
  bool has_minutes_ = false;
};

}  // namespace

Tree parse_tree(std::string_view text, Dimension expected) {
  if (text.size() > max_length) {
    throw ExpressionError(fmt::format("the expression is longer than {} bytes", max_length), max_length);
  }
  return Parser(text).parse(expected);
}

}  // namespace rq::expression
