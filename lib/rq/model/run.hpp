#pragma once

#include <optional>
#include <string>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/model/state.hpp"

namespace rq {

/// One stretch during which a job held resources. Amounts are totals over its nodes; empty is unknown.
struct Run {
  Instant started;
  std::optional<Instant> ended;
  /// The time that is billed, which leaves out suspension; so far, if it still runs.
  Seconds elapsed{};
  /// `running`, or how it ended; `pending` if the job then went back into the queue.
  State state = State::running;
  /// It was stopped through no fault of its own: pre-empted, or its node failed.
  bool interrupted = false;
  /// It is known only from a workflow manager's file, whose times are rough.
  bool is_traced = false;
  /// The job's own exit status, or 128 plus the signal that killed it.
  std::optional<int> exit_code;

  /// What was billed. Where these are empty, the grant stands in.
  std::optional<Count> cores;
  std::optional<Count> gpus;
  std::optional<Count> nodes;
  std::optional<Bytes> mem;
  /// What the scheduler itself charges for an hour.
  std::optional<Count> billing;
  /// Which start of the job this was by the scheduler's count, if it was not the first.
  std::optional<Count> start_number;

  std::optional<Milliseconds> cpu;
  /// Of all tasks together, never of the largest alone.
  std::optional<Bytes> peak_mem;
  /// The most that one node may have had, where that is known to be less than `peak_mem`.
  std::optional<Bytes> node_peak_mem;
  /// The same, assuming that all nodes had equally many tasks. The ledger does not keep it.
  std::optional<Bytes> even_node_peak_mem;
  /// For how long its GPUs were busy, added up over them.
  std::optional<Milliseconds> gpu_time;
  /// Of the task that had most.
  std::optional<Bytes> peak_gpu_mem;

  /// Where it ran: "c1", or for several "c1,c2" or "c[1-2]".
  std::string node;
  /// The node on which rq's agent measured it.
  std::string measured_node;

  std::optional<Bytes> peak_on_a_node() const { return node_peak_mem ? node_peak_mem : peak_mem; }
  /// Takes what only the other record of the same run knows.
  void fill_gaps_from(const Run& other) {
    const auto fill = [&](auto... members) {
      ((this->*members = this->*members ? this->*members : other.*members), ...);
    };
    if (node.empty()) node = other.node;
    if (measured_node.empty()) measured_node = other.measured_node;
    // A node's peak only makes sense beside the total that it came with.
    if (!peak_mem || peak_mem == other.peak_mem) fill(&Run::node_peak_mem, &Run::even_node_peak_mem);
    fill(&Run::cores, &Run::gpus, &Run::nodes, &Run::mem, &Run::billing, &Run::start_number, &Run::cpu,
         &Run::peak_mem, &Run::gpu_time, &Run::peak_gpu_mem);
  }
  bool operator==(const Run&) const = default;
};

}  // namespace rq
