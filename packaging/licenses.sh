# shellcheck shell=bash
# Copies Kerf's licence, and those of the libraries that the build in $1 has downloaded, into $2.
copy_licenses() {
  local file name
  mkdir -p "$2"
  cp "$(dirname "${BASH_SOURCE[0]}")/../LICENSE" "$2/kerf-LICENSE"
  for file in "$1"/downloads/*/*/LICENSE*; do
    [[ -f $file ]] || continue
    name=$(basename "$(dirname "$file")")
    cp "$file" "$2/$name-$(basename "$file")"
  done
}
