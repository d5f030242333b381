#pragma once

#include <array>
#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/base/match.hpp"
#include "rq/model/agent_options.hpp"
#include "rq/profile/expression.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// The values that a class can compute, in the order in which they are worked out.
enum class Computed : std::size_t {
  nodes,
  tasks,
  gpus,
  cores_per_task,
  cores,
  mem_per_core,
  mem,
  disk,
  time
};
inline constexpr std::size_t computed_count = 9;

struct ComputedKey {
  const char* name;
  Dimension dimension;
};
const ComputedKey& key_of(Computed value);

/// The parts of a size for which the profile beats a script's own directives.
struct Overrides {
  bool mem = false;
  bool time = false;
};

/// What `[defaults]`, one class or one rule says. Later layers override values and add to lists.
struct Layer {
  std::array<std::optional<Expression>, computed_count> values;
  /// Learn it from history; until there is some, the layers below decide.
  bool auto_mem = false;
  bool auto_time = false;
  std::optional<Overrides> overrides;
  std::optional<bool> exclusive;
  std::string gpu_type;

  std::string queue;
  std::string account;
  std::string qos;
  Strings require;
  Strings prefer;
  Strings reject;

  std::map<std::string, std::string> env;
  Strings directives;
  std::string prologue;
  std::string epilogue;
  std::optional<Count> retry;
  std::optional<Count> priority;
  std::optional<bool> refresh;
  AgentOptions agent;

  const std::optional<Expression>& operator[](Computed value) const {
    return values[static_cast<std::size_t>(value)];
  }
};

struct Rule {
  /// Without one, the rule always holds.
  std::optional<Expression> when;
  Layer layer;
  std::string fail;
  Source source;
};

struct JobClass {
  Glob glob;
  Layer layer;
  std::vector<Rule> rules;
  Source source;
};

/// The classes of a profile, indexed so that a look-up need not try each of a thousand patterns.
class Classes {
 public:
  Classes() = default;
  explicit Classes(std::vector<JobClass> classes);

  const std::vector<JobClass>& all() const { return classes_; }
  /// In file order.
  std::vector<const JobClass*> matching(std::string_view name) const;

 private:
  /// Neighbouring characters, hashed. A name that lacks some of a glob's cannot match it.
  using Pairs = std::bitset<512>;
  static Pairs pairs_in(std::string_view text);

  struct Entry {
    std::size_t position = 0;
    Pairs needed;
    /// The nearest earlier entry whose prefix starts this one's.
    std::optional<std::size_t> shorter;
  };
  std::string_view prefix_of(const Entry& entry) const { return classes_[entry.position].glob.prefix(); }

  std::vector<JobClass> classes_;
  std::vector<Entry> by_prefix_;
};

/// A layer's keys and values in one fixed spelling, which changes with their meaning and not their layout.
std::string canonical_text(const Layer& layer);

/// The names that an `env` value or a directive can hold in braces.
const Strings& env_placeholders();

}  // namespace rq
