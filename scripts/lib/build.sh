# shellcheck shell=bash
# The checkout and its build folder. Sourced by the other scripts.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$checkout/scripts/lib/packages.sh"

# Runs a step in silence, and shows all that it said only if it fails.
quietly() {
  local said
  said=$("$@" 2>&1) || {
    echo "$said" >&2
    return 1
  }
}

# configure FOLDER [OPTION…]: a folder that exists keeps its other options.
configure() {
  local folder=$checkout/$1
  shift
  if [[ ! -f $folder/build.ninja ]]; then
    quietly meson setup "$folder" "$checkout" "$@"
  elif (($# > 0)); then
    quietly meson configure "$folder" "$@"
  fi
}

# build FOLDER [TARGET…]
build() {
  local folder=$checkout/$1
  shift
  if [[ -t 2 ]]; then
    ninja -C "$folder" "$@" >&2
  else
    quietly ninja -C "$folder" "$@"
  fi
}
