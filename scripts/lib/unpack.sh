# shellcheck shell=bash
# Unpacks Debian packages into build/unpacked. Installing these would start their servers on every address.
# Needs setup.sh.

unpack_packages() { # GROUP...
  command -v apt-get >/dev/null || return 0
  local folder=${project:?}/build/unpacked wanted stamp package
  mapfile -t wanted < <(packages_of "$@")
  # Slurm's programs must match its installed plugins, so an upgrade of those unpacks them again.
  stamp="${wanted[*]} $(dpkg-query -W slurm-wlm-basic-plugins)"
  [[ -e $folder/stamp && $(<"$folder/stamp") == "$stamp" ]] && return
  echo "Unpacking: ${wanted[*]}" >&2
  rm -rf -- "$folder"
  mkdir -p "$folder"
  as_root apt-get update -qq </dev/null >&2
  (cd "$folder" && apt-get download -qq "${wanted[@]}") </dev/null >&2
  for package in "$folder"/*.deb; do
    dpkg-deb --extract "$package" "$folder"
    rm -- "$package"
  done
  echo "$stamp" >"$folder/stamp"
}
