// The agent of a pack, with made-up processes. Its orders, records and choice of tasks are the real ones.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "rq/agent/order_book.hpp"
#include "simulator/task.hpp"

namespace rq::simulator {

class SimulatedAgent {
 public:
  /// `begin` makes the record of a task's run, which must stay where it is.
  SimulatedAgent(Path folder, Count slots, Seconds linger, std::function<Task&(const Order&)> begin)
      : folder_(std::move(folder)), slots_(slots), linger_(linger), begin_(std::move(begin)) {}

  void start(Instant now, Seconds time_limit);
  /// Does all that is due. False once it has ended by itself.
  bool step(Instant now);
  Instant next_event() const;
  /// Without `has_warning` it is killed outright, and records nothing.
  void stop(Instant now, bool has_warning);

 private:
  struct Running {
    Order order;
    Task* task = nullptr;
    Instant ends;
    TaskEnd end = TaskEnd::exited;
  };

  void record(AgentRecord record, Instant now) const;
  void finish(const Running& running, TaskEnd end, Instant now, bool is_recorded = true);

  Path folder_;
  Count slots_;
  Seconds linger_;
  std::function<Task&(const Order&)> begin_;
  /// Empty while it does not run.
  std::optional<OrderBook> book_;
  std::int64_t orders_read_ = 0;
  std::vector<Running> running_;
  Instant started_;
  Instant deadline_;
  Instant last_end_;
};

}  // namespace rq::simulator
