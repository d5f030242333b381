#include "rq/table/html.hpp"

#include <fmt/format.h>

#include "rq/base/strings.hpp"

namespace rq::html {

Markup::Markup(std::string_view text) {
  for (const char c : printable(text)) {
    switch (c) {
      case '&': source_ += "&amp;"; break;
      case '<': source_ += "&lt;"; break;
      case '>': source_ += "&gt;"; break;
      case '"': source_ += "&quot;"; break;
      case '\'': source_ += "&#39;"; break;
      default: source_ += c;
    }
  }
}

Markup Markup::verbatim(std::string source) {
  Markup markup;
  markup.source_ = std::move(source);
  return markup;
}

Markup& Markup::operator+=(const Markup& more) {
  source_ += more.source_;
  return *this;
}

Attribute::Attribute(const char* attribute, double number)
    : name(attribute), value(fmt::format("{:.4g}", number)) {}

Markup element(const char* name, std::initializer_list<Attribute> attributes, const Markup& content) {
  std::string source = fmt::format("<{}", name);
  for (const Attribute& attribute : attributes)
    source += fmt::format(" {}=\"{}\"", attribute.name, attribute.value);
  static const Strings ends_a_line{"div", "p", "h1", "h2", "tr", "table", "svg", "rect", "details"};
  return Markup::verbatim(
      fmt::format("{}>{}</{}>{}", source, content.source(), name, has(ends_a_line, name) ? "\n" : ""));
}

Markup element(const char* name, const Markup& content) { return element(name, {}, content); }

}  // namespace rq::html
