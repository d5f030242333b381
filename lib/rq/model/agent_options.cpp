#include "rq/model/agent_options.hpp"

#include <array>
#include <csignal>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/strings.hpp"

namespace rq {
namespace {

struct SignalName {
  std::string_view name;
  int number;
};

constexpr auto warning_signals = std::to_array<SignalName>({{"usr1", SIGUSR1},
                                                            {"usr2", SIGUSR2},
                                                            {"term", SIGTERM},
                                                            {"int", SIGINT},
                                                            {"hup", SIGHUP},
                                                            {"quit", SIGQUIT},
                                                            {"alrm", SIGALRM},
                                                            {"urg", SIGURG},
                                                            {"xcpu", SIGXCPU}});

int warning_signal_named(std::string_view text) {
  const std::string name = lower_case(text);
  for (const auto& [known, number] : warning_signals) {
    if (name == known || name == fmt::format("sig{}", known) || to_integer(name) == number) return number;
  }
  throw InputError(
      in_quotes(text) +
      " is not a signal that rq can warn with; use USR1, USR2, TERM, INT, HUP, QUIT, ALRM, URG or XCPU");
}

}  // namespace

void overlay(AgentOptions& base, const AgentOptions& top) {
  const auto take = [&](auto... members) {
    ((base.*members = top.*members ? top.*members : base.*members), ...);
  };
  take(&AgentOptions::pack, &AgentOptions::pack_cores, &AgentOptions::continues,
       &AgentOptions::warning_signal, &AgentOptions::warning_lead, &AgentOptions::measure);
}

Seconds parse_pack_length(std::string_view text) {
  return trim(text) == "0" || equal_ignoring_case(trim(text), "none") ? 0s : parse_duration(text);
}

void set_warning(AgentOptions& options, std::string_view text) {
  const auto [signal, lead] = split_once(trim(text), '@');
  if (lead.empty())
    throw InputError(in_quotes(text) + " lacks a signal or a time before the limit; write it as USR1@5m");
  options.warning_signal = warning_signal_named(signal);
  options.warning_lead = parse_duration(lead);
  if (options.warning_lead <= 0s) throw InputError("the warning has to come before the limit, as in USR1@5m");
}

}  // namespace rq
