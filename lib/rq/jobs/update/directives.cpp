#include "rq/jobs/update/directives.hpp"

#include <algorithm>

#include "rq/jobs/dispatch/outgoing.hpp"

namespace rq {
namespace {

constexpr std::string_view record_mark = "\x1f";

// "--nice" of "--nice=5", "-p" of "-p 10", and "-l scratch" of "-l scratch=1".
std::string_view subject_of(std::string_view option) {
  return trim(split_once(option, contains(option, "=") ? '=' : ' ').first);
}

bool sets_the_same(const Strings& options, const std::string& option) {
  return std::ranges::count(options, subject_of(option), subject_of) > 0;
}

Strings without(Strings list, const Strings& others) {
  std::erase_if(list, [&](const std::string& item) { return has(others, item); });
  return list;
}

}  // namespace

std::string directives_record(const Strings& written) {
  return std::string(record_mark) + join(written, record_mark);
}

DirectiveEdits own_edits(const Scheduler& scheduler, const JobSpec& spec, const Strings& options) {
  DirectiveEdits edits;
  for (const std::string& option : without(options, spec.directives)) {
    (scheduler.can_edit(option, false) ? edits.possible : edits.impossible).push_back(option);
  }
  return edits;
}

DirectiveEdits profile_edits(const Site& site, const Job& before, const Job& after,
                             const ResolvedRequest& resolved, const Queue& queue, const JobSpec& spec) {
  if (before.sent_directives.empty()) return {};
  Strings was = word_list(before.sent_directives, record_mark);
  Strings now = written_directives(resolved, queue);
  // The directives of the old and the new queue are changed by the move itself.
  if (const Queue* const left = site.profile().find_queue(before.queue); left != nullptr && left != &queue) {
    was = without(std::move(was), left->directives);
    now = without(std::move(now), queue.directives);
  }
  if (was == now) return {};
  const Scheduler& scheduler = site.scheduler();
  const Placeholders told = size_as_told(resolved, &queue, *after.grant);
  const Directives had = scheduler.read_directives(told.fill_each(was));
  const Directives gets = scheduler.read_directives(told.fill_each(now));
  DirectiveEdits edits;
  if (had.output != gets.output && spec.output.empty()) edits.impossible.emplace_back("the output file");
  for (const std::string& option : without(had.options, gets.options)) {
    if (!sets_the_same(gets.options, option))
      (scheduler.can_edit(option, true) ? edits.possible : edits.impossible).push_back(option);
  }
  for (const std::string& option : without(gets.options, had.options)) {
    (scheduler.can_edit(option, false) ? edits.possible : edits.impossible).push_back(option);
  }
  // The user's own options still have the last word.
  for (const std::string& own : spec.directives) {
    if (sets_the_same(edits.possible, own)) edits.possible.push_back(own);
  }
  return edits;
}

void replace_options(JobSpec& spec, const Strings& options) {
  // One that is a list of several settings stays for the sake of the others.
  std::erase_if(spec.directives, [&](const std::string& own) {
    return std::ranges::count(own, '=') == 1 && sets_the_same(options, own);
  });
  spec.directives = concat(without(std::move(spec.directives), options), options);
}

}  // namespace rq
