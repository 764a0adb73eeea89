#!/bin/sh
# Usage: packages.sh check|install PURPOSE...
# Names, or installs, the Debian packages that packages.txt lists for these purposes.
set -eu

action=$1
shift
list=$(dirname "$0")/../packages.txt

# Elsewhere the compiler will say what it lacks.
command -v dpkg-query >/dev/null || exit 0

wanted=$(for purpose in "$@"; do sed -n "s/^$purpose  *//p" "$list"; done | tr ' ' '\n' | sort -u)
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
# Any flavour of libcurl has the headers, and to install one would remove the other.
installed=$(echo "$installed" | sed 's/^libcurl4-.*-dev$/libcurl4-gnutls-dev/')
missing=$(echo "$wanted" | grep -vxF "$installed" | paste -sd ' ')
[ -n "$missing" ] || exit 0

if [ "$action" = check ]; then
	echo "Missing Debian packages: $missing" >&2
	echo "Install them with: sudo apt-get install $missing" >&2
	exit 1
fi

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing: $missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086 # one argument for each package
$as_root env DEBIAN_FRONTEND=noninteractive \
	apt-get install -qq --no-install-recommends $missing >/dev/null
