package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Fields say where the parts of an ID or type are: body.PATH, headers.NAME, or digest (of the type and body).
// "a|b" takes the first that is present, and a final "?" lets the part be absent.
type Fields []string

// UnmarshalYAML takes one field or a list.
func (f *Fields) UnmarshalYAML(unmarshal func(any) error) error {
	var one string
	if unmarshal(&one) == nil {
		*f = Fields{one}
		return nil
	}
	return unmarshal((*[]string)(f))
}

// field has a header, a path, or neither: then it is the digest.
type field struct {
	name   string // as written, a header's in lower case
	header string // canonical
	path   string // gjson's, with nothing but keys and indexes
}

func (f field) isDigest() bool { return f.header == "" && f.path == "" }

type choice struct {
	among    []field
	optional bool
}

type fields []choice

func (f Fields) compile() (fields, error) {
	compiled := make(fields, len(f))
	for i, text := range f {
		text, compiled[i].optional = strings.CutSuffix(text, "?")
		for name := range strings.SplitSeq(text, "|") {
			one, err := compileField(strings.TrimSpace(name))
			if err != nil {
				return nil, err
			}
			compiled[i].among = append(compiled[i].among, one)
		}
	}
	return compiled, nil
}

func mustCompile(f ...string) fields { return must(Fields(f).compile()) }

// must is for calls on the package's own constants, which no input can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compileField(name string) (field, error) {
	root, rest, _ := strings.Cut(name, ".")
	keys := strings.Split(rest, ".")
	switch {
	case name == "digest":
		return field{name: name}, nil
	case root == "headers" && headerName.MatchString(rest):
		return field{name: strings.ToLower(name), header: http.CanonicalHeaderKey(rest)}, nil
	case root == "body" && !slices.Contains(keys, ""):
		for i, key := range keys {
			keys[i] = gjson.Escape(key)
		}
		return field{name: name, path: strings.Join(keys, ".")}, nil
	}
	return field{}, fmt.Errorf("%q is not a field: write body.data.id, body.items.0.id, headers.x-event-id or digest", name)
}

func (f fields) all() []field {
	var all []field
	for _, c := range f {
		all = append(all, c.among...)
	}
	return all
}

// message is what one event's fields are read from.
type message struct {
	request   *Request
	body      []byte
	document  []byte // nil where the body cannot be read
	eventType string
}

var partEscaper = strings.NewReplacer("%", "%25", ":", "%3A")

// id joins several parts with colons, escaped so that different parts never give the same ID.
func (f fields) id(m *message) (string, error) {
	if len(f) == 1 {
		return f[0].read(m)
	}
	parts := make([]string, len(f))
	for i, c := range f {
		value, err := c.read(m)
		if err != nil {
			return "", err
		}
		parts[i] = partEscaper.Replace(value)
	}
	return strings.TrimRight(strings.Join(parts, ":"), ":"), nil
}

// eventType joins with dots the parts that are present.
func (f fields) eventType(m *message) (string, error) {
	var joined string
	var missing error
	for _, c := range f {
		value, err := c.read(m)
		switch {
		case errors.Is(err, errMissing):
			missing = err
		case err != nil:
			return "", err
		case joined != "" && value != "":
			joined += "." + value
		default:
			joined = cmp.Or(joined, value)
		}
	}
	if joined == "" {
		return "", missing
	}
	return joined, nil
}

var errMissing = errors.New("is missing or empty")

func (c choice) read(m *message) (string, error) {
	for _, f := range c.among {
		if value, err := f.read(m, c.optional); value != "" || err != nil {
			return value, err
		}
	}
	if c.optional {
		return "", nil
	}
	return "", fmt.Errorf("%s %w", c.among[0].name, errMissing)
}

func (f field) read(m *message, allowBool bool) (string, error) {
	var value string
	switch {
	case f.isDigest():
		return m.digest(m.body), nil
	case f.header != "":
		if len(m.request.Header[f.header]) > 1 {
			return "", fmt.Errorf("%s is repeated", f.name)
		}
		value = soleHeader(m.request.Header, f.header)
	default:
		result := gjson.GetBytes(m.document, f.path)
		var ok bool
		if value, ok = scalar(result); !ok || (result.IsBool() && !allowBool) {
			return "", fmt.Errorf("%s is neither text nor a number", f.name)
		}
	}
	// Broken UTF-8 and lone surrogates all read as this rune, so values that differ there would merge.
	if strings.ContainsRune(value, utf8.RuneError) {
		return "", fmt.Errorf("%s is not valid Unicode", f.name)
	}
	return value, nil
}

// scalar gives a value's text, a number's exactly as written. Null and absent are empty.
func scalar(r gjson.Result) (string, bool) {
	switch r.Type {
	case gjson.String, gjson.Null:
		return r.Str, true
	case gjson.JSON:
		return "", false
	default:
		return r.Raw, true
	}
}

// digest is the ID of an event that has none. It includes the type because two types can have equal bodies.
func (m *message) digest(content ...[]byte) string {
	if m.document == nil {
		return ""
	}
	h := sha256.New()
	h.Write(fmt.Appendf(nil, "%d:%s", len(m.eventType), m.eventType))
	return "sha256-" + hex.EncodeToString(digestOf(h, content))
}
