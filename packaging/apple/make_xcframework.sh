#!/usr/bin/env bash
# Builds dist/kerf.xcframework, for iOS and its simulator. It needs Xcode, CMake and Ninja.
# Arguments go to CMake.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
# shellcheck source=packaging/licenses.sh
. "$root/packaging/licenses.sh"
version=$(sed -n 's/^project(kerf VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")
frameworks=()

for pair in ios:iPhoneOS ios-simulator:iPhoneSimulator; do
  preset=${pair%:*}
  build=$root/build/$preset
  cmake -S "$root" --preset "$preset" "$@"
  cmake --build "$build" --target kerf

  # Its name is that of the headers' folder, so that they find each other.
  framework=$build/kerf.framework
  rm -rf "$framework"
  mkdir -p "$framework/Headers" "$framework/Modules"
  cp "$root"/include/kerf/*.h "$framework/Headers"
  cp "$here/module.modulemap" "$framework/Modules"
  sed -e "s/@VERSION@/$version/" -e "s/@PLATFORM@/${pair#*:}/" "$here/Info.plist" \
    >"$framework/Info.plist"
  copy_licenses "$build" "$framework/Licenses"
  cp "$build/src/libkerf.dylib" "$framework/kerf"
  xcrun install_name_tool -id @rpath/kerf.framework/kerf "$framework/kerf"
  xcrun strip -x "$framework/kerf"
  frameworks+=(-framework "$framework")
done

rm -rf "$root/dist/kerf.xcframework"
xcodebuild -create-xcframework "${frameworks[@]}" -output "$root/dist/kerf.xcframework"
