#!/bin/sh
# What `make billing` runs: Hookwell and the application on a fresh database, and every sample event, twice.
set -eu
cd "$(dirname "$0")"
PATH=$PWD/../../bin:$PATH

secret() { echo "whsec_$(head -c 32 /dev/urandom | base64)"; }
STRIPE_WEBHOOK_SECRET=$(secret) BILLING_SIGNING_SECRET=$(secret) HOOKWELL_DATA=$(mktemp -d)
export STRIPE_WEBHOOK_SECRET BILLING_SIGNING_SECRET HOOKWELL_DATA HOOKWELL_CONFIG=hookwell.yaml HOOKWELL_LOG_LEVEL=warn
unset HOOKWELL_DATABASE_URL

running=
trap 'for pid in $running; do kill "$pid" 2>/dev/null && wait "$pid" || true; done; rm -rf "$HOOKWELL_DATA"' EXIT
trap 'exit 0' TERM HUP
# Ctrl-C has reached the servers too, and a second signal would cut their shutdown short.
trap 'wait; running=; exit 0' INT

start() {
	"$@" &
	running="$! $running"
}

# await repeats a command until it succeeds, and gives up if a server has ended.
await() {
	until "$@" >/dev/null 2>&1; do
		for pid in $running; do kill -0 "$pid" 2>/dev/null || exit 1; done
		sleep 0.2
	done
}

all_processed() {
	set -- events/*.json
	[ "$(hookwell events list --status processed --json | wc -l)" -eq $# ]
}

start hookwell up
await test -f "$HOOKWELL_DATA/env"
# shellcheck disable=SC1091 # up has just written it
. "$HOOKWELL_DATA/env"
start billing
await billing report

for event in events/*.json; do
	hookwell send stripe --file "$event" --repeat 2
done
await all_processed

printf '\n$ billing report\n'
billing report
printf '\nTo see why, in another terminal:\n\n  bin/hookwell --data %s events show stripe/default/evt_checkout\n\nCtrl-C stops everything.\n' "$HOOKWELL_DATA"
wait
