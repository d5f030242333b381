#include "rq/scheduler/common/loose_json.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

namespace rq {
namespace {

class LooseJsonScanner {
 public:
  explicit LooseJsonScanner(std::string_view text) : text_(text) {}

  bool scan(const JsonVisitor& visit) {
    if (!text_.starts_with('{')) return false;
    at_ = 1;
    levels_.emplace_back();
    while (!levels_.empty()) {
      at_ = text_.find_first_not_of(" \t\r\n,", at_);
      if (at_ == std::string_view::npos || levels_.size() > max_depth) return false;
      if (text_[at_] == '}' || text_[at_] == ']') {
        ++at_;
        levels_.pop_back();
        if (!path_.empty()) path_.pop_back();
      } else if (!read_key() || !read_value(visit)) {
        return false;
      }
    }
    return true;
  }

 private:
  static constexpr std::size_t max_depth = 16;
  struct Level {
    bool is_array = false;
    std::size_t items = 0;
  };

  std::size_t after_space(std::size_t from) const {
    while (from < text_.size() && is_space(text_[from])) ++from;
    return from;
  }
  bool next_is(std::size_t from, std::string_view choices) const {
    from = after_space(from);
    return from < text_.size() && choices.find(text_[from]) != std::string_view::npos;
  }

  bool read_key() {
    if (levels_.back().is_array) {
      path_.push_back(std::to_string(levels_.back().items++));
      return true;
    }
    auto key = text_[at_] == '"' ? read_string(true) : std::nullopt;
    if (!key) return false;
    at_ = after_space(at_) + 1;
    // Some versions of qstat open the top-level section again for each job, and close it once.
    if (path_.size() == 1 && path_.front() == *key) {
      path_.pop_back();
      levels_.pop_back();
    }
    path_.push_back(std::move(*key));
    return true;
  }

  bool read_value(const JsonVisitor& visit) {
    at_ = after_space(at_);
    if (at_ >= text_.size()) return false;
    if (text_[at_] == '{' || text_[at_] == '[') {
      levels_.push_back({.is_array = text_[at_++] == '['});
      return true;
    }
    auto value = text_[at_] == '"' ? read_string(false) : read_bare();
    if (!value) return false;
    visit(path_, std::move(*value));
    path_.pop_back();
    return true;
  }

  std::optional<std::string> read_bare() {
    const std::size_t end = text_.find_first_of(",}]\n", at_);
    if (end == std::string_view::npos) return std::nullopt;
    const std::size_t start = std::exchange(at_, end);
    return std::string(trim(text_.substr(start, end - start)));
  }

  /// A quote ends a string only where the structure can go on after it.
  bool closes_string(bool is_key) const {
    if (is_key) return next_is(at_, ":");
    return next_is(at_, "}]") || (next_is(at_, ",") && next_is(after_space(at_) + 1, "\"{[}"));
  }

  std::optional<std::string> read_string(bool is_key) {
    std::string value;
    for (++at_; at_ < text_.size();) {
      const char c = text_[at_++];
      if (c == '"' && closes_string(is_key)) return value;
      value += c == '\\' && at_ < text_.size() ? read_escape() : std::string(1, c);
    }
    return std::nullopt;
  }

  std::string read_escape() {
    const char c = text_[at_++];
    const std::size_t known = std::string_view("ntrbf").find(c);
    if (known != std::string_view::npos) return {"\n\t\r\b\f"[known]};
    if (c != 'u') return {c};
    const std::string_view digits = text_.substr(at_, 4);
    unsigned code = 0;
    const char* const end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
    if (end - digits.data() != 4 || code >= 0x80) return "\\u";
    at_ += 4;
    return {static_cast<char>(code)};
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::vector<Level> levels_;
  Strings path_;
};

}  // namespace

std::string_view json_part(std::string_view text) {
  if (trim(text).starts_with('{')) return trim(text);
  const std::size_t start = std::min(text.find("\n{\n"), text.find("\n{\""));
  return start == std::string_view::npos ? std::string_view{} : text.substr(start + 1);
}

bool scan_loose_json(std::string_view text, const JsonVisitor& visit) {
  return LooseJsonScanner(text).scan(visit);
}

}  // namespace rq
