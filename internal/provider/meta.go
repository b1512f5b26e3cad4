package provider

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	metaValue = "entry.0.changes.0.value."
	// maxMetaBytes bounds what a batch may grow to, since each event repeats its envelope.
	maxMetaBytes = 16 << 20
)

// meta is WhatsApp, Messenger, Instagram and the other Graph API webhooks.
var meta = scheme{
	signatures:        []HMAC{{Header: "X-Hub-Signature-256", Prefix: "sha256="}},
	verifyToken:       true,
	unsignedHandshake: confirmMetaSubscription,
	split:             splitMeta,
	id:                Fields{"body." + metaValue + "messages.0.id"},
	readID:            metaID,
	eventType:         Fields{"body.object", "body.entry.0.changes.0.field?"},
	references: []string{
		metaValue + "messages.0.id", metaValue + "messages.0.from", metaValue + "statuses.0.id", metaValue + "statuses.0.recipient_id",
		"entry.0.messaging.0.message.mid", "entry.0.messaging.0.sender.id", "entry.0.id",
	},
	maxBody:     3 << 20,
	retryWindow: 7 * day,
	sample: sample{
		idPrefix:  "wamid.",
		eventType: "whatsapp_business_account.messages",
		body: `{"object":"","entry":[{"id":"1","changes":[{"field":"","value":{"messaging_product":"whatsapp",` +
			`"messages":[{"id":"","from":"15005550006","type":"text","text":{"body":"Hello"}}]}}]}]}`,
	},
}

func confirmMetaSubscription(r *Request) (*Reply, *Refusal) {
	if r.Method != http.MethodGet {
		return nil, nil
	}
	query, _ := url.ParseQuery(r.RawQuery)
	if query.Get("hub.mode") != "subscribe" || query.Get("hub.challenge") == "" {
		return nil, refuse(NoSignature, "a GET needs hub.mode=subscribe and hub.challenge")
	}
	if r.VerifyToken == "" || !sameToken([]byte(query.Get("hub.verify_token")), []byte(r.VerifyToken)) {
		return nil, refuse(NoSecretMatched, "hub.verify_token is not the source's verify_token")
	}
	return textReply(query.Get("hub.challenge")), nil
}

// A message's ID comes again with each of its statuses, and when it is deleted.
var metaKeys = []fields{
	mustCompile("body." + metaValue + "messages.0.id"),
	mustCompile("body.entry.0.id", "body.entry.0.messaging.0.message.mid", "body.entry.0.messaging.0.message.is_deleted?"),
}

var metaStatusKey = mustCompile("body."+metaValue+"statuses.0.id", "body."+metaValue+"statuses.0.status",
	"body."+metaValue+"statuses.0.recipient_id?", "body."+metaValue+"statuses.0.recipient_participant_id?")

func metaID(m *message) (string, error) {
	// A recipient is a phone number, and a key goes into logs and outlives an erasure.
	if id, err := metaStatusKey.id(m); err == nil {
		return m.digest([]byte(id)), nil
	} else if !errors.Is(err, errMissing) {
		return "", err
	}
	for _, key := range metaKeys {
		if id, err := key.id(m); !errors.Is(err, errMissing) {
			return id, err
		}
	}
	return m.digest(m.body), nil
}

// splitMeta gives each update the envelope that it would have had alone, which is what names its account and field.
func splitMeta(document []byte) ([][]byte, error) {
	documents := [][]byte{document}
	for _, arrays := range [][]string{
		{"entry"},
		{"entry.0.changes", "entry.0.messaging", "entry.0.standby"},
		{metaValue + "messages", metaValue + "statuses"},
	} {
		var level metaSplit
		for _, d := range documents {
			if err := level.add(d, arrays); err != nil {
				return nil, err
			}
		}
		documents = level.documents
	}
	if len(documents) == 1 {
		return documents, nil
	}
	people := map[string]bool{}
	for _, d := range documents {
		people[metaPerson(d)] = true
	}
	for i, d := range documents {
		documents[i] = withoutOthers(d, people)
	}
	return documents, nil
}

func metaPerson(document []byte) string {
	return cmp.Or(gjson.GetBytes(document, metaValue+"messages.0.from").Str, gjson.GetBytes(document, metaValue+"statuses.0.recipient_id").Str)
}

// withoutOthers takes the contacts of a batch's other people out of one WhatsApp update, where their erasure would not find them.
func withoutOthers(document []byte, people map[string]bool) []byte {
	contacts, own := gjson.GetBytes(document, metaValue+"contacts"), metaPerson(document)
	if len(people) == 1 || !contacts.IsArray() {
		return document
	}
	var kept []string
	for contact := range contacts.Values() {
		if id := contact.Get("wa_id").Str; id == own || !people[id] {
			kept = append(kept, contact.Raw)
		}
	}
	return splice(document, contacts.Index, len(contacts.Raw), "["+strings.Join(kept, ",")+"]")
}

type metaSplit struct {
	documents [][]byte
	size      int
}

// add makes a copy of document for each item of the arrays, holding that item and none of the others.
func (s *metaSplit) add(document []byte, arrays []string) error {
	envelope, items, total := document, make([][][]byte, len(arrays)), 0
	for i, path := range arrays {
		array := gjson.GetBytes(envelope, path)
		if !array.IsArray() {
			continue
		}
		var err error
		if items[i], err = arrayItems(envelope, path); err != nil {
			return err
		}
		total += len(items[i])
		envelope = splice(envelope, array.Index, len(array.Raw), "[]")
	}
	if total <= 1 {
		return s.keep(document)
	}
	for i, path := range arrays {
		inside := gjson.GetBytes(envelope, path).Index + 1
		for _, item := range items[i] {
			if err := s.keep(splice(envelope, inside, 0, string(item))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *metaSplit) keep(document []byte) error {
	s.documents = append(s.documents, document)
	if len(s.documents) > maxBatch {
		return errLargeBatch
	}
	if s.size += len(document); s.size > maxMetaBytes {
		return errors.New("the batch is too large to split")
	}
	return nil
}
