#include "rq/scheduler/script/wrapper.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/shell.hpp"
#include "rq/scheduler/script/await_files.hpp"

// The script keeps its own names under _rq_, and must run under bash 4.2.
namespace rq {
namespace {

constexpr std::string_view update_file_name = "updates.sh";

constexpr std::string_view wrapper_opening = R"(_rq_options=$SHELLOPTS
set +aeuvxC
_rq_fail() { printf 'rq: %s\n' "$1" >&2; exit 1; }
)";

// An RQ_ID means that the job was submitted from another, whose class or pool may have set more.
constexpr std::string_view wrapper_cleaning =
    R"(for _rq_name in ${RQ_ID+"${!RQ_@}"} RQ_{INDEX,CORES,MEM_MB,GPUS,NODES,TIME_S}; do
  case $_rq_name in RQ_PROFILE | RQ_LEDGER) ;; *) unset "$_rq_name" ;; esac
done
)";

// The trap also catches a prologue that calls exit.
constexpr std::string_view wrapper_prologue = R"(  if [[ $_rq_prologue ]]; then
    trap '_rq_fail "the prologue failed with status $?, so the job did not start; see prologue in the profile"' EXIT
    eval "$_rq_prologue" </dev/null || exit
    trap - EXIT ERR DEBUG RETURN
    set +aeu
  fi
)";

constexpr std::string_view wrapper_agent = R"(  if [[ -x $_rq_agent ]]; then
    _rq_command=("${_rq_agent[@]}" "${_rq_command[@]}")
  elif [[ $_rq_agent ]]; then
    printf 'rq: this node cannot run %s, so --warn and --measure have no effect on this job\n' "$_rq_agent" >&2
  fi
)";

// Each start adds a character to the file.
constexpr std::string_view wrapper_start_counter =
    R"(; {{ printf x >>{0}; read -r _rq_starts <{0}; }} 2>/dev/null; )"
    R"(((RQ_ATTEMPT += ${{#_rq_starts}} - !!${{#_rq_starts}})))";

// For a job with epilogues, whose wrapper stays behind. The job is polled for the reason that is given at
// wrapper_recorder.
constexpr std::string_view wrapper_epilogues = R"(_rq_await_job() {
  for _rq_name in TERM INT HUP USR1 USR2 QUIT XCPU; do trap "kill -s $_rq_name $1 2>/dev/null" $_rq_name; done
  coproc _rq_timer { trap '' TERM INT HUP USR1 USR2 QUIT XCPU; read -r; } 2>/dev/null
  while kill -0 "$1"; do
    read -r -t 0.1 -u "${_rq_timer[0]}"
    (($? > 128)) || command -p sleep 1
  done 2>/dev/null
  wait "$1" 2>/dev/null
  _rq_status=$?
  for _rq_epilogue in "${_rq_epilogues[@]}"; do
    (export RQ_EXIT_STATUS=$_rq_status; eval "$_rq_epilogue") </dev/null ||
      printf 'rq: an epilogue failed with status %s; see epilogue in the profile\n' "$?" >&2
  done
  exit "$_rq_status"
}
)";

// An exported SHELLOPTS follows the shell's options, so they are put back.
constexpr std::string_view wrapper_exec = R"(_rq_exec() {
  set -- "${_rq_command[@]}"
  eval "unset \"\${!_rq_@}\"; set +o ${SHELLOPTS//:/ +o } -o ${_rq_options//:/ -o }"
  exec -- "$@"
}
)";

constexpr std::string_view wrapper_start = R"(  [[ $_rq_epilogues ]] || _rq_exec
  (trap - INT QUIT; export RQ_WRAPPER_PID=$$; _rq_exec) <&0 &
  _rq_await_job $!
)";

// The heartbeat overwrites the record's first line, and ends when the wrapper's end of its pipe closes,
// however the wrapper dies. run_record.cpp reads the result.
// The job is polled, with `read` as a sleep that needs no process: when a trap interrupts `wait` just as the
// job dies, as at a cancellation, bash loses the job's status and waits for ever.
constexpr std::string_view wrapper_recorder =
    R"(printf -v _rq_record '%s/run-%s-%(%s)T-%s' {folder} "$RQ_ID" -1 $$
