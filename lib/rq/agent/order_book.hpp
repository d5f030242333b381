// Which task of a pack begins next. Pure, so that the simulator's packs use it too.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "rq/agent/messages.hpp"

namespace rq {

class OrderBook {
 public:
  /// `records` are those of earlier starts of the same allocation, which the scheduler has requeued.
  explicit OrderBook(std::string_view records = "");

  /// What the agent has to do about some orders.
  struct News {
    /// `dropped` for each task that will now never begin.
    std::vector<AgentRecord> answers;
    std::vector<Ticket> to_cancel;
  };
  News take_orders(std::string_view lines);

  /// Takes out the first task that needs no more than `time_left`.
  std::optional<Order> next(Milliseconds time_left);
  bool is_stopped() const { return is_stopped_; }

 private:
  /// A task's peak memory cannot be told below the agent's own, so orders stay in their short form.
  struct Waiting {
    Seconds time_needed{};
    std::string line;
  };

  std::map<Ticket, Waiting> waiting_;
  /// Begun, ended or dropped.
  std::set<Ticket> taken_;
  std::map<Ticket, Count> interruptions_;
  /// Nothing that waits needs less.
  Seconds least_needed_{};
  bool is_stopped_ = false;
};

}  // namespace rq
