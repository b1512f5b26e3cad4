package provider

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"time"
)

var sendgrid = scheme{
	signatures: []HMAC{{
		Header: "X-Twilio-Email-Event-Webhook-Signature", Encoding: "base64", algorithm: publicECDSA,
		Message: "{timestamp}{body}", Timestamp: &Timestamp{Header: "X-Twilio-Email-Event-Webhook-Timestamp"},
	}},
	secrets:     secretFormat{parse: parseSendGridKey, parseSigning: parseSendGridSigningKey, generate: newSendGridKeys},
	tolerance:   25 * time.Hour, // outlasts the retries, which may keep their first signature
	batch:       wholeBody,
	id:          Fields{"body.sg_event_id|digest"},
	eventType:   Fields{"body.event"},
	references:  []string{"sg_message_id"},
	retryWindow: 2 * day,
	sample: sample{
		eventType: "delivered",
		item:      "0.",
		body:      `[{"sg_event_id":"","event":"","email":"buyer@example.com","sg_message_id":"message.$ID"}]` + "\r\n",
	},
}

func parseSendGridKey(text string) (Key, error) {
	der, err := decodeBase64(text)
	if _, ok := parseECDSAPublic(der); err != nil || !ok {
		return Key{}, errors.New("not SendGrid's verification key: copy the one line of base64 from the Event Webhook's settings")
	}
	return newKey(publicECDSA, der), nil
}

func parseSendGridSigningKey(text string) (Key, error) {
	if _, err := parseSendGridKey(text); err == nil {
		return Key{}, errPublicKey
	}
	der, err := decodeBase64(text)
	if _, invalid := x509.ParseECPrivateKey(der); err != nil || invalid != nil {
		return Key{}, errors.New("not the base64 of an EC private key in DER")
	}
	return newKey(publicECDSA, der), nil
}

func newSendGridKeys() (verifying, signing string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	encode := base64.StdEncoding.EncodeToString
	return encode(must(x509.MarshalPKIXPublicKey(key.Public()))), encode(must(x509.MarshalECPrivateKey(key)))
}
