package standalone

import (
	"log/slog"
	"os"
	"sync/atomic"

	"go.temporal.io/server/common/log/tag"
	"golang.org/x/time/rate"
)

// logger passes on Temporal's errors and drops its running commentary.
type logger struct {
	log *slog.Logger
	// serving is false while Temporal starts and stops, when its services complain of each other's absence.
	serving atomic.Bool
	// budget keeps a database outage, which fails every task in flight, from flooding the log.
	budget *rate.Limiter
}

func newLogger(log *slog.Logger) *logger {
	return &logger{log: log, budget: rate.NewLimiter(1, 10)}
}

func (*logger) Debug(string, ...tag.Tag) {}
func (*logger) Info(string, ...tag.Tag)  {}
func (*logger) Warn(string, ...tag.Tag)  {}

func (l *logger) Error(message string, tags ...tag.Tag) {
	if l.serving.Load() && l.budget.Allow() {
		l.log.Warn("temporal: "+message, attributes(tags)...)
	}
}

func (l *logger) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }

func (l *logger) Panic(message string, tags ...tag.Tag) {
	l.log.Error("temporal: "+message, attributes(tags)...)
	panic(message)
}

// Fatal must not return: Temporal would carry on from a state that it has given up on.
func (l *logger) Fatal(message string, tags ...tag.Tag) {
	l.log.Error("temporal: "+message, attributes(tags)...)
	os.Exit(1)
}

// attributes keeps the tags that say what failed. Others can hold whole requests.
func attributes(tags []tag.Tag) []any {
	var kept []any
	for _, t := range tags {
		switch t.Key() {
		case "error", "service", "operation", "wf-id":
			kept = append(kept, slog.Any(t.Key(), t.Value()))
		}
	}
	return kept
}
