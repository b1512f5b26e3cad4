package provider

import (
	"hash"
	"net/http"
	"slices"
	"strings"
	"time"
)

// maxSignatures bounds the work that a stranger can ask for. Rotation needs two or three.
const maxSignatures = 16

// signature is a compiled HMAC description.
type signature struct {
	HMAC
	hash     func() hash.Hash
	encoding encoding
	size     int // of a decoded signature; 0 where it varies
	message  []part
}

type partKind int

const (
	partText partKind = iota
	partBody
	partTimestamp
	partMethod
	partURL
	partHeader
)

// part is a piece of the signed message.
type part struct {
	kind   partKind
	text   []byte
	header string
}

func (s *signature) covers(kind partKind) bool {
	return slices.ContainsFunc(s.message, func(p part) bool { return p.kind == kind })
}

func (s *signature) coversHeader(name string) bool {
	return (s.Timestamp != nil && s.Timestamp.Header == name) || slices.ContainsFunc(s.message, func(p part) bool { return p.header == name })
}

// claim is what a request's headers say about who signed it and when.
type claim struct {
	candidates [][]byte
	timestamp  string
	signedAt   time.Time
}

func (s *signature) readClaim(h http.Header) (claim, *Refusal) {
	values := h[s.Header]
	if len(values) == 0 || (len(values) == 1 && values[0] == "") {
		return claim{}, refuse(NoSignature, "the %s header is missing or empty", s.Header)
	}
	if len(values) > 1 {
		return claim{}, refuse(MalformedSignature, "the %s header is repeated", s.Header)
	}
	c, refusal := s.readEntries(values[0])
	if refusal != nil || s.Timestamp == nil || s.Timestamp.Field != "" {
		return c, refusal
	}
	if s.Timestamp.Header != "" {
		c.timestamp = soleHeader(h, s.Timestamp.Header)
	}
	var ok bool
	if c.signedAt, ok = s.Timestamp.parse(c.timestamp); !ok {
		return claim{}, refuse(MalformedSignature, "the timestamp (%s%s) is missing, repeated or not in %s", s.Timestamp.Header, s.Timestamp.Prefix, s.Timestamp.Format)
	}
	return c, nil
}

// readEntries skips what it does not know, since providers add schemes beside the old ones.
func (s *signature) readEntries(value string) (claim, *Refusal) {
	var c claim
	timed := false
	for more := true; more; {
		entry := value
		if more = s.Separator != ""; more {
			entry, value, more = strings.Cut(value, s.Separator)
			entry = strings.Trim(entry, " \t")
		}
		if t := s.Timestamp; t != nil && t.Prefix != "" && strings.HasPrefix(entry, t.Prefix) {
			if timed {
				return claim{}, refuse(MalformedSignature, "the %s header has two timestamps", s.Header)
			}
			c.timestamp, timed = entry[len(t.Prefix):], true
		} else if candidate, ok := s.decode(entry); ok {
			if len(c.candidates) == maxSignatures {
				return claim{}, refuse(MalformedSignature, "the %s header has more than %d signatures", s.Header, maxSignatures)
			}
			c.candidates = append(c.candidates, candidate)
		}
	}
	if len(c.candidates) == 0 {
		return claim{}, refuse(MalformedSignature, "the %s header holds no whole signature of the form %s<%s>", s.Header, s.Prefix, s.Encoding)
	}
	return c, nil
}

func (s *signature) decode(entry string) ([]byte, bool) {
	text, ok := strings.CutPrefix(entry, s.Prefix)
	if !ok || text == "" {
		return nil, false
	}
	raw, err := s.encoding.decode(text)
	return raw, err == nil && (s.size == 0 || len(raw) == s.size)
}

// soleHeader is empty for a repeated header, since a proxy and we might not pick the same one.
func soleHeader(h http.Header, name string) string {
	if values := h[name]; len(values) == 1 {
		return values[0]
	}
	return ""
}

func (p *Provider) signedMessage(s *signature, r *Request, timestamp string) ([][]byte, *Refusal) {
	pieces := make([][]byte, len(s.message))
	for i, part := range s.message {
		switch part.kind {
		case partText:
			pieces[i] = part.text
		case partBody:
			pieces[i] = r.Body
		case partTimestamp:
			pieces[i] = []byte(timestamp)
		case partMethod:
			pieces[i] = []byte(r.Method)
		case partURL:
			signedURL := withQuery(p.endpoint(r), r.RawQuery)
			if s.rewriteURL != nil {
				signedURL = s.rewriteURL(signedURL)
			}
			pieces[i] = []byte(signedURL)
		case partHeader:
			value := soleHeader(r.Header, part.header)
			if value == "" {
				return nil, refuse(MalformedSignature, "the signed header %s is missing, empty or repeated", part.header)
			}
			pieces[i] = []byte(value)
		}
	}
	return pieces, nil
}

// endpoint comes from the configuration alone: Host and the forwarded headers are the sender's to choose.
func (p *Provider) endpoint(r *Request) string {
	if r.PathSuffix == "" {
		return p.publicURL
	}
	return strings.TrimSuffix(p.publicURL, "/") + r.PathSuffix
}

func withQuery(endpoint, query string) string {
	if query == "" {
		return endpoint
	}
	return endpoint + "?" + query
}

// verifyHeaders accepts any of the provider's signatures, and otherwise reports the one that came closest.
func (p *Provider) verifyHeaders(r *Request, keys []Key) (Key, *Refusal) {
	var closest *Refusal
	for i := range p.signatures {
		key, refusal := p.verifyHeader(&p.signatures[i], r, keys)
		if refusal == nil {
			return key, nil
		}
		if closest == nil || slices.Index(Reasons(), refusal.Reason) > slices.Index(Reasons(), closest.Reason) {
			closest = refusal
		}
	}
	return Key{}, closest
}

func (p *Provider) verifyHeader(s *signature, r *Request, keys []Key) (Key, *Refusal) {
	c, refusal := s.readClaim(r.Header)
	if refusal != nil {
		return Key{}, refusal
	}
	message, refusal := p.signedMessage(s, r, c.timestamp)
	if refusal != nil {
		return Key{}, refusal
	}
	key, refusal := matchKey(keys, r.Now, func(k Key) bool { return s.made(k, c.candidates, message) })
	if refusal != nil || c.timestamp == "" {
		return key, refusal
	}
	// Last, so that a stranger cannot make the operator doubt the clock.
	return key, checkSkew(c.signedAt, r.Now, p.tolerance)
}

// headerAlias is a second family of names for a provider's headers, as canonical prefixes.
type headerAlias struct{ from, to string }

// resolve renames the second family to the first when the signature came in the second. The two are never mixed.
func (a headerAlias) resolve(h http.Header, signatureHeader string) http.Header {
	if a.from == "" || h[a.from+strings.TrimPrefix(signatureHeader, a.to)] == nil {
		return h
	}
	resolved := make(http.Header, len(h))
	for name, values := range h {
		if rest, ok := strings.CutPrefix(name, a.from); ok {
			resolved[a.to+rest] = values
		} else if !strings.HasPrefix(name, a.to) {
			resolved[name] = values
		}
	}
	return resolved
}
