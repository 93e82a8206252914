#!/usr/bin/env bash
# Builds FOLDER/libcrypto.a without the algorithms that Kerf never uses, unless that was done. A link
# cannot drop those, since OpenSSL's provider refers to them all. The source is the release that the
# system's package is made from, and so fits the system's headers.
set -euo pipefail

folder=$(realpath -m "${1:?Usage: make_small_libcrypto.sh FOLDER}")
omitted=(aria async autoerrinit autoload-config bf blake2 camellia cast chacha cmac cmp cms comp ct
  deprecated dh dsa dso ec2m engine err filenames idea legacy md4 mdc2 module ocb ocsp poly1305 rc2
  rc4 rmd160 seed shared siphash siv sm2 sm3 sm4 sock srp tests ts ui-console whirlpool)
wanted="$(dpkg-query --show --showformat='${source:Upstream-Version}' libssl-dev) ${omitted[*]}"
stamp=$folder/configuration.txt
[[ -f $stamp && $(<"$stamp") == "$wanted" ]] && exit

echo "Building a small libcrypto in $folder" >&2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache parts source "$folder"
# shellcheck disable=SC2016
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Component: main' |
  sort -u >sources.list
options=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts"
  -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
apt-get "${options[@]}" update
# The digest comes from the archive's signed index.
read -r address _ _ digest < <(apt-get "${options[@]}" source --print-uris openssl |
  grep "\.orig\.tar\.gz'")
/usr/lib/apt/apt-helper "${options[@]}" download-file "${address//\'/}" source.tar.gz "$digest"
tar -xf source.tar.gz -C source --strip-components=1

cd source
perl Configure "${omitted[@]/#/no-}" -Os -fPIC -ffunction-sections -fdata-sections >/dev/null
make --silent build_generated
make --silent -j "$(getconf _NPROCESSORS_ONLN)" libcrypto.a
cp libcrypto.a LICENSE.txt VERSION.dat "$folder"
echo "$wanted" >"$stamp"
