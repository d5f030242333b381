#include "rq/watch/news.hpp"

#include <memory>

#include "rq/alerts/heartbeat.hpp"
#include "rq/alerts/store.hpp"
#include "rq/site/stand_in_scheduler.hpp"
#include "rq/watch/report.hpp"
#include "simulator/machine.hpp"
#include "support/test.hpp"

namespace rq {
namespace {

struct OneProcess : os::Processes {
  std::string self() const override { return "login/boot/7/0"; }
  os::Liveness liveness_of(std::string_view /*identity*/) const override { return liveness; }

  os::Liveness liveness = os::Liveness::unknown;
};

// Its scheduler throws when it is called.
struct WatchedSite {
  std::shared_ptr<simulator::SimulatedClock> clock = std::make_shared<simulator::SimulatedClock>();
  std::shared_ptr<OneProcess> processes = std::make_shared<OneProcess>();
  Site site{{.profile = std::make_shared<Profile>(),
             .name = "test",
             .scheduler = std::make_shared<StandInScheduler>(nullptr, "the scheduler was called"),
             .ledger = Ledger::scratch(),
             .clock = clock,
             .processes = processes}};

  News news_after(Seconds delay, const PassReport& report = {}) const {
    clock->set(clock->since_epoch() + delay);
    return take_news(site, report, sound_alerts(site, report));
  }
};

Strings event_kinds(const News& news) {
  Strings kinds;
  for (const Event& event : news.events) kinds.push_back(event.kind);
  return kinds;
}

TEST_CASE_METHOD(WatchedSite, "A heartbeat is lost after its timeout, or at once if its process is dead",
                 "[watch]") {
  HeartbeatWriter heartbeat(site, "manager");
  heartbeat.beat();
  CHECK_FALSE(heartbeat.is_due());
  CHECK(news_after(5min).events.empty());
  CHECK(heartbeat.is_due());
  CHECK(site_status(site).processes.at(0).since_beat == 5min);
  CHECK(event_kinds(news_after(1s)) == Strings{"heartbeat_lost"});
  CHECK(news_after(1h).events.empty());

  heartbeat.beat();
  processes->liveness = os::Liveness::dead;
  CHECK_FALSE(site_status(site).processes.at(0).alive);
  CHECK(event_kinds(news_after(0s)) == Strings{"process_recovered", "heartbeat_lost"});
}

TEST_CASE_METHOD(WatchedSite, "An outage is said once, and is an alert once it has lasted", "[watch]") {
  const PassReport silent{.unreachable = "no controller"};
  CHECK(news_after(0s, silent).faults == Strings{"no controller"});
  CHECK(peek_news(site, silent, {}).faults == Strings{"no controller"});
  const News later = news_after(14min, {.unreachable = "other words"});
  CHECK(later.faults.empty());
  CHECK(later.events.empty());
  CHECK(event_kinds(news_after(1min, silent)) == Strings{"scheduler_unreachable"});
  CHECK(event_kinds(news_after(1min)) == Strings{"scheduler_recovered"});
  CHECK(news_after(1min, silent).faults == Strings{"no controller"});
}

TEST_CASE_METHOD(WatchedSite, "The notices of release 0.1.0 still stand", "[watch]") {
  for (const char* const name : {"outage", "announced outage", "said:scheduler:silent"})
    post_notice(site.ledger(), site.name(), {name, site.now()});
  const News news = news_after(1h, {.unreachable = "no controller"});
  CHECK(news.faults.empty());
  CHECK(news.events.empty());
  CHECK(event_kinds(news_after(0s)) == Strings{"scheduler_recovered"});
}

TEST_CASE_METHOD(WatchedSite, "A status has a heading even where the site has no name", "[watch]") {
  Site::Parts parts = site.parts();
  parts.name = any_site;
  CHECK(status_heading(site_status(Site(parts))) ==
        "unknown site: no unfinished jobs; the scheduler has not been asked yet");
}

}  // namespace
}  // namespace rq
