# shellcheck shell=bash
# Shared by the scripts: installs missing packages and builds a preset. Everything it prints goes to stderr.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# The preset of the binary that the tests and the packages use.
# shellcheck disable=SC2034
optimised=${GPUVET_PRESET:-release}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The packages of the named groups in scripts/lib/packages.txt.
packages_of() {
  local group
  for group; do
    awk -v group="$group:" '$1 == group { for (i = 2; i <= NF; i++) print $i }' "$project/scripts/lib/packages.txt"
  done
}

install_packages() {
  local wanted missing=() package
  mapfile -t wanted < <(packages_of "$@")
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. If a step fails, install the equivalents of: ${wanted[*]}" >&2
    return
  fi
  local installed
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "${wanted[@]}" 2>/dev/null || true)
  for package in "${wanted[@]}"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}" >&2
  as_root apt-get update -qq </dev/null >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

configure() { # PRESET
  [[ -e $project/build/$1/build.ninja ]] || (cd "$project" && cmake --preset "$1" --log-level=WARNING) >&2
}

build() { # PRESET [TARGET...]
  configure "$1"
  ninja -C "$project/build/$1" -j "$(nproc)" "${@:2}" </dev/null | sed -uE '/^ninja: (Entering|no work)|Re-checking glob|Reading the commit/d' >&2
}

# Debian's Python modules belong to its own interpreter, which need not be the first on PATH.
python() {
  if [[ -x /usr/bin/python3 ]]; then /usr/bin/python3 "$@"; else python3 "$@"; fi
}
