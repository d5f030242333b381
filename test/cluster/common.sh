# shellcheck shell=bash
# What the scripts that start a cluster share.

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# wait_for SECONDS COMMAND...: retries until the command succeeds.
wait_for() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}
