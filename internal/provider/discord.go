package provider

import (
	"crypto/ed25519"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

// discord is for Webhook Events. Interactions need an answer from the application, which an inbox cannot give.
var discord = scheme{
	signatures:  []HMAC{{Header: "X-Signature-Ed25519", algorithm: publicEd25519, Message: "{timestamp}{body}", Timestamp: &Timestamp{Header: "X-Signature-Timestamp"}}},
	secrets:     secretFormat{parse: parseDiscordKey, parseSigning: parseDiscordSigningKey, generate: newDiscordKeys},
	tolerance:   15 * time.Minute, // outlasts the retries, which may keep their first signature
	id:          Fields{"digest"}, // the body holds the event's time
	eventType:   Fields{"body.event.type"},
	references:  []string{"event.data.id", "event.data.user_id", "event.data.user.id", "event.data.guild.id"},
	retryWindow: day,
	reply:       discordReply,
	sample: sample{
		eventType: "ENTITLEMENT_CREATE",
		body:      `{"version":1,"application_id":"1","type":1,"event":{"type":"","timestamp":"2027-01-01T00:00:00","data":{"id":"$ID","user_id":"7"}}}`,
	},
	handshake: func(document []byte, _ Key) *Reply {
		if gjson.GetBytes(document, "type").Raw != "0" {
			return nil
		}
		return &discordReply
	},
}

// Discord wants a content type even without content.
var discordReply = Reply{Status: http.StatusNoContent, ContentType: jsonType}

func parseDiscordKey(text string) (Key, error) { return ed25519PublicKey(hex.DecodeString(text)) }

// parseDiscordSigningKey wants the seed and the public key together, since a seed alone looks like a public key.
func parseDiscordSigningKey(text string) (Key, error) {
	if len(text) == 2*ed25519.PublicKeySize {
		return Key{}, errPublicKey
	}
	return ed25519PrivateKey(hex.DecodeString(text))
}

func newDiscordKeys() (verifying, signing string) {
	private := ed25519.NewKeyFromSeed(randomBytes(ed25519.SeedSize))
	return hex.EncodeToString(private[ed25519.SeedSize:]), hex.EncodeToString(private)
}
