package provider

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/hookwell/hookwell/internal/event"
)

// Key is a secret or public key that proves who sent a request.
type Key struct {
	// Name may have a fingerprint, as an event.SecretID does.
	Name    string
	Expires time.Time // zero: never

	algorithm algorithm
	// material is a function because no format verb or logger can print what a function holds.
	material func() []byte
}

func newKey(a algorithm, material []byte) Key {
	return Key{algorithm: a, material: func() []byte { return material }}
}

func (k Key) String() string { return event.SecretName(k.Name) + " [hidden]" }

// Same reports whether two keys hold the same material, however it was written.
func (k Key) Same(other Key) bool {
	return k.material != nil && other.material != nil && subtle.ConstantTimeCompare(k.material(), other.material()) == 1
}

func (k Key) expired(now time.Time) bool { return !k.Expires.IsZero() && !now.Before(k.Expires) }

// secretFormat is how a provider writes its secrets. The zero value takes any text as it stands.
type secretFormat struct {
	parse        func(text string) (Key, error)
	parseSigning func(text string) (Key, error) // default: parse
	generate     func() (verifying, signing string)
}

var errEmptySecret = errors.New("the secret is empty")

// ParseKey reads a secret as the provider displays it. The caller sets Name and Expires. Errors never quote the text.
func (p *Provider) ParseKey(text string) (Key, error) {
	if strings.TrimSpace(text) == "" {
		return Key{}, errEmptySecret
	}
	if p.scheme.secrets.parse == nil {
		return textKey(text), nil
	}
	return p.scheme.secrets.parse(text)
}

func (p *Provider) parseSigningKey(text string) (Key, error) {
	if p.scheme.secrets.parseSigning == nil {
		return p.ParseKey(text)
	}
	return p.scheme.secrets.parseSigning(text)
}

// NewSecret makes a random secret in the provider's format. The two are equal unless the provider signs with a private key.
func (p *Provider) NewSecret() (verifying, signing string) {
	if p.scheme.secrets.generate == nil {
		return randomSecret("", hex.EncodeToString)()
	}
	return p.scheme.secrets.generate()
}

func textKey(text string) Key { return newKey(sharedHMAC, []byte(text)) }

func randomSecret(prefix string, encode func([]byte) string) func() (string, string) {
	return func() (string, string) {
		secret := prefix + encode(randomBytes(32))
		return secret, secret
	}
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

var (
	hexSecrets    = secretFormat{parse: decodedSecret("hex", hex.DecodeString)}
	base64Secrets = secretFormat{
		parse:    decodedSecret("base64", decodeBase64),
		generate: randomSecret("", base64.StdEncoding.EncodeToString),
	}
)

func decodedSecret(encoding string, decode func(string) ([]byte, error)) func(string) (Key, error) {
	return func(text string) (Key, error) {
		material, err := decode(text)
		if err != nil || len(material) == 0 {
			return Key{}, errors.New("the secret is not " + encoding + ": copy it whole, as the provider displays it")
		}
		return newKey(sharedHMAC, material), nil
	}
}

// decodeBase64 reads a key with or without its padding.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}

// matchKey finds the live key that made a signature. Expired keys are tried only to explain a refusal.
func matchKey(keys []Key, now time.Time, made func(Key) bool) (Key, *Refusal) {
	for _, k := range keys {
		if k.material != nil && !k.expired(now) && made(k) {
			return k, nil
		}
	}
	for _, k := range keys {
		if k.material != nil && k.expired(now) && made(k) {
			return Key{}, refuse(SecretExpired, "signed with the secret %q, which expired at %s", event.SecretName(k.Name), k.Expires.UTC().Format(time.RFC3339))
		}
	}
	return Key{}, &Refusal{NoSecretMatched, "no secret gives this signature: the secret is wrong, or something changed the request on its way"}
}
