#include "rq/os/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/files.hpp"

namespace rq::os {
namespace {

struct Process {
  pid_t parent = 0;
  bool is_helper = false;
  Bytes resident;
  Milliseconds own_cpu{};
  Milliseconds children_cpu{};
};

// Empty for a process that has ended or is not ours to look at.
std::string proc_text(pid_t pid, std::string_view name) {
  try {
    return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
  } catch (const Error&) {
    return "";
  }
}

std::vector<pid_t> pids_in(const Path& folder) {
  std::vector<pid_t> pids;
  try {
    for (const std::string& name : list_folder(folder)) {
      if (const auto pid = to_integer(name)) pids.push_back(static_cast<pid_t>(*pid));
    }
  } catch (const Error&) {
    return {};
  }
  return pids;
}

std::optional<Process> read_process(pid_t pid) {
  // Counted from the field after the name, which may itself hold spaces and brackets.
  enum Field : std::size_t { parent = 1, user = 11, system, children_user, children_system, pages = 21 };
  const std::string text = proc_text(pid, "stat");
  const std::string_view named = split_once(text, '(').second;
  const std::size_t name_length = named.rfind(')');
  const auto fields = split_words(named.substr(name_length + 1));
  if (fields.size() <= pages) return std::nullopt;
  const auto number = [&](Field field) { return to_integer(fields[field]).value_or(0); };
  const auto time = [&](Field field) { return Milliseconds{number(field) * 1000 / sysconf(_SC_CLK_TCK)}; };
  const std::string_view name = named.substr(0, name_length);
  return Process{.parent = static_cast<pid_t>(number(parent)),
                 .is_helper = name == runner_name || name == shepherd_name,
                 .resident = Bytes{sysconf(_SC_PAGESIZE)} * number(pages),
                 .own_cpu = time(user) + time(system),
                 .children_cpu = time(children_user) + time(children_system)};
}

// Asks the kernel where it keeps lists of children, and otherwise reads every process once.
class ChildFinder {
 public:
  ChildFinder() {
    if (file_exists("/proc/thread-self/children")) return;
    for (const pid_t pid : pids_in("/proc")) {
      if (const auto process = read_process(pid)) scanned_[process->parent].push_back(pid);
    }
  }

  std::vector<pid_t> children_of(pid_t pid) {
    if (!scanned_.empty()) return scanned_[pid];
    std::vector<pid_t> children;
    for (const pid_t thread : pids_in(fmt::format("/proc/{}/task", pid))) {
      const std::string list = proc_text(pid, fmt::format("task/{}/children", thread));
      for (const std::string_view word : split_words(list)) {
        if (const auto child = to_integer(word)) children.push_back(static_cast<pid_t>(*child));
      }
    }
    return children;
  }

 private:
  std::map<pid_t, std::vector<pid_t>> scanned_;
};

ProcessTree tree_from(std::vector<pid_t> unvisited, ChildFinder& finder) {
  ProcessTree tree;
  std::set<pid_t> seen;
  while (!unvisited.empty()) {
    const pid_t pid = unvisited.back();
    unvisited.pop_back();
    const auto process = seen.insert(pid).second ? read_process(pid) : std::nullopt;
    if (!process || process->is_helper) continue;
    tree.members.push_back(pid);
    tree.resident += process->resident;
    tree.cpu += process->own_cpu + process->children_cpu;
    for (const pid_t child : finder.children_of(pid)) unvisited.push_back(child);
  }
  return tree;
}

std::vector<pid_t> marked_pids(std::string_view entry) {
  std::vector<pid_t> marked = pids_in("/proc");
  std::erase_if(marked, [&](pid_t pid) {
    return !has(Environment::from_serialized(proc_text(pid, "environ")).entries(), entry);
  });
  return marked;
}

// From a line such as "RssAnon:   120 kB".
std::optional<Bytes> memory_field(std::string_view text, std::string_view name) {
  const std::size_t at = text.find(name);
  if (at == std::string_view::npos) return std::nullopt;
  const auto count = to_integer(trim(split_once(text.substr(at + name.size()), 'k').first));
  return count ? std::optional{KiB * *count} : std::nullopt;
}

}  // namespace

std::vector<pid_t> children_of(pid_t pid) { return ChildFinder().children_of(pid); }

ProcessTree tree_of(std::vector<pid_t> roots) {
  ChildFinder finder;
  return tree_from(std::move(roots), finder);
}

void ProcessTree::send(int signal) const {
  for (const pid_t pid : members) kill(pid, signal);
}

ProcessTree tree_below(pid_t root) {
  const Milliseconds waited_for = read_process(root).value_or(Process{}).children_cpu;
  ChildFinder finder;
  ProcessTree tree = tree_from(finder.children_of(root), finder);
  tree.cpu += waited_for;
  return tree;
}

ProcessTree tree_marked(std::string_view entry) { return tree_of(marked_pids(entry)); }

std::vector<pid_t> marked_roots(std::string_view entry) {
  const std::vector<pid_t> marked = marked_pids(entry);
  std::vector<pid_t> roots = marked;
  std::erase_if(roots, [&](pid_t pid) {
    return std::ranges::count(marked, read_process(pid).value_or(Process{}).parent) > 0;
  });
  return roots;
}

ProcessMemory memory_of(const std::vector<pid_t>& processes) {
  // The kernel walks every page to tell what is shared, so it is asked only where that can matter.
  constexpr Bytes worth_sharing = MiB * 4;
  ProcessMemory memory;
  std::map<pid_t, Bytes> large;
  for (const pid_t pid : processes) {
    const std::string status = proc_text(pid, "status");
    const Bytes mapped = memory_field(status, "RssFile:").value_or(Bytes{});
    const Bytes held = memory_field(status, "VmRSS:").value_or(mapped) - mapped;
    memory.most_mapped = std::max(memory.most_mapped, mapped);
    (held < worth_sharing ? memory.held : large[pid]) += held;
  }
  for (const auto& [pid, held] : large) {
    const std::string shares = large.size() > 1 ? proc_text(pid, "smaps_rollup") : "";
    const auto share = memory_field(shares, "Pss:");
    memory.held +=
        share ? std::min(*share - memory_field(shares, "Pss_File:").value_or(Bytes{}), held) : held;
  }
  return memory;
}

}  // namespace rq::os
