// The attribute lists that PBS and Torque print for jobs, queues, servers and nodes.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/scheduler/common/replies.hpp"

namespace rq::pbs {

/// The two share command names and record layouts, but not what the values mean.
enum class Product { pbs, torque };

struct Record {
  std::string name;
  /// Nested names are joined by dots, as in "Resource_List.mem".
  NamedValues attributes;

  /// The values of a repeated attribute are joined by commas.
  void add(const std::string& key, std::string_view value);
  /// Empty if absent.
  std::string_view text(std::string_view key) const { return trim(value_of(attributes, key)); }
  bool has(std::string_view key) const { return attributes.contains(key); }
  bool is_true(std::string_view key) const;
  std::optional<Count> count(std::string_view key) const;
  std::optional<Bytes> size(std::string_view key) const;
  std::optional<Seconds> duration(std::string_view key) const;
  /// The first of these that is set, from epoch seconds or from a date printed in UTC.
  std::optional<Instant> instant(std::initializer_list<std::string_view> keys) const;
};

struct Listing {
  std::vector<Record> records;
  /// Otherwise the output was cut short, and a record that may be partial is left out.
  bool whole = true;
};

/// From `qstat -f` or `pbsnodes`, in text (folded or not) or in JSON.
Listing read_listing(std::string_view output);

/// "16gb", "2mw", or a bare number of bytes.
std::optional<Bytes> to_size(std::string_view text);
/// Exact from a kilobyte up: "16gb", "2100mb".
std::string format_size(Bytes size);

}  // namespace rq::pbs
