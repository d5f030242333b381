#!/usr/bin/env bash
# usage, inside the guest of test/cluster/nfs.sh: on_nfs.sh BIN STEP...
#
# Prints a line of JSON for each step. The guest has no scheduler, so stand-ins play Slurm's commands.
set -euo pipefail
rq=$1
shift

mkdir /run/slurm
install -m 666 /dev/null /run/slurm/sent
cat >/run/slurm/sbatch <<'END'
#!/bin/sh
echo >>/run/slurm/sent
echo $$
END
chmod 755 /run/slurm/sbatch
for command in squeue sacct scontrol; do ln -s /bin/true /run/slurm/$command; done
on a mkdir -p .config/rq
on a sh -c 'cat >.config/rq/profile.toml' <<'END'
[site]
name = "nfs"
scheduler = "slurm"
command_dir = "/run/slurm"
poll_interval = "1h"
grace = "1h"
[site.slurm]
accounting = true
[queue.normal]
[[limit]]
class = "crowd"
jobs = 40
END
on a sh -c 'printf "#!/bin/sh\ntrue\n" >job.sh'

# shellcheck disable=SC2016  # these are fields of awk
calls() { on a awk '/^device/ { nfs = /nfs4/ } nfs && /^\t *[A-Z_]+: / { print $1, $2 }' /proc/self/mountstats; }

# The calls of one submission, when the other host was the last to write.
round_trips() {
  on a "$rq/rq-submit" "$@" &>/dev/null
  on b "$rq/rq-submit" "$@" &>/dev/null
  calls >/run/before
  on a "$rq/rq-submit" "$@" &>/dev/null
  calls | paste /run/before - | awk '
    $4 > $2 { sub(/:/, "", $1); printf "%s\"%s\": %d", seen++ ? ", " : "{", $1, $4 - $2 } END { print "}" }'
}

step_command() { round_trips -- true; }
step_script() { round_trips job.sh; }

# The same for a script, once the ledger has 20,000 jobs that have ended.
step_history() {
  { echo '; UnixStartTime: 1735689600' && seq -f '%g 0 0 60 1 -1 -1 1 60 -1 1 1 1 1 1 -1 -1 -1' 20000; } >/run/old.swf
  on a "$rq/rq-usage" import /run/old.swf &>/dev/null
  round_trips job.sh
}

# 32 submitters on each host, for a limit of 40.
step_crowd() {
  local host hosts=()
  : >/run/slurm/sent
  for host in a b; do
    # shellcheck disable=SC2016  # the host's shell expands it
    on $host bash -c 'for _ in {1..32}; do { id=$("$0" --class crowd -- true 2>/dev/null); echo "[$?, \"$id\"]"; } & done
                      wait' "$rq/rq-submit" | cat >/run/answers-$host &
    hosts+=($!)
  done
  wait "${hosts[@]}"
  echo "{\"answers\": [$(cat /run/answers-* | paste -sd,)], \"sent\": $(wc -l </run/slurm/sent)," \
    "\"check\": \"$(on b sqlite3 .local/state/rq/ledger.db 'PRAGMA integrity_check')\"}"
}

for step; do "step_$step"; done
