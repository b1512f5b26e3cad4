package provider

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha1" //nolint:gosec // Twilio and Intercom sign with HMAC-SHA1, which collisions do not weaken.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"regexp"
	"strings"
)

// HMAC describes a signature. The provider "hmac" takes one from the configuration, and the presets are written in it too.
type HMAC struct {
	Header string `yaml:"header"`
	// Prefix comes before each signature, such as "sha256=".
	Prefix string `yaml:"prefix"`
	// Separator is set where the header is a list. Entries without Prefix are skipped.
	Separator string `yaml:"separator"`
	// Hash is sha256 (the default), sha1, sha384 or sha512.
	Hash string `yaml:"hash"`
	// Encoding is hex (the default), base64 or base64url.
	Encoding string `yaml:"encoding"`
	// Message is what is signed: text with {body}, {timestamp}, {method}, {url} and {headers.NAME}. Default: {body}.
	Message   string     `yaml:"message"`
	Timestamp *Timestamp `yaml:"timestamp"`
	// SecretEncoding is text (the default), hex or base64.
	SecretEncoding string `yaml:"secret_encoding"`
	// KeepHeaders are stored with each event, for rules to read.
	KeepHeaders []string `yaml:"keep_headers"`

	algorithm algorithm
	// rewriteURL gives the form of the URL that is signed.
	rewriteURL func(string) string
}

var described = scheme{
	forms:       plainForms,
	retryWindow: 30 * day,
	sample:      sample{eventType: "order.paid", body: `{"data":{"order":"order_$ID","amount":2000}}`},
	example: `hmac:
  header: X-Signature
  prefix: sha256=
  hash: sha256
  encoding: hex
  message: "{body}"
id: body.id
type: body.type
`,
}

// describe completes the provider "hmac" from a source's settings.
func (s *scheme) describe(settings Settings) error {
	h := settings.HMAC
	if h == nil {
		return badSetting("hmac", "describe the signature, for example hmac: {header: X-Signature, prefix: sha256=}")
	}
	if len(settings.ID) == 0 {
		return badSetting("id", "say where the event ID is, such as body.id or headers.x-event-id; without one, digest makes equal bodies duplicates")
	}
	if h.Message != "" && !strings.Contains(h.Message, "{body}") {
		return badSetting("hmac.message", "must contain {body}, or one captured signature would pass any body")
	}
	secrets, ok := map[string]secretFormat{"text": {}, "hex": hexSecrets, "base64": base64Secrets}[cmp.Or(h.SecretEncoding, "text")]
	if !ok {
		return badSetting("hmac.secret_encoding", "must be text, hex or base64")
	}
	s.signatures, s.secrets, s.headers = []HMAC{*h}, secrets, h.KeepHeaders
	return nil
}

type encoding struct {
	decode func(string) ([]byte, error)
	encode func([]byte) string
}

var (
	hashes    = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New}
	encodings = map[string]encoding{
		"hex":    {hex.DecodeString, hex.EncodeToString},
		"base64": {base64.StdEncoding.Strict().DecodeString, base64.StdEncoding.EncodeToString},
		"base64url": {
			func(s string) ([]byte, error) {
				return base64.RawURLEncoding.Strict().DecodeString(strings.TrimRight(s, "="))
			},
			base64.RawURLEncoding.EncodeToString,
		},
	}
	verbatim = encoding{func(s string) ([]byte, error) { return []byte(s), nil }, func(b []byte) string { return string(b) }}

	headerName  = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	messagePart = regexp.MustCompile(`\{[^{}]*\}|[^{]+|\{`)
)

func (h HMAC) compile() (signature, error) {
	if !headerName.MatchString(h.Header) {
		return signature{}, badSetting("hmac.header", "name the header that holds the signature, such as X-Signature")
	}
	h.Header, h.Encoding = http.CanonicalHeaderKey(h.Header), cmp.Or(h.Encoding, "hex")
	s := signature{HMAC: h, hash: hashes[cmp.Or(h.Hash, "sha256")], encoding: encodings[h.Encoding]}
	switch {
	case s.hash == nil:
		return s, badSetting("hmac.hash", "must be sha256, sha1, sha384 or sha512")
	case s.encoding.decode == nil:
		return s, badSetting("hmac.encoding", "must be hex, base64 or base64url")
	case h.Separator != "" && strings.Contains(h.Prefix, h.Separator):
		return s, badSetting("hmac.separator", "divides the header's entries, so the prefix cannot contain it")
	}
	switch h.algorithm {
	case sharedHMAC:
		s.size = s.hash().Size()
	case publicEd25519:
		s.size = ed25519.SignatureSize
	case sharedToken:
		s.encoding = verbatim
	case publicECDSA: // DER has no fixed size
	}
	for _, text := range messagePart.FindAllString(cmp.Or(h.Message, "{body}"), -1) {
		p, err := compilePart(text)
		if err != nil {
			return s, err
		}
		s.message = append(s.message, p)
	}
	err := s.compileTimestamp()
	return s, err
}

func compilePart(text string) (part, error) {
	if !strings.HasPrefix(text, "{") {
		return part{kind: partText, text: []byte(text)}, nil
	}
	if kind, ok := map[string]partKind{"{body}": partBody, "{timestamp}": partTimestamp, "{method}": partMethod, "{url}": partURL}[text]; ok {
		return part{kind: kind}, nil
	}
	if name, ok := strings.CutPrefix(strings.Trim(text, "{}"), "headers."); ok && headerName.MatchString(name) {
		return part{kind: partHeader, header: http.CanonicalHeaderKey(name)}, nil
	}
	return part{}, badSetting("hmac.message", "%s is not one of {body}, {timestamp}, {method}, {url} and {headers.NAME}", text)
}
