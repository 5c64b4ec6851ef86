# shellcheck shell=bash
# Installs what Debian lacks, such as NVIDIA's headers, from conda-forge.

have_conda() {
  command -v micromamba >/dev/null
}

# Prints a folder that holds the packages, and installs them there on first use. Needs have_conda.
conda_prefix() { # PACKAGE[=VERSION]...
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/gpuvet/conda prefix
  prefix=$cache/${1%%[=<>]*}-$(sha256sum <<<"$*" | cut -c 1-12)
  mkdir -p "$cache" || return
  (
    flock 9
    # Only a finished installation has the mark, so an interrupted one starts again.
    [[ -e $prefix/.complete ]] && exit
    echo "Installing from conda-forge: $*"
    rm -rf -- "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" &&
      touch "$prefix/.complete"
  ) 9>"$prefix.lock" </dev/null >&2 || return
  echo "$prefix"
}
