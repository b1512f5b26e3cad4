package provider

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Sample is an event to sign as its provider would.
type Sample struct {
	ID, Type   string // empty: whatever Body holds, or else a fresh ID and a typical type
	Body       []byte // nil: a small realistic one
	PathSuffix string
	Now        time.Time
}

// Signed is a POST that Receive accepts.
type Signed struct {
	RawQuery string
	Header   http.Header
	Body     []byte
	ID       string // the (first) event ID that Receive finds; empty where it finds none
}

// sample is a provider's typical event.
type sample struct {
	idPrefix  string
	eventType string
	body      string            // $ID stands for the event's ID, and $NOW for the time in seconds
	headers   map[string]string // likewise
	item      string            // path of a batch's first event, with a final dot
	// placeType gives the field and value that make an event of this type, where the type is not simply a field.
	placeType func(eventType string) (fields, string, error)
}

// Sign makes the request that the provider would send. A provider that publishes a public key needs the private one as secret.
func (p *Provider) Sign(s Sample, secret string) (Signed, error) {
	key, err := p.parseSigningKey(secret)
	if err != nil {
		return Signed{}, err
	}
	r, err := p.compose(s)
	if err != nil {
		return Signed{}, err
	}
	sign := p.scheme.sign
	if sign == nil {
		sign = (*Provider).signHeaders
	}
	if err := sign(p, r, key); err != nil {
		return Signed{}, err
	}
	signed := Signed{RawQuery: r.RawQuery, Header: r.Header, Body: r.Body}
	document, flaw := p.Document(r.Header.Get("Content-Type"), r.Body)
	if events := p.events(r, document, flaw); len(events) > 0 {
		signed.ID = events[0].ID
	}
	return signed, nil
}

// compose makes the unsigned request. It changes a given body only to set what was asked for, and the time.
func (p *Provider) compose(s Sample) (*Request, error) {
	typical, ownBody := p.scheme.sample, s.Body != nil
	r := &Request{Method: http.MethodPost, PathSuffix: s.PathSuffix, Header: http.Header{}, Body: s.Body, Now: s.Now}
	if r.Now.IsZero() {
		r.Now = time.Now()
	}
	// Fifteen digits, because some providers' IDs are JSON numbers.
	id := cmp.Or(s.ID, typical.idPrefix+strconv.FormatUint(1e14+binary.BigEndian.Uint64(randomBytes(8))%9e14, 10))
	fill := strings.NewReplacer("$ID", url.QueryEscape(id), "$NOW", strconv.FormatInt(r.Now.Unix(), 10))
	if !ownBody {
		r.Body = []byte(fill.Replace(typical.body))
	}
	r.Header.Set("Content-Type", jsonType)
	if p.mayBeForm(r.Body) {
		r.Header.Set("Content-Type", formType)
	}
	for name, value := range typical.headers {
		r.Header.Set(name, fill.Replace(value))
	}

	// A digest comes of the body, which for a made-up one already holds $ID.
	idAt := p.id[slices.IndexFunc(p.id, func(c choice) bool { return !c.optional })].among[0]
	if idAt.isDigest() && ownBody && s.ID != "" {
		return nil, errors.New("this source's event IDs are digests of the body: change the body instead of giving an ID")
	}
	if idAt.header != "" || (idAt.path != "" && (s.ID != "" || !ownBody)) {
		if err := p.place(r, idAt, id); err != nil {
			return nil, err
		}
	}
	if err := p.placeType(r, cmp.Or(s.Type, typical.eventType), s.Type != "" || !ownBody); err != nil {
		return nil, err
	}
	if !ownBody && p.livemode != nil {
		r.Body, _ = setJSON(r.Body, "livemode", strconv.FormatBool(*p.livemode))
	}
	return r, nil
}

