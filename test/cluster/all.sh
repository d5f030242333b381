# shellcheck shell=bash
# Real Slurm (22.05 and 24.11), HTCondor and Grid Engine for as long as the script that sources this runs.
# It needs share/build/functions.sh, root, and a machine that nobody else uses.

# free_ports FIRST COUNT: the start of the first such run of ports on which nothing listens.
free_ports() {
  local port=$1
  while [[ -n $(ss -Hltn "sport >= :$port and sport < :$((port + $2))") ]]; do ((port += $2)); done
  echo "$port"
}

stop_clusters() {
  local name stopping=() job stopped=true
  for name in slurm slurm-trixie htcondor gridengine; do
    [[ -d $RQ_TEST_CLUSTERS/rq-$name ]] || continue
    "test/cluster/${name%-*}.sh" down "$RQ_TEST_CLUSTERS/rq-$name" &
    stopping+=($!)
  done
  for job in "${stopping[@]}"; do wait "$job" || stopped=false; done
  [[ -z ${second_address:-} ]] || ip addr del "$second_address" dev lo
  if $stopped; then rm -rf "$RQ_TEST_CLUSTERS"; else echo "a cluster in $RQ_TEST_CLUSTERS did not stop" >&2; fi
}

# The tools that some tests drive, such as workflow engines. Without them those tests are skipped.
install_conda_tools() {
  local tools
  mapfile -t tools < <(sed -n 's/^conda://p' test/packages/*.txt | sort -u)
  if ((${#tools[@]})) && find_conda >/dev/null; then conda_install "$RQ_TEST_CLUSTERS/rq-conda" "${tools[@]}"; fi
}

# Sets RQ_TEST_CLUSTERS and a trap on EXIT, unless that variable already names running clusters.
start_clusters() {
  local name suite
  is_root || die "the real clusters need root"
  [[ -z ${RQ_TEST_CLUSTERS:-} ]] || return 0
  apt_install iproute2 procps gcc debian-archive-keyring
  apt_get update || true
  # Sockets need a short path, and jobs run as users who may not reach the checkout or TMPDIR.
  RQ_TEST_CLUSTERS=$(mktemp -d /var/tmp/rq.XXXXXX)
  export RQ_TEST_CLUSTERS
  trap stop_clusters EXIT
  trap 'exit 130' INT TERM HUP
  chmod 755 "$RQ_TEST_CLUSTERS"
  # Slurm cannot resolve localhost where 127.0.0.1 is the only IPv4 address.
  if ! ip -4 -o addr | grep -v ' 127\.0\.0\.1/' >/dev/null; then
    ip addr add 127.0.0.2/8 dev lo
    second_address=127.0.0.2/8
  fi
  # Slurm goes first, since it makes the users.
  for name in slurm slurm-trixie htcondor gridengine; do
    suite=
    [[ $name != *-* ]] || suite=${name#*-}
    RQ_SLURM_SUITE=$suite RQ_POOL_USER=rqalice RQ_SLURM_PORT=$(free_ports "${RQ_SLURM_PORT:-16817}" 6) \
    RQ_SGE_PORT=$(free_ports "${RQ_SGE_PORT:-16444}" 2) \
      "test/cluster/${name%-*}.sh" up "$RQ_TEST_CLUSTERS/rq-$name"
  done
  install_conda_tools
}
