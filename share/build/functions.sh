# shellcheck shell=bash
# Installing and building, for share/quickstart and the scripts under test/. Source it at the top of the tree.

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

is_root() { ((EUID == 0)); }

# debian_names LIST..., conda_names LIST...: the columns of package lists.
debian_names() { awk 'NF && $1 !~ /^(#|conda:)/ { print $1 }' "$@"; }
conda_names() { awk '$1 !~ /^#/ { for (i = 2; i <= NF; i++) print $i }' "$@"; }

missing_packages() {
  local package
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || echo "$package"
  done
}

can_use_apt() { command -v apt-get >/dev/null && { is_root || sudo -n true 2>/dev/null; }; }

apt_get() {
  local sudo=()
  is_root || sudo=(sudo -n)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@" </dev/null >/dev/null
}

# apt_install PACKAGE...: installs those that are missing, or says that it cannot and fails.
apt_install() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  if ! can_use_apt; then
    echo "${0##*/}: these Debian packages, or their like, may be missing: ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  apt_get update || true # one unreachable source does not spoil the others
  apt_get install -y --no-install-recommends "${missing[@]}" || die "apt-get could not install ${missing[*]}"
}

find_conda() { command -v micromamba || command -v "${MAMBA_EXE:-mamba}" || command -v "${CONDA_EXE:-conda}"; }

# conda_install FOLDER PACKAGE...: makes the folder an environment that holds them.
conda_install() {
  local folder=$1 verb=create package missing=()
  shift
  for package; do
    grep -qsxF -- "$package" "$folder/.rq-packages" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  [[ ! -d $folder/conda-meta ]] || verb=install
  echo "Installing ${missing[*]} from conda-forge into $folder" >&2
  "$(find_conda)" "$verb" -q -y -p "$folder" --override-channels -c conda-forge "${missing[@]}" </dev/null >&2 ||
    die "could not install ${missing[*]} from conda-forge"
  printf '%s\n' "${missing[@]}" >>"$folder/.rq-packages"
}

# The first python3 on PATH is often a private one without the system's modules.
find_pytest() {
  local python
  for python in python3 /usr/bin/python3; do
    if "$python" -c 'import pytest, xdist' 2>/dev/null; then
      command -v "$python"
      return
    fi
  done
  return 1
}

# Whether the machine has what the lists name by other means, such as modules or another distribution.
is_provided() {
  local trial tests=OFF status=0
  if [[ $* == *test/packages/* ]]; then
    find_pytest >/dev/null || return 1
    tests=ON
  fi
  trial=$(mktemp -d)
  cmake -S . -B "$trial" -DRQ_TESTS=$tests &>/dev/null || status=1
  rm -rf "$trial"
  return $status
}

# provide LIST...: makes the packages of these lists usable by this shell, from apt or else from conda-forge.
provide() {
  local environment=$PWD/build-conda debian conda
  mapfile -t debian < <(debian_names "$@")
  mapfile -t conda < <(conda_names "$@")
  if [[ ! -d $environment && -z ${RQ_CONDA:-} ]]; then
    if [[ -z $(missing_packages "${debian[@]}") ]] || can_use_apt; then
      apt_install "${debian[@]}"
      return
    fi
    if is_provided "$@"; then return; fi
  fi
  find_conda >/dev/null || die "something that the build needs is missing. Either, as root:
  apt-get install ${debian[*]}
or put micromamba or conda on PATH and run this again, to take these from conda-forge:
  ${conda[*]}"
  conda_install "$environment" "${conda[@]}"
  export PATH=$environment/bin:$PATH CMAKE_PREFIX_PATH=$environment CXX=$environment/bin/g++
}

# build FOLDER [CMAKE_OPTION...]: builds the targets named in RQ_TARGET, or everything.
build() {
  local folder=$1 generator=() targets
  shift
  read -ra targets <<<"${RQ_TARGET:-all}"
  if [[ ! -e $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
  # Each compiler takes up to 2 GB, and a login node is shared.
  cmake --build "$folder" --target "${targets[@]}" \
    --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(($(nproc) < 8 ? $(nproc) : 8))}"
}
