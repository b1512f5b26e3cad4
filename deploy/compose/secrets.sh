#!/bin/sh
# Fills the folder $1 with random secrets, keeping any that are there.
set -eu
cd "$1"

for name in database-password admin-token demo-secret; do
	[ -s "$name" ] || od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$name"
done

cat >hookwell.env <<END
export HOOKWELL_DATABASE_URL='postgres://hookwell:$(cat database-password)@postgres:5432/hookwell?sslmode=disable'
export HOOKWELL_ADMIN_TOKEN='$(cat admin-token)'
END
sync
