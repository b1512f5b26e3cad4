package provider

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"hash"
	"slices"
)

// algorithm belongs to a key as well as to a signature, so that a public key is never used as a shared secret.
type algorithm int

const (
	sharedHMAC    algorithm = iota
	sharedToken             // the secret itself is sent
	publicEd25519           // material: the raw key
	publicECDSA             // material: DER
)

var errPublicKey = errors.New("this is the public key, which only verifies: signing needs the private key, which a real provider never shares")

// made reports whether key made any of the candidates over message, which is given in pieces to spare copying the body.
func (s *signature) made(key Key, candidates, message [][]byte) bool {
	if key.algorithm != s.algorithm {
		return false
	}
	var valid func(candidate []byte) bool
	switch s.algorithm {
	case sharedHMAC:
		want := digestOf(hmac.New(s.hash, key.material()), message)
		valid = func(c []byte) bool { return hmac.Equal(c, want) }
	case sharedToken:
		valid = func(c []byte) bool { return sameToken(c, key.material()) }
	case publicEd25519:
		whole := bytes.Join(message, nil)
		valid = func(c []byte) bool { return ed25519.Verify(key.material(), whole, c) }
	case publicECDSA:
		public, ok := parseECDSAPublic(key.material())
		digest := digestOf(sha256.New(), message)
		valid = func(c []byte) bool { return ok && ecdsa.VerifyASN1(public, digest, c) }
	}
	return slices.ContainsFunc(candidates, valid)
}

// compute gives the signature of message as it is written in a request, without its prefix.
func (s *signature) compute(key Key, message [][]byte) (string, error) {
	var raw []byte
	switch s.algorithm {
	case sharedHMAC:
		raw = digestOf(hmac.New(s.hash, key.material()), message)
	case sharedToken:
		raw = key.material()
	case publicEd25519:
		raw = ed25519.Sign(key.material(), bytes.Join(message, nil))
	case publicECDSA:
		private, err := x509.ParseECPrivateKey(key.material())
		if err != nil {
			return "", err
		}
		if raw, err = ecdsa.SignASN1(rand.Reader, private, digestOf(sha256.New(), message)); err != nil {
			return "", err
		}
	}
	return s.encoding.encode(raw), nil
}

func digestOf(h hash.Hash, pieces [][]byte) []byte {
	for _, piece := range pieces {
		h.Write(piece)
	}
	return h.Sum(nil)
}

// sameToken compares digests, so that the time taken does not tell the token's length.
func sameToken(got, want []byte) bool {
	a, b := sha256.Sum256(got), sha256.Sum256(want)
	return hmac.Equal(a[:], b[:])
}

func parseECDSAPublic(der []byte) (*ecdsa.PublicKey, bool) {
	parsed, err := x509.ParsePKIXPublicKey(der)
	public, ok := parsed.(*ecdsa.PublicKey)
	return public, ok && err == nil
}

func ed25519PublicKey(raw []byte, err error) (Key, error) {
	// Anyone can sign for the all-zero key, which is also a likely placeholder.
	if err != nil || len(raw) != ed25519.PublicKeySize || bytes.Count(raw, []byte{0}) == len(raw) {
		return Key{}, errors.New("not an Ed25519 public key: copy it whole, as the provider displays it")
	}
	return newKey(publicEd25519, raw), nil
}

// ed25519PrivateKey takes a seed, alone or followed by its public key.
func ed25519PrivateKey(raw []byte, err error) (Key, error) {
	if err != nil || (len(raw) != ed25519.SeedSize && len(raw) != ed25519.PrivateKeySize) {
		return Key{}, errors.New("not an Ed25519 private key")
	}
	return newKey(publicEd25519, ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize])), nil
}
