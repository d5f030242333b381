#include "rq/pools/pilot_command.hpp"

#include <fmt/format.h>

#include "rq/base/shell.hpp"

// These scripts get the pool's command as $1, and must run under bash 4.2.
namespace rq {
namespace {

// The job's script has become this process, or else names itself, so the age includes the prologue.
constexpr std::string_view pilot_opening = R"sh(if [[ $RQ_TIME_S ]]; then
  _rq_age=$(command -p ps -o etimes= -p "${RQ_WRAPPER_PID:-$$}" 2>/dev/null)
  ((_rq_age < RQ_TIME_S)) || _rq_age=0
  export RQ_TIME_LEFT_S=$((RQ_TIME_S - _rq_age))
fi
)sh";

// A site may have set its launcher up to pass on fewer variables, or not the working directory.
constexpr std::string_view pilot_launch = R"sh(_rq_variables=()
for _rq_name in "${{!RQ_@}}" {names}; do
  [[ ${{!_rq_name+set}} ]] && _rq_variables+=("$_rq_name=${{!_rq_name}}")
done
exec {launcher} /usr/bin/env "${{_rq_variables[@]}}" /bin/bash -c 'cd "$1" && exec /bin/bash -c -- "$2"' rq "$PWD" "$1"
)sh";

// For a bare launcher, everything goes through a private folder. The first node writes a script there that
// has its variables and starts the worker. Each node leaves its output and its exit status beside that, in
// files of its own, since NFS loses lines that several hosts add to one file.
constexpr std::string_view pilot_node_script =
    R"sh(_rq_folder=$(command -p mktemp -d {folder}"/nodes-$RQ_ID.XXXXXX") || exit
trap 'for _rq_reader in "${{_rq_readers[@]}}"; do exec {{_rq_reader}}<&-; done; command -p rm -rf "$_rq_folder"' EXIT
{{
  echo '_rq_own=$(command -p mktemp "${{0%/*}}/output.XXXXXX") && exec >>"$_rq_own" 2>&1 || exit'
  for _rq_name in $(compgen -e); do
    case $_rq_name in
      _ | PWD | OLDPWD | SHLVL | HOSTNAME | SHELLOPTS | BASHOPTS) continue ;;
      {node_variables}) printf '[[ ${{%s+set}} ]] || ' "$_rq_name" ;;
    esac
    printf 'export %s=%q\n' "$_rq_name" "${{!_rq_name}}"
  done
  printf 'eval %q\n' "$(declare -fx)"
  umask -p
  printf 'trap : TERM INT HUP\ncd %q && /bin/bash -c -- %q\n' "$PWD" "$1"
  echo 'echo $? >"${{_rq_own%/*}}/status.${{_rq_own##*.}}"'
}} >"$_rq_folder/start" || exit
{launcher} /bin/bash "$_rq_folder/start" &
)sh";

// The first node copies the output to its own as it comes, without a process for each file, since that would
// count as the pilot's load. Opening a file anew makes an NFS client look for what has been added. The
// pilot's status is the highest of its workers', as with srun.
constexpr std::string_view pilot_relay = R"sh(_rq_launcher=$!
declare -A _rq_readers _rq_unfinished
_rq_relay() {
  for _rq_file in "$_rq_folder"/output.*; do
    { : <"$_rq_file"; } 2>/dev/null || continue
    [[ ${_rq_readers[$_rq_file]} ]] || { exec {_rq_reader}<"$_rq_file" && _rq_readers[$_rq_file]=$_rq_reader; }
    while IFS= read -r -u "${_rq_readers[$_rq_file]}" _rq_line; do
      printf '%s\n' "${_rq_unfinished[$_rq_file]}$_rq_line"
      _rq_unfinished[$_rq_file]=
    done
    _rq_unfinished[$_rq_file]+=$_rq_line
  done
}
trap '_rq_signalled=3; kill "$_rq_launcher" 2>/dev/null' TERM INT HUP
_rq_signalled=0
for ((_rq_tick = 1; ; ++_rq_tick)); do
  ((_rq_tick % 5 && !_rq_signalled)) || _rq_relay
  if ! kill -0 "$_rq_launcher" 2>/dev/null; then
    _rq_ended=("$_rq_folder"/status.*)
    ((_rq_signalled > 0 && ${#_rq_ended[@]} < RQ_NODES && _rq_signalled--)) || break
  fi
  command -p sleep 1
done
_rq_relay
for _rq_line in "${_rq_unfinished[@]}"; do printf '%s' "${_rq_line:+$_rq_line$'\n'}"; done
_rq_worst=0 _rq_count=0
for _rq_file in "$_rq_folder"/status.*; do
  read -r _rq_status 2>/dev/null <"$_rq_file" || continue
  ((++_rq_count, _rq_status > _rq_worst)) && _rq_worst=$_rq_status
done
if ((_rq_count < RQ_NODES)); then
  echo "rq: only $_rq_count of $RQ_NODES workers left an exit status; every node must see ${_rq_folder%/*}" >&2
  ((_rq_worst)) || _rq_worst=1
fi
exit "$_rq_worst"
)sh";

}  // namespace

Strings pilot_command(const Pool& pool, Count nodes, const Traits& traits, const Path& shared_folder) {
  std::string script(pilot_opening);
  const std::string launcher = shell_join(traits.per_node_launcher);
  if (nodes == 1) {
    script += R"(exec /bin/bash -c -- "$1")";
  } else if (traits.launcher_is_bare) {
    script += fmt::format(pilot_node_script, fmt::arg("folder", shell_quote(shared_folder.string())),
                          fmt::arg("node_variables", join(concat({"''"}, traits.node_variables), " | ")),
                          fmt::arg("launcher", launcher));
    script += pilot_relay;
  } else {
    Strings names{"PATH"};
    for (const auto& [name, value] : pool.env) names.push_back(name);
    script += fmt::format(pilot_launch, fmt::arg("names", shell_join(names)), fmt::arg("launcher", launcher));
  }
  return {"/bin/bash", "-c", script, "rq-pilot", pool.command};
}

}  // namespace rq
