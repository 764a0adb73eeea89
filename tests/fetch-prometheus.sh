#!/bin/bash
# Unpack Debian's prometheus and promtool into DESTDIR. The package is never
# installed, because that would start a service on this machine.
set -euo pipefail

die() {
	echo "fetch-prometheus.sh: $*" >&2
	exit 1
}

download() {
	# apt's own unprivileged user cannot write here, and would warn about it.
	(cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus) >&2
}

[[ $# -eq 1 && -n $1 ]] || die "usage: fetch-prometheus.sh DESTDIR"
mkdir -p -- "$1"
dest=$(realpath -- "$1")
# Parallel tests may all ask for it.
exec 9<"$dest"
flock 9
[[ ! -e $dest/prometheus ]] || exit 0

work=$(mktemp -d -p "$dest")
trap 'rm -rf "$work"' EXIT
if ! download; then
	apt-get -qq update >&2 || die "no prometheus to download, and 'apt-get update' failed"
	download || die "apt cannot download prometheus"
fi
dpkg-deb --fsys-tarfile "$work"/prometheus_*.deb |
	tar -x -C "$work" --no-same-owner ./usr/bin/promtool ./usr/bin/prometheus
# The file that marks it as complete comes last.
mv "$work/usr/bin/promtool" "$work/usr/bin/prometheus" "$dest"
