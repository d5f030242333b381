#include "rq/profile/expression.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/bytes.hpp"
#include "rq/base/duration.hpp"
#include "rq/base/strings.hpp"
#include "rq/profile/expression_tree.hpp"

namespace rq::expression {
namespace {

// A text that is one size or duration means what it would as a flag, and a bare number is refused as there.
std::optional<double> plain_quantity(std::string_view text, Dimension expected) {
  text = trim(text);
  if (text.empty()) return std::nullopt;
  const bool is_bare = std::ranges::all_of(text, [](char c) { return is_digit(c) || c == '.' || c == ':'; });
  try {
    if (expected == Dimension::size) {
      const auto size = is_bare ? parse_bytes(text) : to_bytes(text);
      if (size) return static_cast<double>(size->count());
    } else if (expected == Dimension::duration) {
      const auto duration = is_bare ? parse_duration(text) : to_duration(text);
      if (duration) return static_cast<double>(duration->count());
    }
  } catch (const InputError& error) {
    throw ExpressionError(error.what(), 0);
  }
  return std::nullopt;
}

class Evaluator {
 public:
  Evaluator(const Tree& tree, std::string_view text, const Variables& variables)
      : tree_(tree), text_(text), variables_(variables) {}

  std::optional<double> value_of(const Node& node) const {
    if (node.operation == Operation::constant) return node.value;
    if (node.operation == Operation::variable) return look_up(node.variable);
    if (node.operation == Operation::logical_and) return either(node, 0);
    if (node.operation == Operation::logical_or) return either(node, 1);
    const auto left = value_of(tree_[node.left]);
    if (!left) return std::nullopt;
    const auto right = node.right == node.left ? left : value_of(tree_[node.right]);
    if (!right) return std::nullopt;
    const double result = apply(node.operation, *left, *right);
    if (!std::isfinite(result)) fail("gives a number that is too large");
    return result;
  }

 private:
  std::optional<double> look_up(Variable variable) const {
    switch (variable) {
      case Variable::input: return variables_.input;
      case Variable::cores: return variables_.cores;
      case Variable::gpus: return variables_.gpus;
      case Variable::mem: return variables_.mem;
    }
    return std::nullopt;
  }

  // One side that is `decisive` settles it, even if the other is unknown.
  std::optional<double> either(const Node& node, double decisive) const {
    const auto left = value_of(tree_[node.left]);
    if (left == decisive) return decisive;
    const auto right = value_of(tree_[node.right]);
    return left || right == decisive ? right : std::nullopt;
  }

  double apply(Operation operation, double left, double right) const {
    switch (operation) {
      case Operation::negate: return 0 - left;
      case Operation::truncate: return std::trunc(left);
      case Operation::ceil: return std::abs(left) < 0x1p53 ? static_cast<double>(round_up(left)) : left;
      case Operation::round: return std::nearbyint(left);
      case Operation::logical_not: return 1 - left;
      case Operation::add: return left + right;
      case Operation::subtract: return left - right;
      case Operation::multiply: return left * right;
      case Operation::divide:
        if (right == 0) fail("divides by zero");
        return left / right;
      case Operation::min: return std::min(left, right);
      case Operation::max: return std::max(left, right);
      case Operation::less: return left < right ? 1 : 0;
      case Operation::less_or_equal: return left <= right ? 1 : 0;
      case Operation::greater: return left > right ? 1 : 0;
      case Operation::greater_or_equal: return left >= right ? 1 : 0;
      case Operation::equal: return left == right ? 1 : 0;
      case Operation::not_equal: return left != right ? 1 : 0;
      default: throw Error("an expression has an operation that cannot be applied");
    }
  }

  [[noreturn]] void fail(std::string_view what) const {
    throw InputError(fmt::format("the expression {} {} for this job", in_quotes(text_), what));
  }

  const Tree& tree_;
  std::string_view text_;
  const Variables& variables_;
};

}  // namespace
}  // namespace rq::expression

namespace rq {

struct Expression::Program {
  std::string text;
  /// Empty for a constant.
  expression::Tree tree;
  double constant = 0;
};

Expression Expression::parse(std::string_view text, Dimension expected) {
  if (const auto value = expression::plain_quantity(text, expected))
    return constant(*value, std::string(text));
  return Expression(
      std::make_shared<const Program>(Program{std::string(text), expression::parse_tree(text, expected)}));
}

Expression Expression::constant(double value, std::string text) {
  return Expression(std::make_shared<const Program>(Program{.text = std::move(text), .constant = value}));
}

std::optional<double> Expression::evaluate(const Variables& variables) const {
  if (program_->tree.empty()) return program_->constant;
  return expression::Evaluator(program_->tree, program_->text, variables).value_of(program_->tree.back());
}

bool Expression::uses(Variable variable) const {
  return std::ranges::any_of(program_->tree, [&](const expression::Node& node) {
    return node.operation == expression::Operation::variable && node.variable == variable;
  });
}

const std::string& Expression::text() const { return program_->text; }

}  // namespace rq
