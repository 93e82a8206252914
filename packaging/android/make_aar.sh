#!/usr/bin/env bash
# Builds dist/kerf-android.aar, for 64-bit Arm and for the x86-64 emulator. It needs the NDK in
# ANDROID_NDK_HOME, CMake, Ninja, a JDK and Maven. Arguments go to CMake.
set -euo pipefail

: "${ANDROID_NDK_HOME:?must name the folder of the Android NDK}"
root=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=packaging/licenses.sh
. "$root/packaging/licenses.sh"
work=$root/build/aar
rm -rf "$work"
mkdir -p "$work/contents" "$root/dist"

for pair in android:arm64-v8a android-emulator:x86_64; do
  preset=${pair%:*}
  library=$work/contents/jni/${pair#*:}/libkerf_jni.so
  cmake -S "$root" --preset "$preset" "$@"
  cmake --build "$root/build/$preset" --target kerf_jni
  mkdir -p "$(dirname "$library")"
  "$ANDROID_NDK_HOME"/toolchains/llvm/prebuilt/*/bin/llvm-strip -o "$library" \
    "$root/build/$preset/bindings/java/libkerf_jni.so"
done

# Android loads native libraries from jni/, so the classes need none of their own.
mvn --batch-mode --quiet --file "$root/bindings/java" -Dkerf.output="$work/maven" compile
copy_licenses "$root/build/android" "$work/maven/classes/META-INF/kerf"
jar --create --file "$work/contents/classes.jar" -C "$work/maven/classes" .
cp "$root/packaging/android/AndroidManifest.xml" "$work/contents"
cp "$work/maven/classes/META-INF/proguard/kerf.pro" "$work/contents/proguard.txt"
touch "$work/contents/R.txt"
jar --create --no-manifest --file "$root/dist/kerf-android.aar" -C "$work/contents" .
