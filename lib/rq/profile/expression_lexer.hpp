#pragma once

#include <cstddef>
#include <string_view>

#include "rq/profile/expression.hpp"

namespace rq::expression {

struct Token {
  enum class Kind { end, literal, name, symbol };

  Kind kind = Kind::end;
  std::string_view text;
  std::size_t offset = 0;
  /// Of a literal. A size keeps its fraction of a byte, so that 10 * 3.8G is exactly 38G.
  double value = 0;
  Dimension dimension = Dimension::number;
};

/// The first token at or after `offset`. Throws ExpressionError.
Token token_at(std::string_view text, std::size_t offset);

}  // namespace rq::expression
