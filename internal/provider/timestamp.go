package provider

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Timestamp says where a signed time is. Exactly one of Header, Prefix and Field is set.
type Timestamp struct {
	Header string `yaml:"header"`
	// Prefix marks an entry of the signature's own header, such as "t=".
	Prefix string `yaml:"prefix"`
	// Field is in the body, such as body.sent_at.
	Field string `yaml:"field"`
	// Format is seconds (the default), milliseconds or rfc3339.
	Format string `yaml:"format"`

	path string
}

const (
	seconds      = "seconds"
	milliseconds = "milliseconds"
	rfc3339      = "rfc3339"
)

func (s *signature) compileTimestamp() error {
	if s.Timestamp == nil {
		if s.covers(partTimestamp) {
			return badSetting("hmac.timestamp", "the message has {timestamp}: say where that is, such as {header: X-Timestamp}")
		}
		return nil
	}
	t := *s.Timestamp
	t.Header, t.Format = http.CanonicalHeaderKey(t.Header), cmp.Or(t.Format, seconds)
	s.Timestamp = &t
	switch {
	case len(slices.DeleteFunc([]string{t.Header, t.Prefix, t.Field}, func(s string) bool { return s == "" })) != 1:
		return badSetting("hmac.timestamp", "give exactly one of header, prefix and field")
	case t.Format != seconds && t.Format != milliseconds && t.Format != rfc3339:
		return badSetting("hmac.timestamp.format", "must be seconds, milliseconds or rfc3339")
	case t.Header != "" && (!headerName.MatchString(t.Header) || t.Header == s.Header):
		return badSetting("hmac.timestamp.header", "name a header other than the signature's; for an entry of that one, use prefix")
	case t.Prefix != "" && s.Separator == "":
		return badSetting("hmac.separator", "the timestamp is an entry of the signature's header: say what divides the entries")
	case t.Field == "" && !s.covers(partTimestamp):
		return badSetting("hmac.message", "must contain {timestamp}: a time that is not signed proves nothing")
	case t.Field == "":
		return nil
	case s.covers(partTimestamp):
		return badSetting("hmac.message", "a time in the body is signed by {body}: remove {timestamp}")
	}
	f, err := compileField(t.Field)
	if err != nil || f.path == "" {
		return badSetting("hmac.timestamp.field", "must be a field of the body, such as body.sent_at")
	}
	t.path = f.path
	return nil
}

func (t *Timestamp) parse(text string) (time.Time, bool) {
	if t.Format == rfc3339 {
		at, err := time.Parse(time.RFC3339, text)
		return at, err == nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if t.Format == milliseconds {
		return time.UnixMilli(int64(n)), err == nil && len(text) <= 15
	}
	return time.Unix(int64(n), 0), err == nil && len(text) <= 12
}

func (t *Timestamp) format(at time.Time) string {
	switch t.Format {
	case rfc3339:
		return at.UTC().Format(time.RFC3339)
	case milliseconds:
		return strconv.FormatInt(at.UnixMilli(), 10)
	default:
		return strconv.FormatInt(at.Unix(), 10)
	}
}

// checkSkew compares whole seconds, so that the window's edge is inside it whatever the fraction on our clock.
func checkSkew(signed, now time.Time, tolerance time.Duration) *Refusal {
	skew, direction := now.Unix()-signed.Unix(), "behind"
	if skew < 0 {
		skew, direction = -skew, "ahead of"
	}
	if allowed := int64(tolerance / time.Second); skew > allowed {
		return refuse(ClockSkew, "the signed time is %ds %s our clock, and the tolerance is %ds", skew, direction, allowed)
	}
	return nil
}
