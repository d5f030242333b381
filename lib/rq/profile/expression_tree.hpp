// The parsed form of an expression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "rq/profile/expression.hpp"

namespace rq::expression {

/// Together these bound the recursion of both parsing and evaluation.
inline constexpr std::size_t max_length = 2000;
inline constexpr int max_nesting = 50;

enum class Operation : std::uint8_t {
  constant,
  variable,
  negate,
  truncate,
  ceil,
  round,
  logical_not,
  add,
  subtract,
  multiply,
  divide,
  min,
  max,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
};

struct Node {
  Operation operation = Operation::constant;
  Variable variable = Variable::input;
  /// The positions of the operands in the tree.
  std::size_t left = 0;
  std::size_t right = 0;
  double value = 0;
};

/// Operands come before their operation, so the root is last.
using Tree = std::vector<Node>;

/// Throws ExpressionError.
Tree parse_tree(std::string_view text, Dimension expected);

}  // namespace rq::expression
