package db

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotMigrated means that the database is older than this build.
var ErrNotMigrated = errors.New("run `hookwell migrate`")

// migrationLock differs from goose's default, which an application in the same database may be using.
const migrationLock = 0x686f6f6b77656c6c

// Migrate brings the database up to this build's schema. Several processes may run it at once.
func Migrate(ctx context.Context, url string) error {
	cfg, err := parseURL(url)
	if err != nil {
		return err
	}
	conn := stdlib.OpenDB(*cfg.ConnConfig)
	defer func() { _ = conn.Close() }()

	// CREATE SCHEMA IF NOT EXISTS needs the right to create one even when it exists.
	_, err = conn.ExecContext(ctx, `DO $$ BEGIN
		IF to_regnamespace('hookwell') IS NULL THEN CREATE SCHEMA hookwell; END IF;
	EXCEPTION WHEN unique_violation OR duplicate_schema THEN NULL; END $$`)
	if err != nil {
		return fmt.Errorf("create the schema hookwell: %w", err)
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockID(migrationLock), lock.WithLockTimeout(1, 3600))
	if err != nil {
		return err
	}
	migrator, err := goose.NewProvider(goose.DialectPostgres, conn, files,
		goose.WithTableName("hookwell.migrations"), goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	// Unlike Up, UpByOne takes the lock before it creates the table of versions.
	for err == nil {
		_, err = migrator.UpByOne(ctx)
	}
	if !errors.Is(err, goose.ErrNoNextVersion) {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// CheckSchema returns ErrNotMigrated unless the database has every migration of this build.
// A newer schema passes, so that old processes can restart in the middle of a rollout.
func (s *Store) CheckSchema(ctx context.Context) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var have int
	err = s.pool.QueryRow(ctx, `SELECT count(*) FROM hookwell.migrations WHERE version_id > 0`).Scan(&have)
	if err != nil && !hasClass(err, "42P01") { // no such table
		return fmt.Errorf("read the schema version: %w", err)
	}
	if have < len(files) {
		return fmt.Errorf("the database has %d of this build's %d migrations: %w", have, len(files), ErrNotMigrated)
	}
	return nil
}
