package backfill

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	requestTimeout = time.Minute
	// pageSize is the most that either provider allows.
	pageSize = 100
)

// api is a provider's REST API.
type api struct {
	provider string
	url      string
	maxReply int64
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// call uses the transport directly, so it follows no redirect and the credential goes to api_url alone.
func (a api) call(ctx context.Context, method, path string, header http.Header) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, nil)
	if err != nil {
		return reply{}, lasting("api_url does not make a valid URL: correct it")
	}
	request.Header = header
	request.Header.Set("User-Agent", "Hookwell")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return reply{}, a.unanswered(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, a.maxReply+1))
	if err != nil {
		return reply{}, a.unanswered(err)
	} else if int64(len(body)) > a.maxReply {
		return reply{}, lasting("%s's reply is over %s: check api_url", a.provider, humanize.IBytes(uint64(a.maxReply)))
	}
	return reply{response.StatusCode, response.Header, body}, nil
}

// unanswered repeats only the kinds of error that cannot quote a reply.
func (a api) unanswered(err error) *StepError {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return lasting("the certificate at %s is not trusted: check api_url, or set SSL_CERT_FILE on the workers", a.url)
	} else if network, ok := errors.AsType[*net.OpError](err); ok {
		return passing("cannot reach %s: %v", a.provider, network)
	} else if errors.Is(err, context.DeadlineExceeded) {
		return passing("%s did not answer within %s", a.provider, requestTimeout)
	}
	return passing("%s's reply broke off", a.provider)
}

// refusal explains a status that is neither success nor a rate limit. access says what the credential needs.
func (a api) refusal(r reply, access string) *StepError {
	switch {
	case r.status >= 500 || r.status == http.StatusRequestTimeout:
		return passing("%s answered %d", a.provider, r.status)
	case r.status/100 == 3:
		return lasting("%s answered %d, and no redirect is followed: put the new address in the configuration", a.provider, r.status)
	case r.status == http.StatusUnauthorized:
		return lasting("%s answered 401: the credential is wrong, expired or revoked", a.provider)
	}
	return lasting("%s answered %d: check api_url, and that %s", a.provider, r.status, access)
}

// unreadable keeps a proxy's page, say, from passing for a list with nothing in it.
func (a api) unreadable() *StepError {
	return passing("the reply is not a page of %s's list: check api_url", a.provider)
}

// number reads a header that holds a count of seconds.
func (r reply) number(name string) (int64, bool) {
	n, err := strconv.ParseUint(r.header.Get(name), 10, 32)
	return int64(n), err == nil
}

// retryAfter is nil unless the reply names a wait.
func (a api) retryAfter(r reply) *StepError {
	if seconds, ok := r.number("Retry-After"); ok {
		return rateLimited(a.provider, time.Duration(seconds)*time.Second, true)
	}
	return nil
}

// maxCursor bounds the one piece of a reply that Temporal is given.
const maxCursor = 255

// advances reports whether a cursor is usable and leads somewhere new.
func advances(from, to string) bool { return to != "" && to != from && len(to) <= maxCursor }
