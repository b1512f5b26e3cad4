package ingress

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallBody is read without a reservation. A sender must also deliver this much before it gets one.
	smallBody = 32 << 10
	// maxRequests bounds the requests in progress on one source, and with it the memory in small bodies.
	maxRequests = 4096
	// budgetWait is how long a large body waits for memory. Some providers never retry, so waiting beats refusing.
	budgetWait = 20 * time.Second
	// largeBodyTimeout is how long a large body may take to arrive once it has its memory.
	largeBodyTimeout = 30 * time.Second
)

var (
	errTooLarge   = errors.New("the body is too large")
	errOverloaded = errors.New("the receiver is overloaded")
)

// budget bounds what a source's requests hold.
type budget struct {
	requests    atomic.Int64
	own, shared *semaphore.Weighted
}

func (b *budget) reserve(ctx context.Context, size int64) error {
	ctx, cancel := context.WithTimeout(ctx, budgetWait)
	defer cancel()
	if b.own.Acquire(ctx, size) != nil {
		return errOverloaded
	}
	if b.shared.Acquire(ctx, size) != nil {
		b.own.Release(size)
		return errOverloaded
	}
	return nil
}

// body is a request's bytes and the budget that they take up until release.
type body struct {
	bytes    []byte
	budget   *budget
	reserved int64
}

func (b *body) release() {
	b.budget.requests.Add(-1)
	if b.reserved > 0 {
		b.budget.shared.Release(b.reserved)
		b.budget.own.Release(b.reserved)
	}
}

// read takes the whole body or fails: it never cuts one. The caller must release it either way.
func (b *body) read(w http.ResponseWriter, r *http.Request, limit int64) error {
	size := r.ContentLength
	switch {
	case b.budget.requests.Add(1) > maxRequests:
		return errOverloaded
	case size > limit:
		return errTooLarge
	case size >= 0 && size <= smallBody:
		b.bytes = make([]byte, size)
		_, err := io.ReadFull(r.Body, b.bytes)
		return err
	case size < 0:
		size = limit
	}

	var buffer bytes.Buffer
	rest := io.LimitReader(r.Body, size+1)
	_, err := io.CopyN(&buffer, rest, smallBody)
	if err == nil {
		if err := b.budget.reserve(context.WithoutCancel(r.Context()), size); err != nil {
			return err
		}
		b.reserved = size
		// Where the deadline cannot be moved, the server's shorter one stands.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(largeBodyTimeout))
		buffer.Grow(max(int(r.ContentLength)-buffer.Len(), 0) + bytes.MinRead)
		_, err = buffer.ReadFrom(rest)
	}
	if b.bytes = buffer.Bytes(); int64(len(b.bytes)) > limit {
		return errTooLarge
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
