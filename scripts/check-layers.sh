#!/bin/sh
# Fails if a folder of user/ includes one that comes after it in this order.
set -eu
cd "$(dirname "$0")/../user"

order="base profile arch host symbols perfdata resolve collect enrich store hist analysis export ui
	pipeline daemon cli"
allowed=
status=0
for folder in $order; do
	allowed="$allowed${allowed:+|}$folder"
	[ -d "$folder" ] || continue
	if grep -rnE '#include "[^"]+/' "$folder" | grep -vE "#include \"($allowed)/"; then
		echo "user/$folder may include only: $allowed" >&2
		status=1
	fi
done
exit $status
