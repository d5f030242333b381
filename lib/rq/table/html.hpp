// Markup in which text cannot become anything but text.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace rq::html {

/// Any string that is converted to Markup is escaped; only element() makes tags.
class Markup {
 public:
  Markup() = default;
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}
  /// For constants of rq's own.
  static Markup verbatim(std::string source);

  Markup& operator+=(const Markup& more);
  friend Markup operator+(Markup left, const Markup& right) { return std::move(left += right); }
  const std::string& source() const { return source_; }

 private:
  std::string source_;
};

struct Attribute {
  Attribute(const char* attribute, const Markup& text) : name(attribute), value(text.source()) {}
  Attribute(const char* attribute, double number);

  const char* name;
  std::string value;
};

Markup element(const char* name, std::initializer_list<Attribute> attributes, const Markup& content = {});
Markup element(const char* name, const Markup& content);

}  // namespace rq::html