_rq_note() {{ printf "$@" >>"$_rq_record"; }} 2>/dev/null
_rq_beat() {{ printf 'alive %(%s)T\n' -1 1<>"$_rq_record"; }} 2>/dev/null
_rq_forward() {{ _rq_signal=$1; _rq_note 'signal %s\n' "$1"; kill -s "$1" "$_rq_child" 2>/dev/null; }}
_rq_beat
_rq_note 'started %(%s)T\ncores %s\n' -1 "{cores}"
_rq_child= _rq_signal=
for _rq_name in TERM INT HUP USR1 USR2 QUIT XCPU; do trap "_rq_forward $_rq_name" $_rq_name; done
(trap - INT QUIT; _rq_job) <&0 &
_rq_child=$! _rq_early=$_rq_signal
[[ $_rq_early ]] && kill -s "$_rq_early" "$_rq_child"
coproc _rq_heart {{
  trap '' TERM INT HUP USR1 USR2 QUIT XCPU
  while read -r -t {heartbeat}; (($? > 128)); do _rq_beat; done
}} 2>/dev/null
_rq_pipe=${{_rq_heart[1]}}
while kill -0 "$_rq_child"; do
  read -r -t 0.1 -u "${{_rq_heart[0]}}"
  (($? > 128)) || command -p sleep 1
done 2>/dev/null
wait "$_rq_child" 2>/dev/null
_rq_status=$?
{{ times >>"$_rq_record"; }} 2>/dev/null
_rq_note 'ended %(%s)T %s\n' -1 "$_rq_status"
[[ $_rq_pipe ]] && exec {{_rq_pipe}}>&-
wait
exit "$_rq_status"
)";

// The patterns of a `case 1 in` that match when `variable` is one of the ascending `values`.
std::string case_patterns(std::string_view variable, std::span<const Count> values) {
  Strings patterns;
  for (const IndexRange& range : index_ranges(values)) {
    std::string test = range.size() == 1
                           ? fmt::format("{} == {}", variable, range.first)
                           : fmt::format("{0} >= {1} && {0} <= {2}", variable, range.first, range.last);
    if (range.size() > 1 && range.step > 1) {
      test += fmt::format(" && {} % {} == {}", variable, range.step, range.first % range.step);
    }
    patterns.push_back("$((" + test + "))");
  }
  return join(patterns, " | ");
}

// A setting is only noted here and applied later, so that an update leaves nothing of the old one.
std::string setting_statement(const JobSetting& setting) {
  return fmt::format("_rq_variables=({}) _rq_prologue={} _rq_epilogues=({})",
                     shell_join(setting_variables(setting)), shell_quote(setting.prologue),
                     shell_join(setting.epilogues));
}

using TaskList = std::vector<const WrappedTask*>;

// Runs each task's own statement, which is written once however many tasks share it.
template <typename Describe>
std::string statement_by_task(const TaskList& tasks, Describe statement_of) {
  std::map<std::string, std::vector<Count>> indices;
  std::vector<decltype(indices)::const_iterator> in_order;
  for (const WrappedTask* task : tasks) {
    const auto [entry, is_new] = indices.try_emplace(statement_of(*task));
    if (is_new) in_order.emplace_back(entry);
    entry->second.push_back(task->array_index.value_or(0));
  }
  if (indices.size() == 1) return indices.begin()->first + "\n";
  std::string text = "case 1 in\n";
  for (const auto& entry : in_order) {
    text += fmt::format("  {}) {} ;;\n", case_patterns("_rq_index", entry->second), entry->first);
  }
  return text + "esac\n";
}

// What changes from one task to the next: index, id and ordinal.
struct TaskStride {
  Count index = 0;
  Count id = 0;
  Count ordinal = 0;
  bool same_kind = true;

  bool operator==(const TaskStride&) const = default;
};

TaskStride stride_between(const WrappedTask& from, const WrappedTask& to) {
  return {*to.array_index - *from.array_index, to.id - from.id,
          to.ordinal.value_or(0) - from.ordinal.value_or(0),
          from.ordinal.has_value() == to.ordinal.has_value()};
}

// Bash for a value that is `first` at index `origin`, and grows by `growth` for each `step` of the index.
std::string value_along(Count first, Count growth, Count origin, Count step) {
  if (growth == 0) return std::to_string(first);
  std::string steps = origin == 0 ? "_rq_index" : fmt::format("(_rq_index - {})", origin);
  if (step != 1) steps += fmt::format(" / {}", step);
  if (growth != 1) steps += fmt::format(" * {}", growth);
  return fmt::format("$(({} + {}))", first, steps);
}

