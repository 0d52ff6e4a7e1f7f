# shellcheck shell=bash
# Installs the distribution's packages that are missing. Sourced by the other scripts.

package_table="$(dirname "${BASH_SOURCE[0]}")/packages.tsv"

package_manager() {
  if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
    echo apt
  elif command -v dnf >/dev/null; then
    echo dnf
  else
    echo none
  fi
}

as_root() {
  if [[ $(id -u) == 0 ]]; then
    "$@"
  elif command -v sudo >/dev/null; then
    echo "This needs root, so it runs through sudo: $*" >&2
    sudo "$@"
  else
    echo "This needs root, and there is no sudo. Run as root, then try again: $*" >&2
    exit 3
  fi
}

is_installed() {
  case $(package_manager) in
    apt) [[ $(dpkg-query -W -f '${Status}\n' "$1" 2>/dev/null) == *"ok installed"* ]] ;;
    dnf) rpm -q --whatprovides "$1" >/dev/null ;;
    *) false ;;
  esac
}

refresh_package_lists() {
  [[ -n ${package_lists_fresh:-} ]] || as_root apt-get update -qq >&2 || true
  package_lists_fresh=yes
}

is_offered() {
  is_installed "$1" && return
  [[ $(package_manager) == apt ]] && refresh_package_lists && apt-cache show "$1" &>/dev/null
}

# Takes this distribution's names. Standard output stays free for the caller's result.
install_missing() {
  local name missing=()
  for name in "$@"; do
    is_installed "$name" || missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0
  case $(package_manager) in
    apt)
      echo "Installing ${missing[*]}" >&2
      if [[ " ${missing[*]} " =~ \ (redis-server|postgresql|memcached)\  ]]; then
        echo "The servers' packages also start a service, which the tests do not use or stop." >&2
      fi
      refresh_package_lists
      as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq \
        --no-install-recommends "${missing[@]}" >&2
      ;;
    dnf)
      echo "Installing ${missing[*]}" >&2
      as_root dnf install -y "${missing[@]}" >&2 || {
        echo "On RHEL and its rebuilds, enable the CRB and EPEL repositories first." >&2
        exit 3
      }
      ;;
    *) echo "No apt or dnf here. This needs your distribution's equivalents of: ${missing[*]}" >&2 ;;
  esac
}

# Takes Debian's names, and translates those that the table knows.
need_packages() {
  local names=("$@")
  if [[ $(package_manager) == dnf ]]; then
    mapfile -t names < <(printf '%s\n' "$@" | awk -F '\t' '
      NR == FNR { fedora[$2] = $3; next }
      { name = ($0 in fedora) ? fedora[$0] : $0; if (name != "-") print name }' "$package_table" -)
  fi
  install_missing "${names[@]}"
}

# need_programs PROGRAM=PACKAGE…: for tools that are often installed some other way.
need_programs() {
  local pair
  for pair; do
    command -v "${pair%=*}" >/dev/null || need_packages "${pair#*=}"
  done
}

need_groups() {
  local names
  mapfile -t names < <(awk -F '\t' -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' "$package_table")
  need_packages "${names[@]}"
}
