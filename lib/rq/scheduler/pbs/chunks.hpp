// PBS's `select=` and the `nodes=` of both: groups of like chunks, joined by plus signs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/model/sent_size.hpp"
#include "rq/scheduler/pbs/resources.hpp"

namespace rq::pbs {

/// "2:ncpus=8:mem=1gb", "ncpus=8", "2:ppn=8:fast" or "host1:ppn=8".
struct ChunkGroup {
  /// Empty where it is left out, which means one. A host's name, if there is one, is then the first part.
  std::optional<Count> count;
  Resources parts;
};

struct Chunks {
  std::vector<ChunkGroup> groups;
  /// What `nodes=` says of all its groups: "#excl".
  std::string suffix;

  /// Throws InputError.
  static Chunks parse(const Resource& statement);
  /// A single chunk that asks for nothing.
  static Chunks one() { return {.groups = {{.count = 1}}}; }
  Count count() const;
  /// Whether any group has a part of this name.
  bool has(std::string_view name) const;
  std::string text() const;
};

/// What each of several like chunks, nodes or tasks asks for.
struct Share {
  Count count = 1;
  std::optional<Count> cores;
  std::optional<Bytes> mem;
  std::optional<Count> gpus;
  std::optional<Bytes> disk;
  std::optional<Count> tasks;
};

/// How a job's chunks may be laid on hosts.
enum class Arrangement { one_to_a_host, all_on_one_host, free };

/// How a job of these chunks is counted. There must be at least one.
Size size_of_chunks(const std::vector<Share>& shares, Arrangement arrangement);
/// The same for a job that rq cannot resize, because its chunks differ or it has no words for them.
Size size_of_fixed_parts(const std::vector<Share>& shares, Arrangement arrangement);

/// Gives `chunks` the number of nodes that rq decided on, and returns what each of their groups is to have.
/// Only the parts that must be written are set.
std::vector<Share> regroup(Chunks& chunks, const SentSize& sent);

}  // namespace rq::pbs