std::string identity_statement(const WrappedTask& first, const TaskStride& stride) {
  const Count origin = first.array_index.value_or(0);
  std::string text = "export RQ_ID=" + value_along(first.id, stride.id, origin, stride.index);
  if (first.ordinal) text += " RQ_INDEX=" + value_along(*first.ordinal, stride.ordinal, origin, stride.index);
  return text;
}

// Bash that sets RQ_ID and RQ_INDEX, with one `case` arm for each stretch of tasks whose numbers advance
// evenly.
std::string identity_by_task(const TaskList& tasks, const std::string& index_variable) {
  if (!tasks.front()->array_index) return identity_statement(*tasks.front(), {}) + "\n";
  std::string text = fmt::format(
      "_rq_index=-1\n[[ ${0} =~ ^[0-9]+$ ]] && _rq_index=$((10#${0}))\ncase 1 in\n", index_variable);
  for (std::size_t at = 0; at < tasks.size();) {
    const WrappedTask& first = *tasks[at];
    std::vector<Count> indices{*first.array_index};
    TaskStride stride;
    for (++at; at < tasks.size(); ++at) {
      const TaskStride next = stride_between(*tasks[at - 1], *tasks[at]);
      if (!next.same_kind || (indices.size() > 1 && next != stride)) break;
      stride = next;
      indices.push_back(*tasks[at]->array_index);
    }
    text +=
        fmt::format("  {}) {} ;;\n", case_patterns("_rq_index", indices), identity_statement(first, stride));
  }
  return text + fmt::format("  *) _rq_fail \"{0} is '${0}', which is no task of this array\" ;;\nesac\n",
                            index_variable);
}

TaskList tasks_by_index(const WrapperPlan& plan) {
  TaskList tasks;
  for (const WrappedTask& task : plan.tasks) {
    if (task.argv.empty()) throw InputError("the job has no command");
    if (!task.array_index && plan.tasks.size() > 1) throw Error("several tasks in one job need indices");
    tasks.push_back(&task);
  }
  if (tasks.empty()) throw Error("a submission needs a task");
  std::ranges::sort(tasks, {}, &WrappedTask::array_index);
  return tasks;
}

std::string output_by_task(const TaskList& tasks) {
  if (std::ranges::all_of(tasks, [](const WrappedTask* task) { return task->output.empty(); })) return "";
  return statement_by_task(tasks,
                           [](const WrappedTask& task) { return "_rq_output=" + shell_quote(task.output); });
}

// A bash word for `text`. In a sandbox, a path into the submission's folder leads to the copy of that.
std::string word_in_job(const std::string& text, const WrapperPlan& plan, const Traits& traits) {
  if (traits.sandbox.empty() || Path(text).parent_path() != plan.folder) return shell_quote(text);
  return traits.sandbox + shell_quote(("/" / plan.folder.filename() / Path(text).filename()).string());
}

// The redirection comes first, since the complaints of the prologue belong in the output of the task.
std::string job_function(const WrapperPlan& plan, const Traits& traits, bool redirects) {
  std::string text = std::string(wrapper_exec) + "_rq_job() {\n";
  if (redirects) {
    // The output's folder is made, as Slurm does from 23.02. Otherwise the job would fail with nowhere to say
    // why.
    text += "  [[ $_rq_output != ?*/* ]] || mkdir -p -- \"${_rq_output%/*}\"\n";
    text += fmt::format(
        "  [[ -z $_rq_output ]] || exec {}\"$_rq_output\" 2>&1 || _rq_fail \"cannot write $_rq_output\"\n",
        plan.appends ? ">>" : ">");
  }
  text += "  export \"${_rq_variables[@]}\" || _rq_fail \"cannot set the job's variables\"\n";
  text += wrapper_prologue;
  if (traits.sandbox.empty()) text += await_files(plan.needed_files);
  if (plan.tells_age) text += fmt::format("  export {}=$SECONDS\n", age_variable);
  if (std::ranges::any_of(plan.tasks, [](const WrappedTask& task) { return !task.agent.empty(); }))
    text += wrapper_agent;
  return text.append(wrapper_start) + "}\n";
}

}  // namespace

