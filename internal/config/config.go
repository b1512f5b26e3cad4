// Package config reads the environment and hookwell.yaml. It checks the file's shape and names; each stage checks
// its own part as it builds from it, and reports through Problem so that every error has a line.
package config

import (
	"time"

	"github.com/hookwell/hookwell/internal/provider"
)

// Config is hookwell.yaml.
type Config struct {
	Sources      map[string]Source      `yaml:"sources"`
	Destinations map[string]Destination `yaml:"destinations"`
	Routes       map[string]Route       `yaml:"routes"`
	// TrustedProxies may say in X-Forwarded-For whom they speak for.
	TrustedProxies []Network `yaml:"trusted_proxies"`

	Admin     Admin     `yaml:"admin"`
	Retention Retention `yaml:"retention"`

	file *file
}

// Source is one provider's endpoint.
type Source struct {
	provider.Settings `yaml:",inline"`

	Secrets     []Secret           `yaml:"secrets"`
	Accounts    map[string]Account `yaml:"accounts"`
	VerifyToken *Secret            `yaml:"verify_token"`
	Tolerance   Duration           `yaml:"tolerance"`
	MaxBody     Size               `yaml:"max_body"`
	AllowIPs    []Network          `yaml:"allow_ips"`
	Rate        Rate               `yaml:"rate"`
	// ExpectEvery is the longest silence that is normal, for the silent-source alert. Zero is any.
	ExpectEvery Duration `yaml:"expect_every"`

	Require      string            `yaml:"require"`
	Schemas      map[string]string `yaml:"schemas"`
	RepeatedBody string            `yaml:"repeated_body"`
	References   []string          `yaml:"references"`
	Dispatch     string            `yaml:"dispatch"`

	Backfill *Backfill `yaml:"backfill"`
}

// Values of a source's repeated_body and dispatch, beside the defaults.
const (
	RepeatedBodyDeliver = "deliver"
	DispatchBatch       = "batch"
)

// Account is a tenant of a source, with its own path and secrets.
type Account struct {
	Secrets  []Secret  `yaml:"secrets"`
	Backfill *Backfill `yaml:"backfill"`
}

// Destination is where actions happen. Exactly one of HTTP, SQL and Workflow is set.
type Destination struct {
	HTTP     *HTTP     `yaml:"http"`
	SQL      *SQL      `yaml:"sql"`
	Workflow *Workflow `yaml:"workflow"`

	Retry   Retry   `yaml:"retry"`
	Breaker Breaker `yaml:"breaker"`
	// Rate and Concurrency hold across the whole fleet. Zero is no limit.
	Rate        Rate `yaml:"rate"`
	Concurrency int  `yaml:"concurrency"`
}

// HTTP posts the event to a URL.
type HTTP struct {
	URL         string            `yaml:"url"`
	Idempotent  *bool             `yaml:"idempotent"`
	KeyLifetime Duration          `yaml:"key_lifetime"`
	Lookup      string            `yaml:"lookup"`
	Settle      *Duration         `yaml:"settle"`
	Timeout     Duration          `yaml:"timeout"`
	Secrets     []Secret          `yaml:"secrets"`
	Headers     map[string]Secret `yaml:"headers"`
}

// SQL runs one statement in the inbox's database.
type SQL struct {
	Statement   string   `yaml:"statement"`
	Args        []string `yaml:"args"`
	AllowNoRows bool     `yaml:"allow_no_rows"`
	Timeout     Duration `yaml:"timeout"`
}

// Workflow starts one of the user's own Temporal workflows.
type Workflow struct {
	Type        string   `yaml:"type"`
	TaskQueue   string   `yaml:"task_queue"`
	Wait        bool     `yaml:"wait"`
	KeyLifetime Duration `yaml:"key_lifetime"`
}

// Retry is a destination's backoff. MaxAttempts of zero leaves the limit to MaxAge.
type Retry struct {
	Initial     Duration `yaml:"initial"`
	MaxInterval Duration `yaml:"max_interval"`
	MaxAge      Duration `yaml:"max_age"`
	MaxAttempts int      `yaml:"max_attempts"`
	// Statuses are replies that mean "not done, try again", beside the built-in ones.
	Statuses []int `yaml:"statuses"`
}

// Breaker holds a destination's work once Failures events in a row have failed their first attempt.
type Breaker struct {
	Failures int `yaml:"failures"`
	// MaxInterval is the longest wait between probes.
	MaxInterval Duration `yaml:"max_interval"`
}

// Route sends some of a source's events to a destination.
type Route struct {
	Source      string   `yaml:"source"`
	Types       []string `yaml:"types"`
	When        string   `yaml:"when"`
	Operation   string   `yaml:"operation"`
	Transform   string   `yaml:"transform"`
	Refresh     *Refresh `yaml:"refresh"`
	Order       *Order   `yaml:"order"`
	Destination string   `yaml:"destination"`
}

// Refresh fetches a resource's current state. Each {expression} in URL becomes one path segment.
type Refresh struct {
	URL     string            `yaml:"url"`
	Headers map[string]Secret `yaml:"headers"`
}

// Order keeps an old event from undoing a new one.
type Order struct {
	Resource string              `yaml:"resource"`
	Version  string              `yaml:"version"`
	State    string              `yaml:"state"`
	Forbid   map[string][]string `yaml:"forbid"`
}

const (
	defaultTimeout     = Duration(15 * time.Second)
	defaultSettle      = Duration(30 * time.Second)
	defaultKeyLifetime = Duration(24 * time.Hour)
	// Each running statement holds a connection to the inbox's database.
	defaultSQLConcurrency = 8
)

func (d Destination) withDefaults() Destination {
	fill(&d.Retry.Initial, Duration(time.Second))
	fill(&d.Retry.MaxInterval, max(Duration(time.Hour), d.Retry.Initial))
	fill(&d.Retry.MaxAge, Duration(72*time.Hour))
	fill(&d.Breaker.Failures, 20)
	fill(&d.Breaker.MaxInterval, Duration(30*time.Second))
	switch {
	case d.HTTP != nil:
		fill(&d.HTTP.Timeout, defaultTimeout)
		fill(&d.HTTP.Settle, new(defaultSettle))
		fill(&d.HTTP.KeyLifetime, defaultKeyLifetime)
	case d.SQL != nil:
		fill(&d.SQL.Timeout, defaultTimeout)
		fill(&d.Concurrency, defaultSQLConcurrency)
	case d.Workflow != nil:
		fill(&d.Workflow.KeyLifetime, defaultKeyLifetime)
	}
	return d
}

func fill[T comparable](field *T, fallback T) {
	var unset T
	if *field == unset {
		*field = fallback
	}
}
