package provider

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// adyen's standard webhooks carry a signature in each item, over a few of its fields. The others sign the body, in a header.
var adyen = scheme{
	signatures:  []HMAC{{Header: "HmacSignature", Encoding: "base64"}},
	secrets:     hexSecrets,
	verify:      verifyAdyen,
	sign:        signAdyen,
	split:       splitAdyen,
	signedPaths: adyenSigned,
	id:          Fields{"body.pspReference"},
	readID:      adyenID,
	eventType:   Fields{"body.eventCode|body.type"},
	references:  []string{"pspReference", "originalReference", "merchantReference", "data.id"},
	retryWindow: 30 * day,
	reply:       *textReply("[accepted]"),
	sample: sample{
		eventType: "AUTHORISATION",
		item:      "notificationItems.0." + adyenItem + ".",
		body: `{"live":"false","notificationItems":[{"NotificationRequestItem":{"pspReference":"","eventCode":"","success":"true",` +
			`"merchantAccountCode":"Acme","merchantReference":"order_$ID","amount":{"value":2000,"currency":"EUR"}}}]}`,
	},
}

const (
	adyenItem      = "NotificationRequestItem"
	adyenSignature = "additionalData.hmacSignature"
)

var (
	adyenSigned = []string{
		"pspReference", "originalReference", "merchantAccountCode", "merchantReference", "amount.value", "amount.currency", "eventCode", "success",
	}
	// A payment can fail and then succeed under one reference and code.
	adyenKey = mustCompile("body.pspReference?", "body.eventCode", "body.success?")
)

func adyenID(m *message) (string, error) {
	if m.document != nil && !gjson.GetBytes(m.document, "eventCode").Exists() {
		return m.digest(m.body), nil
	}
	return adyenKey.id(m)
}

func splitAdyen(document []byte) ([][]byte, error) {
	if !gjson.GetBytes(document, "notificationItems").Exists() {
		return [][]byte{document}, nil
	}
	return adyenItems(document)
}

func adyenItems(body []byte) ([][]byte, error) {
	document, err := checkJSON(bytes.TrimPrefix(body, byteOrderMark))
	if err != nil {
		return nil, err
	}
	items, err := arrayItems(document, "notificationItems")
	for i, wrapper := range items {
		items[i] = []byte(gjson.GetBytes(wrapper, adyenItem).Raw)
	}
	return items, err
}

// verifyAdyen has to parse first. Every item must be signed, or a captured one would carry forged ones in with it.
func verifyAdyen(p *Provider, r *Request, keys []Key) (Key, *Refusal) {
	s := &p.signatures[0]
	if r.Header[s.Header] != nil {
		return p.verifyHeaders(r, keys)
	}
	items, _ := adyenItems(r.Body)
	if len(items) == 0 {
		return Key{}, refuse(NoSignature, "there is no %s header, and no notification item to hold a signature", s.Header)
	}
	var key Key
	for _, item := range items {
		text := gjson.GetBytes(item, adyenSignature).Str
		if text == "" {
			return Key{}, refuse(NoSignature, "an item has no %s: turn on HMAC for this webhook", adyenSignature)
		}
		candidate, ok := s.decode(text)
		if !ok {
			return Key{}, refuse(MalformedSignature, "an item's %s is not a whole signature in base64", adyenSignature)
		}
		message, err := adyenMessage(item)
		if err != nil {
			return Key{}, refuse(MalformedSignature, "%v", err)
		}
		var refusal *Refusal
		if key, refusal = matchKey(keys, r.Now, func(k Key) bool { return s.made(k, [][]byte{candidate}, message) }); refusal != nil {
			return Key{}, refusal
		}
	}
	return key, nil
}

// adyenMessage refuses an item that could be read as something other than what was signed.
func adyenMessage(item []byte) ([][]byte, error) {
	values := make([]string, len(adyenSigned))
	for i, path := range adyenSigned {
		result, ok := gjson.ParseBytes(item), true
		for name := range strings.SplitSeq(path, ".") {
			ok = ok && !ambiguousName(result, name)
			result = result.Get(name)
		}
		value, isScalar := scalar(result)
		// The values are joined without escaping, so only one of them may hold the separator.
		if !ok || !isScalar || (path != "merchantReference" && strings.ContainsAny(value, `:"`)) {
			return nil, fmt.Errorf("an item's %s is repeated or not a plain value", path)
		}
		values[i] = value
	}
	return [][]byte{[]byte(strings.Join(values, ":"))}, nil
}

// ambiguousName finds a second spelling of a name: we would verify one value, and the destination's parser might act on the other.
func ambiguousName(object gjson.Result, name string) bool {
	var spellings []string
	for key := range object.Keys() {
		if strings.EqualFold(key.Str, name) {
			spellings = append(spellings, key.Str)
		}
	}
	return len(spellings) > 0 && !slices.Equal(spellings, []string{name})
}

func signAdyen(p *Provider, r *Request, key Key) error {
	items, _ := adyenItems(r.Body)
	if len(items) == 0 {
		return p.signHeaders(r, key)
	}
	for i, item := range items {
		message, err := adyenMessage(item)
		if err != nil {
			return err
		}
		value, err := p.signatures[0].compute(key, message)
		if err != nil {
			return err
		}
		if r.Body, err = setText(r.Body, fmt.Sprintf("notificationItems.%d.%s.%s", i, adyenItem, adyenSignature), value); err != nil {
			return err
		}
	}
	return nil
}
