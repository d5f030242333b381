#include "simulator/agent.hpp"

#include <algorithm>

namespace rq::simulator {

void SimulatedAgent::record(AgentRecord record, Instant now) const {
  record.since_epoch = now.time_since_epoch();
  os::append_to_file(records_in(folder_), encode(record));
}

void SimulatedAgent::start(Instant now, Seconds time_limit) {
  book_.emplace(os::read_from(records_in(folder_), 0));
  orders_read_ = 0;
  started_ = last_end_ = now;
  deadline_ = now + time_limit - std::min<Seconds>(time_limit / 10, 10s);
  record({.kind = AgentRecord::Kind::opened, .text = "node"}, now);
}

void SimulatedAgent::finish(const Running& running, TaskEnd end, Instant now, bool is_recorded) {
  Observation& truth = running.task->record;
  const int status = end == TaskEnd::exited ? running.task->behaviour.exit_code : 143;
  truth.state = end == TaskEnd::out_of_memory ? State::out_of_memory
                : end == TaskEnd::timeout     ? State::timeout
                : end == TaskEnd::cancelled   ? State::cancelled
                : status == 0                 ? State::completed
                                              : State::failed;
  truth.runs.back().interrupted = end == TaskEnd::interrupted || end == TaskEnd::cut_short;
  last_end_ = now;
  if (is_recorded)
    record({.kind = AgentRecord::Kind::ended,
            .ticket = running.order.ticket,
            .job = running.order.job,
            .end = end,
            .status = status},
           now);
}

bool SimulatedAgent::step(Instant now) {
  const OrderBook::News news = book_->take_orders(take_new_lines(orders_in(folder_), orders_read_));
  for (const AgentRecord& answer : news.answers) record(answer, now);
  std::erase_if(running_, [&](const Running& running) {
    const bool is_cancelled =
        running.ends > now && std::ranges::count(news.to_cancel, running.order.ticket) > 0;
    if (running.ends <= now || is_cancelled)
      finish(running, is_cancelled ? TaskEnd::cancelled : running.end, now);
    return running.ends <= now || is_cancelled;
  });
  while (std::ssize(running_) < slots_) {
    const std::optional<Order> order = book_->next(now == started_ ? max_duration : deadline_ - now);
    if (!order) break;
    record({.kind = AgentRecord::Kind::started, .ticket = order->ticket, .job = order->job}, now);
    Task& task = begin_(*order);
    Running running{*order, &task, now + task.behaviour.duration};
    const auto end_by = [&](Instant time, TaskEnd end) {
      if (time < running.ends) running = {*order, &task, time, end};
    };
    if (order->mem && task.behaviour.mem > *order->mem) end_by(now + 1s, TaskEnd::out_of_memory);
    if (order->time_limit) end_by(now + *order->time_limit, TaskEnd::timeout);
    end_by(deadline_, now == started_ ? TaskEnd::timeout : TaskEnd::cut_short);
    running_.push_back(std::move(running));
  }
  if (!running_.empty() || (!book_->is_stopped() && now < next_event())) return true;
  stop(now, true);
  return false;
}

Instant SimulatedAgent::next_event() const {
  return running_.empty() ? std::min(last_end_ + linger_, deadline_)
                          : std::ranges::min(running_, {}, &Running::ends).ends;
}

void SimulatedAgent::stop(Instant now, bool has_warning) {
  if (!book_) return;
  for (const Running& running : std::exchange(running_, {}))
    finish(running, TaskEnd::interrupted, now, has_warning);
  if (has_warning) record({.kind = AgentRecord::Kind::closed}, now);
  book_.reset();
}

}  // namespace rq::simulator
