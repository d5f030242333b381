// Replaces the few functions through which a parser's caller would reach the machine.
#include <algorithm>
#include <cstdio>

#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/scheduler/slurm/status/framing.hpp"
#include "targets.hpp"

namespace rq {
namespace {

std::string current_transcript;

bool is_header_of(std::string_view header, const std::string& program, const std::string& arguments) {
  const auto words = split_words(header);
  return words.size() > 1 && words[1] == program &&
         std::all_of(words.begin() + 2, words.end(), [&](auto word) { return contains(arguments, word); });
}

}  // namespace

void fuzz::use_transcript(std::string_view transcript) { current_transcript = transcript; }

os::CommandResult os::run(const Command& command) {
  CommandResult result{.end = CommandResult::End::exited, .program = Path(command.argv.at(0)).filename()};
  const std::string arguments = " " + join(command.argv, " ");
  const std::string_view all = current_transcript;
  for (std::size_t at = all.find("\n$"); at != std::string_view::npos;) {
    const std::size_t next = all.find("\n$", at + 1);
    const auto [header, body] = split_once(all.substr(at + 1, next - at), '\n');
    at = next;
    if (!is_header_of(header, result.program, arguments)) continue;
    // Transcripts have a plain bar where Slurm was asked for a separator of rq's choice.
    const std::string separator = slurm::random_separator();
    result.status = header.starts_with("$!") ? 1 : 0;
    (result.ok() ? result.out : result.err) =
        contains(arguments, separator) ? replace_all(body, "|", separator) : body;
    return result;
  }
  static const bool traces = !variable("RQ_FUZZ_TRACE").empty();
  if (traces) std::printf("unanswered:%s\n", arguments.c_str());
  return result;
}

std::string os::random_token() { return "0123456789abcdef"; }
void os::sleep_for(Milliseconds /*duration*/) {}
Bytes os::measure(const Path& /*path*/) { return GiB; }

}  // namespace rq
