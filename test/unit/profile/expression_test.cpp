#include "rq/profile/expression.hpp"

#include "rq/base/strings.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

constexpr double gib = 0x1p30;

std::optional<double> value_of(std::string_view text, Dimension dimension,
                               Variables variables = {.input = 20 * gib, .cores = 10, .gpus = 0}) {
  return Expression::parse(text, dimension).evaluate(variables);
}

std::string mistake_in(const std::string& text, Dimension dimension) {
  try {
    Expression::parse(text, dimension);
  } catch (const ExpressionError& error) {
    return std::to_string(error.offset()) + ": " + error.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("expressions compute with units", "[expression]") {
  using enum Dimension;
  const auto [text, dimension, value] =
      GENERATE(table<const char*, Dimension, double>({{"1 + 2 * 3 - -4 / 2", number, 9},
                                                      {"10-2-3", number, 5},
                                                      {"int(-2.7) + int(2.7)", number, 0},
                                                      {"round(2.5) + round(3.5)", number, 6},
                                                      {"ceil(0.1 * 3 * 10) + ceil(1.01)", number, 5},
                                                      {"max(1, cores, 3)", number, 10},
                                                      {"input / 1G", number, 20},
                                                      {"512m", size, gib / 2},
                                                      {"2 * 4 GiB + 1024M", size, 9 * gib},
                                                      {"cores * 3.8G", size, 38 * gib},
                                                      {"min(4G + 3 * input, 60gb)", size, 60 * gib},
                                                      {"max(0, 1G - input)", size, 0},
                                                      {"1-12", duration, 129600},
                                                      {"2 * 1-12:00:00", duration, 259200},
                                                      {"01:30:00 + 1h30m", duration, 10800},
                                                      {"input / 1G * 10m", duration, 12000},
                                                      {"input * 1h / 10G", duration, 7200},
                                                      {"1G <= input < 20G", truth, 0},
                                                      {"0 < input <= 20G", truth, 1},
                                                      {"not cores == 1 and gpus != 1 or false", truth, 1},
                                                      {"gpus > 0 and cores / gpus > 2", truth, 0}}));
  CAPTURE(text);
  CHECK(value_of(text, dimension) == value);
}

TEST_CASE("an input equals the size that it was given as", "[expression]") {
  CHECK(value_of("input == 0.6G", Dimension::truth, {.input = value_of("0.6G", Dimension::size)}) == 1);
}

TEST_CASE("an unknown variable matters only where it could change the result", "[expression]") {
  CHECK(value_of("mem > 1G or cores > 1", Dimension::truth) == 1);
  CHECK(value_of("mem > 1G and cores < 1", Dimension::truth) == 0);
  CHECK_FALSE(value_of("mem > 1G and cores > 1", Dimension::truth));
  CHECK_FALSE(value_of("false or not mem > 1G", Dimension::truth));
  CHECK_FALSE(value_of("min(mem, 1G)", Dimension::size));
  CHECK(Expression::parse("2 * mem", Dimension::size).uses(Variable::mem));
  CHECK_FALSE(Expression::parse("2 * mem", Dimension::size).uses(Variable::input));
}

TEST_CASE("mistakes in expressions are explained and located", "[expression]") {
  using enum Dimension;
  const auto [text, dimension, message] = GENERATE(table<std::string, Dimension, const char*>(
      {{"4G + 2h", size, "3: '+' cannot join a size and a duration"},
       {"input + 512m", size, "m is minutes"},
       {"2 * inptu", size, "4: unknown name 'inptu'; did you mean 'input'?"},
       {"4096", size, "4096M for megabytes"},
       {"10:00", duration, "is ambiguous"},
       {"input > 10", truth, "give the number a unit"},
       {"input * input", size, "size^2"},
       {"cores", truth, "a condition is needed"},
       {"cores = 1", truth, "6: unexpected '='"},
       {"(1 + 2", number, "6: expected ')'"},
       {"", size, "expected a value"},
       {"1 / 0", number, "division by zero"},
       {"2 cores", number, "to multiply"},
       {"int(1, 2)", number, "takes one value"},
       {std::string(60, '(') + "1", number, "nested more than 50"},
       {std::string(3000, ' ') + "1", number, "longer than"}}));
  CHECK_THAT(mistake_in(text, dimension), mentions(message));
}

TEST_CASE("an expression never gives an infinite value", "[expression]") {
  CHECK_THAT(error_of([] { value_of("cores / gpus", Dimension::number); }), mentions("divides by zero"));
  CHECK_THAT(error_of([] { value_of("1e308 * cores", Dimension::number); }), mentions("too large"));
}

TEST_CASE("every expression in a real catalog has a value", "[expression]") {
  const auto catalog = shared_text("catalog/tools.toml");
  if (!catalog) return;
  int count = 0;
  for (const std::string_view line : split_lines(*catalog)) {
    const auto parts = split(line, '"');
    if (parts.size() != 3 || !has({"when = ", "mem = ", "cores = "}, parts[0])) continue;
    const Dimension dimension = line[0] == 'w'   ? Dimension::truth
                                : line[0] == 'm' ? Dimension::size
                                                 : Dimension::number;
    count += value_of(parts[1], dimension).value() >= 0 ? 1 : 0;
  }
  CHECK(count > 900);
}

}  // namespace rq::test
