// The `name=value` lists of PBS and Torque: a job's `-l` resources, and the parts of a chunk.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/scheduler/common/submit_options.hpp"

namespace rq::pbs {

struct Resource {
  std::string name;
  /// Empty for a bare name, such as a node's property.
  std::string value;
  /// Where it was written, for messages: "-l mem=1gb".
  SubmitOption option;

  /// As it was written, but with a unit of memory in lower case.
  std::string text() const;
  /// These refuse a value that qsub would.
  Count count(Count least = 1) const { return option.count(value, least); }
  Bytes size() const;
  /// The same, with a warning where a unit seems to be missing.
  Bytes size(Strings& warnings) const;
};

/// One value for each name, in the order in which they were written.
class Resources {
 public:
  /// Null if absent.
  const Resource* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  bool has_any(std::initializer_list<std::string_view> names) const;
  /// Empty if absent.
  std::string_view value_of(std::string_view name) const;
  /// Empty if absent. Throws InputError.
  std::optional<Count> count_of(std::string_view name, Count least = 1) const;
  /// Empty if absent or zero, which sets no limit. Throws InputError.
  std::optional<Bytes> size_of(std::string_view name, Strings& warnings) const;

  /// A name that is there already keeps its place.
  void set(Resource resource);
  void set(std::string_view name, std::string value) { set({std::string(name), std::move(value)}); }
  void set(std::string_view name, Count count) { set(name, std::to_string(count)); }
  void set(std::string_view name, Bytes size);
  void set_all(const Resources& others);
  std::optional<Resource> take(std::string_view name);

  bool empty() const { return list_.empty(); }
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }
  /// A `-l` option for each.
  Strings arguments() const;

 private:
  std::vector<Resource> list_;
};

/// The non-empty elements of a list in which quotes protect the separator.
Strings list_elements(std::string_view list, char separator);

}  // namespace rq::pbs
