#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of Kerf's libraries into a folder, unless that was done. Adding the
# architecture to the system would upgrade its libc, so apt-get works on lists of its own.
set -euo pipefail

sysroot=$(realpath -m "${1:?Usage: make_arm_sysroot.sh FOLDER}")
packages=(libcli11-dev libfmt-dev 'libfmt[0-9]+' libgmock-dev libgtest-dev libhwy-dev 'libhwy1(t64)?'
  libprotozero-dev libssl-dev 'libssl3(t64)?' nlohmann-json3-dev zlib1g zlib1g-dev)
stamp=$sysroot/packages.txt
[[ -f $stamp && $(<"$stamp") == "${packages[*]}" ]] && exit

echo "Unpacking Debian's arm64 libraries into $sysroot" >&2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache "$sysroot"
touch status
options=(-qq -o "Dir::State::lists=$work/lists" -o "Dir::State::status=$work/status"
  -o "Dir::Cache=$work/cache" -o APT::Architecture=arm64 -o APT::Architectures=arm64
  -o "APT::Sandbox::User=$(id -un)")
patterns=("${packages[@]/#/^}")
apt-get "${options[@]}" update
apt-get "${options[@]}" download "${patterns[@]/%/$}"
for package in *.deb; do
  dpkg --extract "$package" "$sysroot"
done
# An absolute link would lead out of the folder.
find "$sysroot" -type l -lname '/*' | while read -r link; do
  ln -sfr "$sysroot$(readlink "$link")" "$link"
done
echo "${packages[*]}" >"$stamp"
