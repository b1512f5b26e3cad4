package provider

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"
)

// fuzzHeader varies the signature header of genuine requests. None may pass without a signature that the genuine one has.
func fuzzHeader(f *testing.F, providers ...string) {
	f.Helper()
	var sources []source
	var genuine []Request
	for _, name := range providers {
		s := preset(f, name).withSecret(f, "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0")
		r := s.request(f, Sample{ID: "1"})
		f.Add(uint8(len(sources)), r.Header.Get(s.signer().Header))
		f.Add(uint8(len(sources)), "t=,ts=;v1=,v1, v1a,h1=")
		sources, genuine = append(sources, s), append(genuine, r)
	}
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		s, r := sources[int(which)%len(sources)], genuine[int(which)%len(sources)]
		c, _ := s.signer().readClaim(r.Header)
		right := s.signer().encoding.encode(c.candidates[0])
		r.Header = r.Header.Clone()
		r.Header.Set(s.signer().Header, value)
		// net/http lets no line break into a header, and base64 skips them.
		plain := strings.NewReplacer("\r", "", "\n", "").Replace(value)
		if _, refusal := s.Receive(r, []Key{s.key}); refusal == nil && !strings.Contains(strings.ToLower(plain), strings.ToLower(right)) {
			t.Fatalf("accepted %q", value)
		}
	})
}

func FuzzSingleSignature(f *testing.F) {
	fuzzHeader(f, "timestamped", "github", "shopify", "slack", "typeform", "twilio")
}
func FuzzSignatureList(f *testing.F)      { fuzzHeader(f, "standard", "pagerduty") }
func FuzzSignatureListTimed(f *testing.F) { fuzzHeader(f, "stripe", "paddle") }

func FuzzTimestamp(f *testing.F) {
	for _, seed := range []string{"1700000000", "999999999999", "-1", "+1", "9223372036854775807", "1e9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, ok := (&Timestamp{Format: seconds}).parse(text)
		equal(t, "readable", ok, text != "" && len(text) <= 12 && strings.Trim(text, "0123456789") == "")
		if ok {
			n := must(strconv.ParseInt(text, 10, 64))
			equal(t, "in the window", checkSkew(at, testNow, 5*time.Minute) == nil, n >= 1699999700 && n <= 1700000300)
		}
	})
}

// FuzzBody covers the two providers that must parse before they verify, and each way of reading a verified body.
func FuzzBody(f *testing.F) {
	var sources []source
	for _, name := range []string{"adyen", "twilio", "meta", "slack", "hubspot", "linear"} {
		s := preset(f, name)
		f.Add(s.request(f, Sample{ID: "1"}).Body)
		sources = append(sources, s)
	}
	f.Add([]byte("payload=" + url.QueryEscape(testBody)))
	f.Add([]byte(`{"entry":[{"changes":[{},{"value":{"messages":[1,2]}}]},{}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, s := range sources {
			signed, err := s.Sign(Sample{Body: body, Now: testNow}, s.signing)
			if err != nil {
				continue
			}
			accepted := s.accept(t, Request{Method: "POST", RawQuery: signed.RawQuery, Header: signed.Header, Body: signed.Body, Now: testNow})
			for _, e := range accepted.Events {
				if document, _ := s.Document(accepted.Headers["content-type"], e.Body); e.Quarantine == "" && (e.ID == "" || !json.Valid(document)) {
					t.Fatalf("%s: unusable, yet not quarantined: %+v", s.name, e)
				}
			}
		}
	})
}