Strings setting_variables(const JobSetting& setting) {
  const Grant& grant = setting.grant;
  Strings entries{fmt::format("RQ_CORES={}", grant.cores)};
  if (grant.mem) entries.push_back(fmt::format("RQ_MEM_MB={}", grant.mem->in(MiB)));
  entries.push_back(fmt::format("RQ_GPUS={}", grant.gpus));
  entries.push_back(fmt::format("RQ_NODES={}", grant.nodes));
  if (grant.time) entries.push_back(fmt::format("RQ_TIME_S={}", grant.time->count()));
  for (const auto& [name, value] : setting.variables) {
    if (!is_variable_name(name)) {
      throw InputError(in_quotes(name) + " cannot name a job's variable; use letters, digits and _");
    }
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::string task_wrapper(const JobSetting& setting) {
  return fmt::format("{}_rq_command=(\"$@\") _rq_prologue={} _rq_epilogues=({})\n{}{}{}{}", wrapper_opening,
                     shell_quote(setting.prologue), shell_join(setting.epilogues), wrapper_epilogues,
                     wrapper_exec, wrapper_prologue, wrapper_start);
}

std::string wrapper_body(const WrapperPlan& plan, const Traits& traits) {
  const TaskList tasks = tasks_by_index(plan);
  std::string body(wrapper_opening);
  body += wrapper_cleaning;
  body += identity_by_task(tasks, traits.index_variable);
  body += statement_by_task(tasks, [&](const WrappedTask& task) {
    Strings words;
    for (const std::string& word : task.argv) words.push_back(word_in_job(word, plan, traits));
    std::string command = "_rq_command=(" + join(words, " ") + ")";
    Strings agent;
    for (const std::string& word : task.agent) agent.push_back(word_in_job(word, plan, traits));
    if (!agent.empty()) command += " _rq_agent=(" + join(agent, " ") + ")";
    command += fmt::format("; export RQ_ATTEMPT={}", task.attempt);
    if (task.counts_starts && traits.sandbox.empty())
      command +=
          fmt::format(wrapper_start_counter, shell_quote((plan.folder / "starts-").string()) + "$RQ_ID");
    if (task.own_index) command += fmt::format("; export {}={}", traits.index_variable, *task.own_index);
    return command;
  });
  body += statement_by_task(tasks, [](const WrappedTask& task) { return setting_statement(task.setting); });
  const std::string redirection = output_by_task(tasks);
  const auto leaves_sandbox = [](const WrappedTask* task) {
    return contains(task->output, "/") && task->output != "/dev/null";
  };
  if (!traits.sandbox.empty() && std::ranges::any_of(tasks, leaves_sandbox)) {
    throw UnsupportedError(
        "without a shared file system, output that is named for each task comes back only to the working "
        "directory; give a name without a folder, or use %j in it");
  }
  body += redirection;
  body += fmt::format("_rq_updates={}\n[[ -r $_rq_updates ]] && . \"$_rq_updates\"\n",
                      word_in_job(plan.folder / update_file_name, plan, traits));
  if (std::ranges::any_of(tasks, [](const WrappedTask* task) { return !task->setting.epilogues.empty(); }))
    body += wrapper_epilogues;
  body += job_function(plan, traits, !redirection.empty());
  if (!plan.record) return body + "_rq_job\n";
  return body + fmt::format(wrapper_recorder, fmt::arg("folder", shell_quote(plan.folder.string())),
                            fmt::arg("cores", traits.cores_expression),
                            fmt::arg("heartbeat", record_heartbeat.count()));
}

void publish_setting(const Path& folder, std::span<const std::int64_t> ids, const JobSetting& setting) {
  if (ids.empty()) return;
  std::vector<Count> ascending(ids.begin(), ids.end());
  std::ranges::sort(ascending);
  ascending.erase(std::unique(ascending.begin(), ascending.end()), ascending.end());
  const Path path = folder / update_file_name;
  const std::string entry = fmt::format("case 1 in {}) {} ;; esac\n", case_patterns("RQ_ID", ascending),
                                        setting_statement(setting));
  os::append_to_file(path, std::string(setting.epilogues.empty() ? "" : wrapper_epilogues) + entry);
}

}  // namespace rq
