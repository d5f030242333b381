#include "rq/site/site.hpp"

#include "rq/ledger/sites.hpp"

namespace rq {

Seconds Site::poll_interval() const {
  const auto& written = profile().site.poll_interval;
  return written ? *written : scheduler().traits().poll_interval;
}

void require_scheduler(const Site& site) {
  if (!site.outage().empty()) throw UnreachableError(site.outage());
}

void register_site(const Site& site) {
  if (site.outage().empty()) remember_site(site.ledger(), site.name(), site.backend().name);
}

}  // namespace rq
