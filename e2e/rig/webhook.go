package rig

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hookwell/hookwell/internal/event"
	"github.com/hookwell/hookwell/internal/provider"
)

// Webhook is a signed request. ID is that of the event in it.
type Webhook struct {
	ID     string
	Header http.Header
	Body   []byte
}

// Response is a whole reply.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Client follows no redirect and uses no proxy.
var Client = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 2 * time.Second},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Timeout:       Patience,
}

// NewEvent is a timestamped event with a new ID, signed now with Secret. Fields are further JSON members, such as `"amount": 5`.
func NewEvent(eventType string, fields ...string) Webhook {
	id := ID("evt")
	members := append([]string{fmt.Sprintf(`"id":%q,"type":%q`, id, eventType)}, fields...)
	return Webhook{ID: id, Body: []byte("{" + strings.Join(members, ",") + "}")}.Signed(Secret, time.Now())
}

// Signed is w with the headers of the timestamped protocol, made without Hookwell's own code.
func (w Webhook) Signed(secret string, at time.Time) Webhook {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(timestamp + "."))
	mac.Write(w.Body)
	w.Header = http.Header{
		"Content-Type":        {"application/json"},
		"X-Webhook-Timestamp": {timestamp},
		"X-Webhook-Signature": {hex.EncodeToString(mac.Sum(nil))},
	}
	return w
}

// SignAs signs a sample with Secret as `hookwell send` would for the named provider.
func SignAs(t T, name string, sample provider.Sample) Webhook {
	t.Helper()
	p, err := provider.New(provider.Settings{Provider: name})
	must(t, err)
	signed, err := p.Sign(sample, Secret)
	must(t, err)
	return Webhook{ID: signed.ID, Header: signed.Header, Body: signed.Body}
}

// Key is the event's key when it is posted to path: "source" or "source/account".
func (w Webhook) Key(path string) event.Key {
	source, account, found := strings.Cut(path, "/")
	if !found {
		account = event.DefaultAccount
	}
	return event.NewKey(source, account, w.ID)
}

// Post sends w to /webhooks/ and path. It is safe on any goroutine.
func (r *Receiver) Post(path string, w Webhook) (Response, error) {
	return Do(r.t.Context(), http.MethodPost, r.URL+"/webhooks/"+path, w.Header, bytes.NewReader(w.Body))
}

// Post sends w to "source" or "source/account", and returns whatever is answered.
func (g *Gateway) Post(path string, w Webhook) Response {
	g.t.Helper()
	response, err := g.Receiver().Post(path, w)
	must(g.t, err)
	return response
}

// Send is Post for a webhook that must be accepted.
func (g *Gateway) Send(path string, w Webhook) event.Key {
	g.t.Helper()
	if response := g.Post(path, w); response.Status/100 != 2 {
		g.t.Fatalf("POST /webhooks/%s answered %d %s", path, response.Status, response.Body)
	}
	return w.Key(path)
}

// Do makes one request through Client.
func Do(ctx context.Context, method, url string, header http.Header, body io.Reader) (Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return Response{}, err
	}
	if header != nil {
		request.Header = header.Clone()
	}
	response, err := Client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}, err
}
