// Arithmetic with units, for classes and their rules. An expression can only compute.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rq/base/error.hpp"

namespace rq {

/// What a value measures. Sizes are in bytes, durations in seconds, and truth is 0 or 1.
enum class Dimension { number, size, duration, truth };

enum class Variable { input, cores, gpus, mem };

/// Empty is unknown.
struct Variables {
  std::optional<double> input;
  std::optional<double> cores;
  std::optional<double> gpus;
  std::optional<double> mem;
};

class ExpressionError : public InputError {
 public:
  ExpressionError(const std::string& message, std::size_t offset) : InputError(message), offset_(offset) {}
  /// Where in the text, in bytes from 0.
  std::size_t offset() const { return offset_; }

 private:
  std::size_t offset_;
};

/// Cheap to copy.
class Expression {
 public:
  /// Checks names and units too, and that the result measures `expected`. Throws ExpressionError.
  static Expression parse(std::string_view text, Dimension expected);
  static Expression constant(double value, std::string text);

  /// Empty when it needs a variable that is unknown. Throws InputError for a division by zero or an overflow.
  std::optional<double> evaluate(const Variables& variables) const;
  bool uses(Variable variable) const;
  const std::string& text() const;

 private:
  struct Program;
  explicit Expression(std::shared_ptr<const Program> program) : program_(std::move(program)) {}
  std::shared_ptr<const Program> program_;
};

}  // namespace rq
