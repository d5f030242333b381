#include "rq/model/lifecycle.hpp"

#include <set>

#include "rq/ledger/reasons.hpp"
#include "support/test.hpp"

namespace rq {
namespace {

constexpr Instant lifecycle_noon = from_epoch(1'800'000'000);

Job job_in(State state) { return {.state = GuardedState(state), .key = "k", .key_part = 0, .submission = 7}; }

}  // namespace

TEST_CASE("a change that is not in the table is refused, and changes nothing", "[lifecycle]") {
  Job job = job_in(State::running);
  CHECK_THROWS_AS(change_state(job, {Trigger::reserved, State::submitting}), std::logic_error);
  CHECK_THROWS_AS(give_back(job, true, {}, lifecycle_noon), std::logic_error);
  CHECK(job == job_in(State::running));
  CHECK_FALSE(is_transition(Trigger::observed, State::deferred, State::running));
  CHECK_FALSE(is_transition(Trigger::retried, State::cancelled, State::deferred));
}

TEST_CASE("a job that is given back waits, or ends and frees its key", "[lifecycle]") {
  Job waiting = job_in(State::submitting);
  give_back(waiting, true, Reason::quoting("down"), lifecycle_noon);
  CHECK((waiting.state == State::deferred && !waiting.settled && !waiting.submission && waiting.key_part));

  Job rejected = job_in(State::submitting);
  give_back(rejected, false, Reason::quoting("no"), lifecycle_noon);
  CHECK((rejected.state == State::rejected && rejected.settled && !rejected.key_part));
  CHECK(rejected.ended == lifecycle_noon);
}

TEST_CASE("a lost job that turns out unsent waits again, unless its key may be another's", "[lifecycle]") {
  Job keyed = job_in(State::lost);
  keyed.ended = lifecycle_noon;
  Job plain = keyed;
  plain.key.clear();
  give_back(keyed, true, {}, lifecycle_noon);
  give_back(plain, true, {}, lifecycle_noon);
  CHECK(keyed.state == State::rejected);
  CHECK((plain.state == State::deferred && !plain.ended));
}

TEST_CASE("each reason is stored as a code of its own, and reads back", "[lifecycle]") {
  std::set<std::string> codes;
  for (int kind = 0; kind <= static_cast<int>(Reason::Kind::retry_failed); ++kind) {
    const Reason reason{static_cast<Reason::Kind>(kind), "two words"};
    CHECK(reason_from_stored(stored_form(reason)) == reason);
    CHECK(codes.insert(stored_form(reason)).second);
  }
}

TEST_CASE("the sentences in a ledger of 0.1.0 are understood, and shown as they were", "[lifecycle]") {
  CHECK(reason_from_stored("a limit is full").kind == Reason::Kind::limit_full);
  for (const char* const sentence :
       {"a limit is full", "waits for other jobs", "fits no queue now", "retry after timeout", "Priority"})
    CHECK(describe(reason_from_stored(sentence)) == sentence);
}

}  // namespace rq
