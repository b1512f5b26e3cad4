package provider

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var twilio = scheme{
	signatures: []HMAC{
		{Header: "X-Twilio-Signature", Hash: "sha1", Encoding: "base64", Message: "{url}"},
		{Header: "X-Twilio-Signature", Hash: "sha256", Encoding: "base64", Message: "{url}"}, // with a shared key of the customer's
	},
	verify:      verifyTwilio,
	sign:        signTwilio,
	queryIsBody: true,
	forms:       plainForms,
	id:          Fields{"body.MessageSid"},
	readID:      twilioID,
	readType:    twilioType,
	headers:     []string{"i-twilio-idempotency-token"},
	references:  []string{"MessageSid", "CallSid", "ConversationSid"},
	retryWindow: day,
	// Any other reply is an error to Twilio, or is texted to the sender.
	reply:   Reply{Status: http.StatusOK, ContentType: "text/xml", Body: []byte(`<?xml version="1.0" encoding="UTF-8"?><Response/>`)},
	sample:  sample{idPrefix: "SM", eventType: "message.received", body: "AccountSid=ACsample&Body=Hello&From=%2B15005550006&To=%2B15005550001", placeType: placeTwilioType},
	example: publicURLExample("twilio"),
}

func verifyTwilio(p *Provider, r *Request, keys []Key) (Key, *Refusal) {
	s := &p.signatures[0]
	c, refusal := s.readClaim(r.Header)
	if refusal != nil { // the signature's length tells the hash
		s = &p.signatures[1]
		c, refusal = s.readClaim(r.Header)
	}
	if refusal != nil {
		return Key{}, refusal
	}
	content, refusal := twilioContent(r)
	if refusal != nil {
		return Key{}, refusal
	}
	endpoints := portVariants(p.endpoint(r))
	key, refusal := matchKey(keys, r.Now, func(k Key) bool {
		return slices.ContainsFunc(endpoints, func(endpoint string) bool {
			return s.made(k, c.candidates, [][]byte{[]byte(withQuery(endpoint, r.RawQuery)), content})
		})
	})
	if refusal != nil && refusal.Reason == NoSecretMatched {
		refusal.Detail += "; check too that public_url is the address that Twilio calls"
	}
	return key, refusal
}

// twilioContent is what is signed after the URL: a form's distinct fields in order, or nothing where the URL holds the body's hash.
func twilioContent(r *Request) ([]byte, *Refusal) {
	if query, _ := url.ParseQuery(r.RawQuery); query.Has("bodySHA256") {
		if query.Get("bodySHA256") != bodySHA256(r.Body) {
			return nil, refuse(NoSecretMatched, "the body does not have the hash in bodySHA256")
		}
		return nil, nil
	}
	form, err := parseForm(string(r.Body))
	if errors.Is(err, errLargeForm) {
		return nil, refuse(MalformedSignature, "%v", err)
	}
	slices.SortFunc(form, func(a, b formField) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.value, b.value)) })
	var content bytes.Buffer
	for _, f := range slices.Compact(form) {
		content.WriteString(f.name)
		content.WriteString(f.value)
	}
	return content.Bytes(), nil
}

func bodySHA256(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// portVariants gives a URL with and without its port, since Twilio's products differ in which they sign.
func portVariants(endpoint string) []string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return []string{endpoint}
	}
	host := u.Host + ":443"
	if u.Port() != "" {
		host = strings.TrimSuffix(u.Host, ":"+u.Port())
	} else if u.Scheme == "http" {
		host = u.Host + ":80"
	}
	return []string{endpoint, strings.Replace(endpoint, "//"+u.Host, "//"+host, 1)}
}

func signTwilio(p *Provider, r *Request, key Key) error {
	if !p.mayBeForm(r.Body) {
		r.RawQuery = "bodySHA256=" + bodySHA256(r.Body)
	}
	content, refusal := twilioContent(r)
	if refusal != nil {
		return errors.New(refusal.Detail)
	}
	s := &p.signatures[0]
	value, err := s.compute(key, [][]byte{[]byte(withQuery(p.endpoint(r), r.RawQuery)), content})
	r.Header.Set(s.Header, value)
	return err
}

var (
	twilioMessage = mustCompile("body.MessageSid", "body.MessageStatus|body.SmsStatus?")
	twilioKinds   = []struct {
		prefix string
		status fields
	}{
		{"message.", mustCompile("body.MessageStatus|body.SmsStatus")},
		{"recording.", mustCompile("body.RecordingStatus")},
		{"call.", mustCompile("body.CallStatus")},
		{"", mustCompile("body.EventType")},
	}
)

func twilioType(m *message) (string, error) {
	for _, kind := range twilioKinds {
		if status, err := kind.status.id(m); err == nil {
			return kind.prefix + status, nil
		}
	}
	return "callback", nil
}

func placeTwilioType(eventType string) (fields, string, error) {
	for _, kind := range twilioKinds {
		if status, ok := strings.CutPrefix(eventType, kind.prefix); ok {
			return kind.status, status, nil
		}
	}
	return nil, "", errors.New("not a type of Twilio's")
}

// twilioID keys a message by its SID and status, since the copy sent to a fallback URL has more fields.
// A call or conversation repeats both for distinct events (each key pressed, say), so it is keyed by all that was signed.
func twilioID(m *message) (string, error) {
	if m.document == nil {
		return "", errNotForm
	}
	if strings.HasPrefix(m.eventType, "message.") || m.eventType == "callback" {
		if id, err := twilioMessage.id(m); !errors.Is(err, errMissing) {
			return id, err
		}
	}
	content, _ := twilioContent(m.request)
	return m.digest([]byte(m.request.RawQuery), content), nil
}
