#include "rq/agent/order_book.hpp"

#include <algorithm>

namespace rq {

OrderBook::OrderBook(std::string_view records) {
  using enum AgentRecord::Kind;
  for (const std::string_view line : split(records, '\n')) {
    const AgentRecord record = decode_record(line).value_or(AgentRecord{});
    if (record.kind == started) ++interruptions_[record.ticket];
    if (record.kind == dropped || (record.kind == ended && record.end != TaskEnd::interrupted)) {
      taken_.insert(record.ticket);
      interruptions_.erase(record.ticket);
    }
  }
}

OrderBook::News OrderBook::take_orders(std::string_view lines) {
  News news;
  for (const std::string_view line : split(lines, '\n')) {
    const std::optional<Order> order = decode_order(line);
    if (!order) continue;
    if (order->kind == Order::Kind::stop) {
      is_stopped_ = true;
    } else if (taken_.contains(order->ticket)) {
      if (order->kind == Order::Kind::cancel) news.to_cancel.push_back(order->ticket);
    } else if (order->kind == Order::Kind::run) {
      waiting_[order->ticket] = {order->time_needed, std::string(line)};
      least_needed_ = std::min(least_needed_, order->time_needed);
    } else {
      // The order to run it may come later, and must not count then.
      taken_.insert(order->ticket);
      waiting_.erase(order->ticket);
      news.answers.push_back(
          {.kind = AgentRecord::Kind::dropped, .ticket = order->ticket, .job = order->job});
    }
  }
  return news;
}

std::optional<Order> OrderBook::next(Milliseconds time_left) {
  if (is_stopped_ || time_left < least_needed_) return std::nullopt;
  Seconds least = max_duration;
  for (const auto& [ticket, task] : waiting_) {
    least = std::min(least, task.time_needed);
    if (task.time_needed > time_left) continue;
    std::optional<Order> order = decode_order(task.line);
    if (const auto earlier = interruptions_.find(ticket); earlier != interruptions_.end())
      order->attempt += earlier->second;
    taken_.insert(order->ticket);
    waiting_.erase(order->ticket);
    return order;
  }
  least_needed_ = least;
  return std::nullopt;
}

}  // namespace rq
