#include "rq/agent/packs/follow.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "rq/agent/packs/task_book.hpp"
#include "rq/jobs/bundle.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {
namespace {

/// An agent that has not said goodbye may still be writing when the scheduler calls its job ended.
constexpr Seconds last_records_wait = 10s;
constexpr Seconds answer_patience = 2s;

class PackFollower {
 public:
  /// Inside a transaction.
  PackFollower(const Site& site, Pack pack, LedgerAdvisor& advisor)
      : site_(site),
        ledger_(site.ledger()),
        pack_(std::move(pack)),
        allocation_(existing_job(ledger_, pack_.job)),
        book_(site, advisor, pack_, allocation_) {}

  struct Result {
    /// The agent has yet to answer an order.
    bool is_asked = false;
    bool is_to_be_cancelled = false;
    std::set<std::string> environments;
  };

  // Orders are written before records are read; see PackRunner::run() for why.
  Result run(std::span<const Job> withdrawn) && {
    const Pack before = pack_;
    std::vector<Job> recalled = unfinished_tasks(ledger_, allocation_, TaskChoice::recalled);
    std::ranges::copy_if(withdrawn, std::back_inserter(recalled),
                         [&](const Job& task) { return task.pack == pack_.job; });
    const bool has_ended = is_final(allocation_.state);
    send_recalls(recalled, has_ended);
    // Until the scheduler has been seen to start it, a pack's account and charge are not known.
    if (allocation_.attempts == 0 && !has_ended && recalled.empty()) return {};
    for (const AgentRecord& record :
         decode_records(take_new_lines(records_in(pack_.folder), pack_.read_bytes)))
      book_.take(record);

    Result result;
    for (const Job& task : recalled) {
      if (!pack_.is_attended) book_.give_back(task.id, task.task_index.value_or(0));
      result.is_asked = result.is_asked || book_.owes_answer(task.id, task.task_index.value_or(0));
    }
    if (has_ended &&
        (!pack_.is_attended || std::chrono::abs(site_.now() - *allocation_.ended) >= last_records_wait))
      close();
    result.environments = book_.save();
    if (pack_ != before) save_pack(ledger_, pack_);
    if (allocation_.attempts > 0) book_.save_loans();
    result.is_to_be_cancelled = !recalled.empty() && is_needless();
    if (result.is_to_be_cancelled) mark_cancelled();
    return result;
  }

 private:
  void send_recalls(const std::vector<Job>& recalled, bool stops) {
    std::string orders = stops ? encode(Order{.kind = Order::Kind::stop}) : "";
    for (const Job& task : recalled) {
      orders += encode(Order{.kind = task.cancel_requested ? Order::Kind::cancel : Order::Kind::withdraw,
                             .ticket = task.task_index.value_or(0),
                             .job = task.id});
    }
    if (!orders.empty()) give_orders(site_, pack_, orders);
  }

  void close() {
    const bool gave_back = book_.empty_pack();
    pack_.closed = site_.now();
    pack_.is_attended = false;
    if (!gave_back || pack_.lent_since || allocation_.state == State::cancelled) return;
    pack_.trouble = "its pack ran no task: " + describe_end(ledger_, allocation_);
    const auto others = latest_packs(ledger_, pack_.line);
    const auto previous =
        std::ranges::find_if(others, [](const Pack& other) { return other.closed.has_value(); });
    if (previous != others.end() && !previous->trouble.empty()) return;
    add_event(ledger_, pack_.site,
              {.time = site_.now(),
               .kind = "job_blocked",
               .subject = std::to_string(pack_.job),
               .message = fmt::format("a pack ran no task, so its tasks wait for another try: {}",
                                      describe_end(ledger_, allocation_))});
  }

  bool is_needless() {
    return !is_final(allocation_.state) && allocation_.state != State::running &&
           !allocation_.cancel_requested && !pack_.is_attended &&
           unfinished_task_count(ledger_, pack_, 1) == 0;
  }

  void mark_cancelled() {
    allocation_.cancel_requested = true;
    save_job(ledger_, allocation_);
    add_change(ledger_, allocation_.id, site_.now(), "cancelled, since no task was left in it");
  }

  const Site& site_;
  Ledger& ledger_;
  Pack pack_;
  Job allocation_;
  TaskBook book_;
};

// It opens the file, since NFS may answer stat() from a cache.
bool has_unread_records(const Pack& pack) {
  const os::Descriptor file(open(records_in(pack.folder).c_str(), O_RDONLY | O_CLOEXEC));
  return file && lseek(file.get(), 0, SEEK_END) > pack.read_bytes;
}

// A pack that waits in the queue, or runs without news, costs a pass no write lock.
bool has_news(Ledger& ledger, const Pack& pack, const Job& allocation) {
  return is_final(allocation.state) || !unfinished_tasks(ledger, allocation, TaskChoice::recalled).empty() ||
         (allocation.attempts > 0 && has_unread_records(pack));
}

// True if an agent has yet to answer.
bool follow_each(const Site& site, const std::set<JobId>& packs, std::span<const Job> withdrawn,
                 std::set<JobId>& to_cancel) {
  Ledger& ledger = site.ledger();
  ProfileSites sites(site);
  LedgerAdvisor advisor(site);
  bool is_asked = false;
  for (const JobId id : packs) {
    const std::optional<Pack> seen = find_pack(ledger, id);
    const std::optional<Job> allocation = find_job(ledger, id);
    if (!seen || seen->closed || !allocation) continue;
    const Site& own = sites.of(allocation->profile);
    PackFollower::Result result;
    try {
      if (withdrawn.empty() && !has_news(ledger, *seen, *allocation)) continue;
      ledger.transact([&] {
        if (auto pack = find_pack(ledger, id); pack && !pack->closed)
          result = PackFollower(own, std::move(*pack), advisor).run(withdrawn);
      });
    } catch (const Error& error) {
      site.note(fmt::format("pack {}: {}", id, error.what()));
      continue;
    }
    forget_environments(own, result.environments);
    is_asked = is_asked || result.is_asked;
    if (result.is_to_be_cancelled) to_cancel.insert(id);
  }
  return is_asked;
}

}  // namespace

std::set<JobId> follow_packs(const Site& site, const std::set<JobId>& packs) {
  std::set<JobId> to_cancel;
  if (!packs.empty()) follow_each(site, packs, {}, to_cancel);
  return to_cancel;
}

std::set<JobId> consult_packs(const Site& site, const std::set<JobId>& packs,
                              std::span<const Job> withdrawn) {
  constexpr Milliseconds pause = 400ms;
  std::set<JobId> to_cancel;
  for (Milliseconds waited{};
       !packs.empty() && follow_each(site, packs, withdrawn, to_cancel) && waited < answer_patience;
       waited += pause)
    site.clock().sleep_for(pause);
  return to_cancel;
}

}  // namespace rq
