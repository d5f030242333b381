// Typed access to one TOML table that records mistakes instead of stopping at the first. Private to profile/.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/profile/profile.hpp"
#include "rq/profile/toml.hpp"

namespace rq {

/// One value of a profile. Each conversion throws InputError, which the table's reader turns into a Problem.
class Setting {
 public:
  explicit Setting(const toml::node& node) : node_(node) {}

  const toml::node& node() const { return node_; }
  std::string text() const;
  /// One of `choices`.
  std::string choice(const Strings& choices) const;
  bool truth() const;
  Count count(Count least = 0) const;
  double real() const;
  /// "80%" or 0.8.
  double fraction() const;
  /// Above zero.
  Bytes bytes() const;
  Seconds duration(Seconds least = 1s) const;
  /// A list of texts, or one text.
  Strings texts() const;
  std::map<std::string, std::string> variables() const;
  /// A text, or a number or truth value as it would be written.
  std::string spelled() const;

 private:
  [[noreturn]] void expected(std::string_view what) const;
  const toml::node& node_;
};

class TableReader {
 public:
  /// `title` is how messages name the table: "queue.standard".
  TableReader(const toml::table& table, std::string title, const std::string& file,
              std::vector<Problem>& problems)
      : table_(table), title_(std::move(title)), file_(file), problems_(problems) {}

  /// Hands the key's value to `use` if the table has it. Keys that nobody asks for are unknown.
  template <typename Use>
  void with(std::string_view key, Use use) {
    const toml::node* const node = find(key);
    if (node == nullptr) return;
    try {
      use(Setting(*node));
    } catch (const InputError& error) {
      complain(key, error);
    }
  }

  /// `read("max_mem", queue.mem.max, &Setting::bytes)`; the target keeps its value if the key is absent.
  template <typename Target, typename Convert, typename... Arguments>
  void read(std::string_view key, Target& target, Convert convert, const Arguments&... arguments) {
    with(key, [&](const Setting& value) { target = std::invoke(convert, value, arguments...); });
  }

  using Section = std::function<void(TableReader&)>;
  /// `[key]`.
  void table(std::string_view key, const Section& read_one);
  /// `[key.NAME]`, in file order.
  void named_tables(std::string_view key,
                    const std::function<void(const std::string&, TableReader&)>& read_one);
  /// `[[key]]`.
  void table_list(std::string_view key, const Section& read_one);
  /// Reads this table with `read_keys`, and then reports the keys that it did not ask for.
  void read_all(const Section& read_keys);

  bool has(std::string_view key) const { return table_.contains(key); }
  /// How many keys the table at `key` has.
  std::size_t count_in(std::string_view key) const {
    const toml::table* const inner = table_.get_as<toml::table>(key);
    return inner != nullptr ? inner->size() : 0;
  }
  Source source() const { return source_of(table_); }
  /// A mistake in the table as a whole.
  void complain(const std::string& message);

 private:
  const toml::node* find(std::string_view key);
  void complain(std::string_view key, const InputError& error);
  void read_child(const toml::node& node, std::string title, const Section& read_one);
  std::string path_of(std::string_view key) const;
  Source source_of(const toml::node& node) const;

  const toml::table& table_;
  std::string title_;
  const std::string& file_;
  std::vector<Problem>& problems_;
  std::vector<std::string_view> known_;
  std::size_t found_ = 0;
};

/// The entry called `name`, which is added if an included file has not made it already.
template <typename Named>
Named& find_or_add(std::vector<Named>& entries, const std::string& name) {
  for (Named& entry : entries) {
    if (entry.name == name) return entry;
  }
  return entries.emplace_back(Named{.name = name});
}

/// A path with a leading "~/" expanded and, if relative, taken from the folder of `file`.
std::string resolve_path(const std::string& path, const std::string& file);

// The sections. Each overrides what an included file has set, key by key.
void read_site(TableReader& table, SiteSettings& site, const Dialects& dialects,
               std::map<std::string, decltype(SiteSettings::dialect)>& settings_by_scheduler);
void read_margin(TableReader& table, Margin& margin);
void read_queue(TableReader& table, Queue& queue);
void read_layer(TableReader& table, Layer& layer);
void read_class(TableReader& table, JobClass& job_class);
void read_limit(TableReader& table, std::vector<Limit>& limits);
void read_policy(TableReader& table, Policy& policy);
void read_pool(TableReader& table, Pool& pool);
void read_notify(TableReader& table, Notify& notify);

/// What can only be told of a pool once all files are read.
void check_pool(const Pool& pool, const Profile& profile, std::vector<Problem>& problems);

}  // namespace rq
