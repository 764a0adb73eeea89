#!/bin/sh
# Usage: deb.sh OUTPUT [BUILT]
# Builds the Debian package into the directory OUTPUT, from a copy of the tree as it is now.
# With BUILT, an up-to-date build directory, it packages that program instead of compiling one.
set -eu

mkdir -p "$1"
output=$(realpath "$1")
built=${2:+$(realpath "$2")}
source=$output/deb/memtrace
cd "$(dirname "$0")/.."

rm -rf "$output/deb"
mkdir -p "$source"
cp -pR LICENSE Makefile README.md packages.txt bpf debian docs examples include packaging scripts \
	tests user vmlinux "$source"
cd "$source"

# The settings of a make that called us must not reach the package.
unset MAKEFLAGS MAKELEVEL BUILD SANITIZE PREFIX DESTDIR
if [ -n "$built" ]; then
	install -D "$built/memtrace" build/memtrace
	export DEB_BUILD_OPTIONS="prebuilt noautodbgsym"
fi
dpkg-buildpackage --build=binary --no-sign --no-pre-clean

rm -f "$output"/memtrace_*.deb "$output"/memtrace-dbgsym_*.deb
mv "$output"/deb/*.deb "$output"
echo "Built" "$output"/memtrace_*.deb
