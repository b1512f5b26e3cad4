package db

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookwell/hookwell/internal/event"
)

// AuditEntry says who did what, and why. The log is append-only, so an entry must never quote a payload.
type AuditEntry struct {
	Actor  string
	Action string
	// Subject is an event key, a destination, or whatever else was acted on.
	Subject string
	Reason  string
	Detail  string
}

// Audit records something that is not part of a change to the ledger.
func (s *Store) Audit(ctx context.Context, entry AuditEntry) error {
	batch := &pgx.Batch{}
	queueAudit(batch, entry)
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("audit: %w", err)
	}
	return nil
}

func queueAudit(batch *pgx.Batch, e AuditEntry) {
	text := func(s string) string { return event.Printable(s, event.MaxDetailBytes) }
	batch.Queue(`INSERT INTO hookwell.audit (actor, action, subject, reason, detail) VALUES ($1, $2, $3, $4, $5)`,
		text(e.Actor), e.Action, text(e.Subject), text(e.Reason), text(e.Detail))
}

// AuditRecord is a line of the audit log.
type AuditRecord struct {
	ID int64
	At time.Time
	AuditEntry
}

const selectAudit = `SELECT id, at, actor, action, subject, reason, detail FROM hookwell.audit `

// AuditLog returns the newest entries before an ID, about one subject or, if that is empty, all.
func (s *Store) AuditLog(ctx context.Context, subject string, before int64, limit int) ([]AuditRecord, error) {
	if subject == "" {
		return selectAll[AuditRecord](ctx, s, "read the audit log", selectAudit+`WHERE id < $1 ORDER BY id DESC LIMIT $2`, before, limit)
	}
	return selectAll[AuditRecord](ctx, s, "read the audit log",
		selectAudit+`WHERE subject = ANY ($3) AND id < $1 ORDER BY subject DESC, id DESC LIMIT $2`, before, limit, []string{subject})
}
