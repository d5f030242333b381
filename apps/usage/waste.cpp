#include "rq/usage/waste_report.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

Exit run_waste(Program& program) {
  Flags flags("rq-usage waste", "Show what jobs held and did not use, worst first, and what to change.",
              "rq-usage waste [--by KEY,..] [SELECTOR]");
  WasteOptions options;
  RangeFlags range;
  flags.add("--by", "KEY,..", "job (the default), class, queue, name, account, user, state, pool or site",
            [&](const std::string& text) {
              options.keys = parse_waste_keys(join(options.keys, ",") + "," + text);
            });
  flags.add("--sort", "WHAT", "wasted (the default), idle, mem or failed",
            [&](const std::string& text) { options.order = parse_waste_order(text); });
  flags.add("--top", "N", "Only the worst N, or all; 20 in aligned text",
            [&](const std::string& text) { options.top = text == "all" ? 0 : parse_count(text, 1); });
  add_range_flags(flags, range);
  const Flags::Parsed parsed = program.parse(flags);
  program.offer_columns(waste_columns(options.keys));
  Site site = program.site(Writes::cache);
  print_waste(site, scope_of(site, parsed, range), options, program.output());
  return Exit::done;
}

}  // namespace rq::cli
