#include "rq/watch/news.hpp"

#include "rq/alerts/conditions.hpp"
#include "rq/alerts/delivery.hpp"
#include "rq/ledger/sites.hpp"

namespace rq {
namespace {

std::vector<std::pair<FaultTopic, Strings>> faults_by_topic(const Site& site, const PassReport& report,
                                                            const Strings& undelivered) {
  const std::string silence = scheduler_fault(site, report);
  return {{FaultTopic::scheduler, silence.empty() ? Strings{} : Strings{silence}},
          {FaultTopic::pass, report.warnings},
          {FaultTopic::delivery, undelivered}};
}

}  // namespace

std::string scheduler_fault(const Site& site, const PassReport& report) {
  if (!report.unreachable.empty()) return report.unreachable;
  const auto record = find_site(site.ledger(), site.name());
  return record && record->failing_since ? record->last_error : "";
}

Strings sound_alerts(const Site& site, const PassReport& report) {
  raise_alerts(site, scheduler_fault(site, report));
  Strings undelivered = deliver_events(site, site.name(), site.profile().notify.gather.value_or(0s));
  if (scheduler_fault(site, report).empty()) forget_faults(site, FaultTopic::scheduler);
  if (report.listed && report.warnings.empty()) forget_faults(site, FaultTopic::pass);
  if (delivery_faults(site).empty()) forget_faults(site, FaultTopic::delivery);
  return undelivered;
}

News peek_news(const Site& site, const PassReport& report, const Strings& undelivered) {
  News news{.events = events_due(site.ledger(), site.name(), Outlet::output)};
  std::erase_if(news.events, is_routine);
  for (const auto& [topic, faults] : faults_by_topic(site, report, undelivered))
    news.faults.insert(news.faults.end(), faults.begin(), faults.end());
  return news;
}

News take_news(const Site& site, const PassReport& report, const Strings& undelivered) {
  News news;
  for (const auto& [topic, faults] : faults_by_topic(site, report, undelivered)) {
    for (std::string& fault : take_unsaid_faults(site, topic, faults))
      news.faults.push_back(std::move(fault));
  }
  news.events = take_unshown_events(site.ledger(), site.name());
  std::erase_if(news.events, is_routine);
  return news;
}

void mark_shown(const Site& site, const std::vector<Event>& events) {
  if (!events.empty()) settle_events(site.ledger(), site.name(), Outlet::output, events.back().id);
}

}  // namespace rq
