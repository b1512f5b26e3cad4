package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Statement is a user's SQL. Each argument is in PostgreSQL's text form, or nil for NULL, so the server infers its type.
type Statement struct {
	SQL         string
	Args        [][]byte
	Timeout     time.Duration
	AllowNoRows bool
}

// ErrNoRows means that a user's statement touched nothing.
var ErrNoRows = errors.New("the statement touched no row")

// A role called hookwell has that schema first on its path, where a user's table called events would be taken for ours.
const beginStatement = begin + `; SET LOCAL statement_timeout = %d; SET LOCAL idle_in_transaction_session_timeout = %[1]d;
	SELECT set_config('search_path', array_to_string(ARRAY(
		SELECT quote_ident(name) FROM unnest(current_schemas(false)) name WHERE name <> 'hookwell'), ','), true)`

// Apply runs a user's statement, then has record change the ledger in the same transaction.
// Both commit or neither does.
func (s *Store) Apply(ctx context.Context, statement Statement, record func(Changer) error) error {
	return s.withConn(ctx, func(conn *pgx.Conn) error {
		limit := statement.Timeout.Milliseconds() + 1
		_, err := conn.Exec(ctx, fmt.Sprintf(beginStatement, limit))
		if err != nil {
			return err
		}
		tag, err := conn.PgConn().ExecParams(ctx, statement.SQL, statement.Args, nil, nil, nil).Close()
		if err != nil {
			return err
		}
		if conn.PgConn().TxStatus() != 'T' {
			return errors.New("the statement ended its transaction")
		}
		countsRows := tag.String() != "CALL" && tag.String() != "DO" && tag.String() != "NOTIFY"
		if countsRows && tag.RowsAffected() == 0 && !statement.AllowNoRows {
			return ErrNoRows
		}
		return record(transaction{conn})
	})
}

type transaction struct{ conn *pgx.Conn }

func (t transaction) Change(ctx context.Context, scope Scope, change func(*Ledger) error) error {
	return changeLedger(ctx, t.conn, newBatch(), scope, change)
}
