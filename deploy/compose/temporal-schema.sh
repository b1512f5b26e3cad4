#!/bin/sh
# Creates or upgrades Temporal's two databases. $1 is the file that holds the password; SQL_* say the rest.
set -eu
SQL_PASSWORD=$(cat "$1")
export SQL_PASSWORD

prepare() {
	temporal-sql-tool --database "$1" create-database
	temporal-sql-tool --database "$1" setup-schema --version 0.0
	temporal-sql-tool --database "$1" update-schema --schema-name "postgresql/v12/$2"
}

prepare temporal temporal
prepare temporal_visibility visibility
