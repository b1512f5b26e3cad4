package admin

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/event"
)

// PayloadRequest names an event's bytes, or those of one of its conflicts.
type PayloadRequest struct {
	Key      event.Key `json:"key"`
	Conflict string    `json:"conflict,omitempty" jsonschema:"A conflict's digest."`
	Reason   string    `json:"reason,omitempty"`
}

// Payload is what a sender wrote.
type Payload struct {
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// Payload shows an operator the bytes, once that is in the audit log.
func (s *Service) Payload(ctx context.Context, caller Caller, request PayloadRequest) (Payload, error) {
	if err := caller.may("see a payload"); err != nil {
		return Payload{}, err
	}
	h, err := s.history(ctx, request.Key)
	if err != nil {
		return Payload{}, err
	}
	var stored db.Payload
	if request.Conflict == "" {
		stored, err = s.store.Payload(ctx, h.Seq)
	} else {
		_, stored, err = s.conflict(ctx, h, request.Conflict)
	}
	if errors.Is(err, db.ErrNotFound) {
		return Payload{}, refuse(http.StatusGone, "the payload of %s has expired or was erased", h.Key)
	} else if err != nil {
		return Payload{}, err
	}
	err = s.store.Audit(ctx, db.AuditEntry{
		Actor: caller.Name, Action: "view payload", Subject: string(h.Key), Reason: request.Reason, Detail: prefixed("conflict ", request.Conflict),
	})
	if err != nil {
		return Payload{}, err
	}
	payload := Payload{Body: stored.Body}
	return payload, json.Unmarshal([]byte(stored.Headers), &payload.Headers)
}

func (s *Service) conflict(ctx context.Context, h *db.History, digest string) (db.Repeat, db.Payload, error) {
	kept := []string{}
	for _, r := range h.Repeats {
		if !r.Kept || bytes.Equal(r.Digest, h.Digest) {
			continue
		}
		if len(digest) >= digestChars && strings.HasPrefix(hex.EncodeToString(r.Digest), digest) {
			payload, err := s.store.ConflictPayload(ctx, h.Seq, r.Digest)
			return r, payload, err
		}
		kept = append(kept, shortDigest(r.Digest))
	}
	return db.Repeat{}, db.Payload{}, refuse(http.StatusNotFound, "%s keeps no conflict %q: it keeps %v", h.Key, digest, kept)
}

// PromoteRequest names a conflict that is an event in its own right.
type PromoteRequest struct {
	Key      event.Key `json:"key"`
	Conflict string    `json:"conflict" jsonschema:"The conflict's digest."`
	Reason   string    `json:"reason"`
}

// Promoted names the event that a conflict became.
type Promoted struct {
	Key event.Key `json:"key"`
	New bool      `json:"new" jsonschema:"False if it had been promoted before."`
}

// Promote makes a conflict a new event, with the ID id~digest. Doing it again changes nothing.
func (s *Service) Promote(ctx context.Context, caller Caller, request PromoteRequest) (Promoted, error) {
	if err := caller.mayWithReason("promote a conflict", request.Reason); err != nil {
		return Promoted{}, err
	}
	h, err := s.history(ctx, request.Key)
	if err != nil {
		return Promoted{}, err
	}
	conflict, payload, err := s.conflict(ctx, h, request.Conflict)
	if err != nil {
		return Promoted{}, err
	}
	p, err := s.Config().Provider(h.Source)
	if err != nil {
		return Promoted{}, refuse(http.StatusConflict, "the source %s is no longer configured", h.Source)
	}
	if reason := p.Ignores(payload.Body); reason != "" {
		return Promoted{}, refuse(http.StatusConflict, "no route may see it: it is %s", reason)
	}
	// The key has the ID exactly, or its hash. The stored ID may have been cut short.
	id, _ := url.PathUnescape(path.Base(string(h.Key)))
	id += "~" + shortDigest(conflict.Digest)
	promoted := &db.Arrival{Payload: payload, Event: db.Event{
		Key: event.NewKey(h.Source, h.Account, id), Source: h.Source, Account: h.Account, ID: event.Printable(id, event.MaxIDBytes),
		Type: conflict.Type, Digest: conflict.Digest, Secret: conflict.Secret, Origin: db.OriginPromoted, Routing: db.RoutingNew,
	}}
	err = s.store.Audit(ctx, db.AuditEntry{
		Actor: caller.Name, Action: "promote", Subject: string(h.Key), Reason: request.Reason, Detail: "as " + string(promoted.Key),
	})
	if err == nil {
		err = s.store.Accept(ctx, []*db.Arrival{promoted})
	}
	s.dispatcher.Stored()
	return Promoted{Key: promoted.Key, New: promoted.Receipt == db.ReceiptNew}, err
}
