#include "rq/alerts/wording.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "rq/os/identity.hpp"

namespace rq {
namespace {

// The message itself, or "2 jobs failed, 1 pool paused".
std::string alert_summary(const std::vector<Event>& events) {
  if (events.size() == 1) return printable(split_once(events.front().message, '\n').first);
  std::map<std::string, Count> kinds;
  for (const Event& event : events) ++kinds[event.kind];
  Strings parts;
  for (const auto& [kind, count] : kinds) {
    const auto [noun, outcome] = split_once(kind, '_');
    const std::string things =
        noun == "process" && count > 1 ? fmt::format("{} processes", count) : counted(count, noun);
    parts.push_back(fmt::format("{} {}", things, outcome));
  }
  return join(parts, ", ");
}

std::string shortened_subject(std::string text) {
  // A path is for the body.
  text.erase(std::min(text.rfind("; its log"), text.size()));
  constexpr std::size_t longest = 150;
  if (text.size() <= longest) return text;
  std::size_t end = longest;
  while (end > 0 && utf8_length(std::string_view(text).substr(end)) == 0) --end;
  return text.substr(0, end) + "...";
}

std::string alert_body(const std::vector<Event>& events) {
  constexpr Count most_jobs = 50;
  std::string body;
  Count jobs = 0;
  for (const Event& event : events) {
    if (is_about_a_job(event) && ++jobs > most_jobs) continue;
    body += fmt::format("{}  {}\n", format_instant(event.time), printable(event.message));
    for (const std::string_view line : split_lines(event.detail))
      body += fmt::format("    {}\n", printable_lines(line));
  }
  if (jobs > most_jobs)
    body += fmt::format("and {}; see rq-usage jobs\n", counted(jobs - most_jobs, "more job"));
  return body;
}

}  // namespace

bool is_about_a_job(const Event& event) { return event.kind.starts_with("job_"); }

Mail alert_mail(const std::string& site, const std::vector<Event>& events) {
  return {.subject = fmt::format("[rq{}] {}", site == any_site ? "" : " " + site,
                                 shortened_subject(alert_summary(events))),
          .text = fmt::format("{}\nFrom rq-watch, for {} on {}.\n", alert_body(events), os::login_name(),
                              os::host_name())};
}

std::string alert_json(const std::string& site, const std::vector<Event>& events) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const auto common = [&](std::string Event::* field) {
    const std::string& first = events.front().*field;
    const bool same = std::ranges::all_of(events, [&](const Event& event) { return event.*field == first; });
    return same ? first : "";
  };
  Json list = Json::array();
  for (const Event& event : events) {
    list.push_back({{"id", event.id},
                    {"name", event.subject},
                    {"time", to_epoch(event.time)},
                    {"kind", event.kind},
                    {"message", event.message},
                    {"detail", or_null(event.detail)}});
  }
  const std::string kind = common(&Event::kind);
  const Json message{{"type", "event"},
                     {"name", or_null(common(&Event::subject))},
                     {"time", to_epoch(events.back().time)},
                     {"kind", kind.empty() ? "several" : kind},
                     {"message", alert_summary(events)},
                     {"text", alert_body(events)},
                     {"site", or_null(site == any_site ? "" : site)},
                     {"host", os::host_name()},
                     {"count", events.size()},
                     {"events", std::move(list)}};
  return message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace rq
