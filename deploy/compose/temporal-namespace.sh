#!/bin/sh
# Gives the cluster at TEMPORAL_ADDRESS the namespace TEMPORAL_NAMESPACE, with Hookwell's search attributes.
set -eu

# The server may still be starting, and a new namespace takes some seconds to reach its caches.
retry() {
	for _ in $(seq 60); do
		"$@" && return
		sleep 2
	done
	return 1
}

ensure_namespace() {
	temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
		temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 720h
}

retry ensure_namespace
retry temporal operator search-attribute create --namespace "$TEMPORAL_NAMESPACE" \
	--name HookwellSource --type Keyword --name HookwellAccount --type Keyword \
	--name HookwellType --type Keyword --name HookwellStatus --type Keyword
