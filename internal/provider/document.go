package provider

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxDepth      = 1000
	maxFormFields = 10_000
)

// formSupport says which forms a provider sends beside JSON.
type formSupport int

const (
	plainForms   formSupport = 1 << iota // the fields are the event
	payloadForms                         // the field "payload" holds the event as JSON
)

var (
	byteOrderMark = []byte("\xef\xbb\xbf")

	errEmptyBody = errors.New("the body is empty")
	errNotJSON   = errors.New("the body is not valid JSON")
	errNotForm   = errors.New("the body is not a valid form")
	errTooDeep   = fmt.Errorf("the body is nested more than %d deep", maxDepth)
	errLargeForm = fmt.Errorf("the form has more than %d fields", maxFormFields)
)

// Document gives the JSON that rules see for an Event's Body: the body itself, a form's decoded payload,
// or a form's fields as an object, where a repeated name holds an array. It may share memory with body.
func (p *Provider) Document(contentType string, body []byte) ([]byte, error) {
	body = bytes.TrimPrefix(body, byteOrderMark)
	if len(body) == 0 {
		return nil, errEmptyBody
	}
	if !isForm(contentType) || !p.mayBeForm(body) {
		return checkJSON(body)
	}
	form, err := parseForm(string(body))
	if err != nil {
		return nil, err
	}
	if i := p.payloadIndex(form); i >= 0 {
		return checkJSON([]byte(form[i].value))
	}
	if p.scheme.forms&plainForms == 0 {
		return nil, errors.New("the form has no payload field")
	}
	return formObject(form), nil
}

func isForm(contentType string) bool {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), formType)
}

// mayBeForm rules out JSON whatever its content type, which is not signed and so must not change how a body is read.
func (p *Provider) mayBeForm(body []byte) bool {
	body = bytes.TrimLeft(bytes.TrimPrefix(body, byteOrderMark), " \t\r\n")
	return p.scheme.forms != 0 && (len(body) == 0 || (body[0] != '{' && body[0] != '['))
}

func (p *Provider) payloadIndex(form []formField) int {
	if p.scheme.forms&payloadForms == 0 {
		return -1
	}
	return slices.IndexFunc(form, func(f formField) bool { return f.name == "payload" })
}

func checkJSON(text []byte) ([]byte, error) {
	// Depth first: validation recurses, and a stack overflow cannot be recovered from.
	if tooDeep(text) {
		return nil, errTooDeep
	}
	if !gjson.ValidBytes(text) {
		return nil, errNotJSON
	}
	return text, nil
}

func tooDeep(text []byte) bool {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= maxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxDepth
}

type formField struct{ name, value string }

// parseForm keeps the fields' order. With errNotForm it still returns them all, the broken ones undecoded,
// so that a signature over them can be checked.
func parseForm(text string) (form []formField, flaw error) {
	if strings.Count(text, "&") >= maxFormFields {
		return nil, errLargeForm
	}
	decode := func(s string) string {
		decoded, err := url.QueryUnescape(s)
		if err != nil {
			decoded, flaw = s, errNotForm
		}
		return decoded
	}
	for pair := range strings.SplitSeq(text, "&") {
		if pair == "" {
			continue
		}
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			flaw = errNotForm
		}
		form = append(form, formField{decode(name), decode(value)})
	}
	return form, flaw
}

func formObject(form []formField) []byte {
	values := make(map[string][]string, len(form))
	for _, f := range form {
		values[f.name] = append(values[f.name], f.value)
	}
	out := []byte{'{'}
	for _, f := range form {
		all, unwritten := values[f.name]
		if !unwritten {
			continue
		}
		delete(values, f.name)
		out = append(gjson.AppendJSONString(out, f.name), ':')
		if len(all) == 1 {
			out = append(gjson.AppendJSONString(out, f.value), ',')
			continue
		}
		out = append(out, '[')
		for _, value := range all {
			out = append(gjson.AppendJSONString(out, value), ',')
		}
		out = append(out[:len(out)-1], ']', ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}')
}
