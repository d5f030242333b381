#include "rq/profile/table_reader.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/os/identity.hpp"

namespace rq {

void Setting::expected(std::string_view what) const {
  const std::string found = node_.is_table()                          ? "a table"
                            : node_.is_array()                        ? "a list"
                            : node_.is_string()                       ? "the text " + in_quotes(spelled())
                            : node_.is_number() || node_.is_boolean() ? spelled()
                                                                      : "a date or time without quotes";
  throw InputError(fmt::format("expected {}, not {}", what, found));
}

std::string Setting::spelled() const {
  if (const auto* const integer = node_.as_integer()) return std::to_string(integer->get());
  if (const auto* const number = node_.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* const flag = node_.as_boolean()) return flag->get() ? "true" : "false";
  return text();
}

std::string Setting::text() const {
  const auto* const string = node_.as_string();
  if (string == nullptr) expected("text in quotes");
  if (contains(string->get(), {"\0", 1})) throw InputError("a NUL character cannot be passed on");
  return string->get();
}

std::string Setting::choice(const Strings& choices) const {
  return choices[position_among(choices, spelled(), "unknown value")];
}

bool Setting::truth() const {
  if (!node_.is_boolean()) expected("true or false");
  return node_.as_boolean()->get();
}

Count Setting::count(Count least) const {
  if (!node_.is_number() && !node_.is_string()) expected("a whole number");
  return parse_count(spelled(), least);
}

double Setting::real() const {
  const auto number = node_.is_number() ? node_.value<double>() : std::nullopt;
  if (!number || std::isnan(*number) || *number < 0 || *number > 1e18)
    expected("a number that is not negative");
  return *number;
}

double Setting::fraction() const {
  const std::string written = spelled();
  const bool percent = written.ends_with('%');
  const auto number = to_real(trim(std::string_view(written).substr(0, written.size() - (percent ? 1 : 0))));
  if (!number || *number < 0 || *number > (percent ? 10'000 : 1)) expected("a share like \"5%\"");
  return percent ? *number / 100 : *number;
}

Bytes Setting::bytes() const {
  const Bytes size = parse_bytes(spelled());
  if (size == Bytes{}) throw InputError("it must be above zero; to set no size, leave the key out");
  return size;
}

Seconds Setting::duration(Seconds least) const {
  const Seconds length = parse_duration(spelled());
  if (length < least) throw InputError("it must be at least " + format_duration(least));
  return length;
}

Strings Setting::texts() const {
  if (node_.is_string()) return {text()};
  if (!node_.is_array()) expected("a list like [\"a\", \"b\"]");
  Strings items;
  for (const toml::node& item : *node_.as_array()) items.push_back(Setting(item).text());
  return items;
}

std::map<std::string, std::string> Setting::variables() const {
  if (!node_.is_table()) expected("a table like { NAME = \"value\" }");
  std::map<std::string, std::string> values;
  for (const auto& [name, value] : *node_.as_table()) {
    if (!is_variable_name(name.str()))
      throw InputError(in_quotes(name.str()) + " is not a valid name for an environment variable");
    values.emplace(name.str(), Setting(value).spelled());
  }
  return values;
}

const toml::node* TableReader::find(std::string_view key) {
  // With every key found there is none to report, and a catalog has a thousand tables of two keys.
  if (found_ == table_.size()) return nullptr;
  known_.push_back(key);
  const toml::node* const node = table_.get(key);
  if (node != nullptr) ++found_;
  return node;
}

Source TableReader::source_of(const toml::node& node) const {
  return {file_, node.source().begin.line, node.source().begin.column};
}

std::string TableReader::path_of(std::string_view key) const {
  return title_.empty() ? std::string(key) : std::string(title_).append(".").append(key);
}

void TableReader::complain(const std::string& message) {
  problems_.push_back({source(), title_ + ": " + message});
}

void TableReader::complain(std::string_view key, const InputError& error) {
  const toml::node& node = *table_.get(key);
  Source where = source_of(node);
  if (const auto* const inside = dynamic_cast<const ExpressionError*>(&error); inside && node.is_string()) {
    where.column += 1 + inside->offset();
  }
  problems_.push_back({where, fmt::format("{}: {}", path_of(key), error.what())});
}

void TableReader::read_all(const Section& read_keys) {
  known_.reserve(32);
  read_keys(*this);
  if (found_ == table_.size()) return;
  const Strings known(known_.begin(), known_.end());
  for (const auto& [key, value] : table_) {
    if (rq::has(known, key.str())) continue;
    problems_.push_back({{file_, key.source().begin.line, key.source().begin.column},
                         fmt::format("unknown key {}{}{}", in_quotes(key.str()),
                                     title_.empty() ? "" : " in " + title_, suggest(key.str(), known))});
  }
}

void TableReader::read_child(const toml::node& node, std::string title, const Section& read_one) {
  if (!node.is_table()) {
    problems_.push_back({source_of(node), fmt::format("{0} must be a table, as in [{0}]", title)});
    return;
  }
  TableReader(*node.as_table(), std::move(title), file_, problems_).read_all(read_one);
}

void TableReader::table(std::string_view key, const Section& read_one) {
  if (const toml::node* const node = find(key)) read_child(*node, path_of(key), read_one);
}

void TableReader::named_tables(std::string_view key,
                               const std::function<void(const std::string&, TableReader&)>& read_one) {
  with(key, [&](const Setting& value) {
    if (!value.node().is_table()) throw InputError(fmt::format("write each as [{}.NAME]", key));
    std::vector<std::pair<const toml::key*, const toml::node*>> children;
    for (const auto& [name, child] : *value.node().as_table()) children.emplace_back(&name, &child);
    // toml++ sorts by key.
    std::ranges::sort(children, [](const auto& left, const auto& right) {
      return left.second->source().begin < right.second->source().begin;
    });
    for (const auto& child : children) {
      const std::string name(child.first->str());
      read_child(*child.second, path_of(key).append(".").append(name),
                 [&](TableReader& table) { read_one(name, table); });
    }
  });
}

void TableReader::table_list(std::string_view key, const Section& read_one) {
  with(key, [&](const Setting& value) {
    if (!value.node().is_array())
      throw InputError(fmt::format("write each in double brackets: [[{}]]", path_of(key)));
    for (const toml::node& child : *value.node().as_array()) read_child(child, path_of(key), read_one);
  });
}

std::string resolve_path(const std::string& path, const std::string& file) {
  if (path.empty()) return path;
  if (path.starts_with("~/")) return (os::home_folder() / path.substr(2)).string();
  return std::filesystem::absolute(Path(file).parent_path() / path).lexically_normal().string();
}

}  // namespace rq