func (p *Provider) placeType(r *Request, eventType string, inBody bool) (err error) {
	at := p.eventType
	if p.scheme.sample.placeType != nil {
		if at, eventType, err = p.scheme.sample.placeType(eventType); err != nil {
			return err
		}
	}
	for i, value := range strings.SplitN(eventType, ".", len(at)) {
		if f := at[i].among[0]; f.header != "" || inBody {
			if err := p.place(r, f, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Provider) place(r *Request, f field, value string) (err error) {
	if f.header != "" {
		r.Header.Set(f.header, value)
		return nil
	}
	switch item := p.scheme.sample.item; {
	case p.mayBeForm(r.Body):
		r.Body, err = p.setInForm(r.Body, f, value)
	case item != "" && !gjson.GetBytes(r.Body, strings.TrimSuffix(item, ".")).Exists():
		err = fmt.Errorf("the body is not a batch as %s sends it", p.name)
	default:
		r.Body, err = setText(r.Body, item+f.path, value)
	}
	if err != nil {
		return fmt.Errorf("cannot set %s: %w", f.name, err)
	}
	return nil
}

func (p *Provider) setInForm(body []byte, f field, value string) ([]byte, error) {
	form, err := parseForm(string(body))
	if err != nil {
		return nil, err
	}
	name := strings.TrimPrefix(f.name, "body.")
	if i := p.payloadIndex(form); i >= 0 {
		payload, err := setText([]byte(form[i].value), f.path, value)
		if err != nil {
			return nil, err
		}
		name, value = "payload", string(payload)
	}
	values := url.Values{}
	for _, f := range form {
		values.Add(f.name, f.value)
	}
	values.Set(name, value)
	return []byte(values.Encode()), nil
}

// setText writes a string, or a number where the value is one and replaces one.
func setText(document []byte, path, value string) ([]byte, error) {
	if gjson.GetBytes(document, path).Type == gjson.Number && gjson.Valid(value) && strings.Trim(value, "0123456789") == "" {
		return setJSON(document, path, value)
	}
	return setJSON(document, path, string(gjson.AppendJSONString(nil, value)))
}

// setJSON replaces or adds one value, with any objects that lead to it, and leaves every other byte alone.
func setJSON(document []byte, path, raw string) ([]byte, error) {
	text, err := checkJSON(bytes.TrimPrefix(document, byteOrderMark))
	if err != nil {
		return nil, err
	}
	offset := len(document) - len(text)
	if old := gjson.GetBytes(text, path); old.Exists() {
		return splice(document, offset+old.Index, len(old.Raw), raw), nil
	}
	parent, key := gjson.ParseBytes(text), path
	if dot := strings.LastIndexByte(path, '.'); dot >= 0 {
		parent, key = gjson.GetBytes(text, path[:dot]), path[dot+1:]
		if !parent.Exists() {
			return setJSON(document, path[:dot], "{"+member(key, raw)+"}")
		}
	}
	if !parent.IsObject() {
		return nil, errors.New("the body has no object to hold it")
	}
	added := member(key, raw)
	if !strings.HasPrefix(strings.TrimSpace(parent.Raw[1:]), "}") {
		added += ","
	}
	return splice(document, offset+parent.Index+1, 0, added), nil
}

func member(escapedKey, raw string) string {
	return string(gjson.AppendJSONString(nil, strings.ReplaceAll(escapedKey, `\`, ""))) + ":" + raw
}

func splice(text []byte, at, length int, replacement string) []byte {
	return slices.Concat(text[:at], []byte(replacement), text[at+length:])
}

func (p *Provider) signHeaders(r *Request, key Key) error {
	s := &p.signatures[slices.IndexFunc(p.signatures, func(s signature) bool { return s.algorithm == key.algorithm })]
	var timestamp, lead string
	if t := s.Timestamp; t != nil {
		timestamp = t.format(r.Now)
		switch {
		case t.Header != "":
			r.Header.Set(t.Header, timestamp)
		case t.Prefix != "":
			lead = t.Prefix + timestamp + s.Separator
		default:
			// A body that cannot hold the time is sent as it is, to be quarantined.
			if stamped, err := setText(r.Body, t.path, timestamp); err == nil {
				r.Body = stamped
			}
		}
	}
	for _, part := range s.message {
		if part.kind == partHeader && r.Header.Get(part.header) == "" {
			r.Header.Set(part.header, "sample")
		}
	}
	message, refusal := p.signedMessage(s, r, timestamp)
	if refusal != nil {
		return errors.New(refusal.Detail)
	}
	value, err := s.compute(key, message)
	r.Header.Set(s.Header, lead+s.Prefix+value)
	return err
}
