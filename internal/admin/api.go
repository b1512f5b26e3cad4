package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/gorilla/schema"
)

// Prefix starts the path of everything in the API.
const Prefix = "/api/v1"

const (
	maxRequestBytes = 64 << 10
	longestRequest  = time.Hour
	// versionHeader tells the API's refusals from those of another port, such as ingress.
	versionHeader = "Hookwell-Api"
)

// endpoint is a method of the service as it travels. The server, the client and the OpenAPI document are all made from it.
// A GET has its request in the query, and a POST in a JSON body. So a key, which has slashes and escapes of its own, is never in a path.
type endpoint[Request, Reply any] struct {
	signature
	call func(*Service, context.Context, Caller, Request) (Reply, error)
}

type signature struct {
	method, path, summary string
	request, reply        reflect.Type
}

type operation interface {
	describe() signature
	answer(*Service, Caller, *http.Request) (any, error)
}

// operations has every endpoint.
var operations []operation

func define[Request, Reply any](method, path, summary string, call func(*Service, context.Context, Caller, Request) (Reply, error)) endpoint[Request, Reply] {
	e := endpoint[Request, Reply]{signature{method, Prefix + path, summary, reflect.TypeFor[Request](), reflect.TypeFor[Reply]()}, call}
	operations = append(operations, e)
	return e
}

func (s signature) describe() signature { return s }

func (e endpoint[Request, Reply]) answer(s *Service, caller Caller, r *http.Request) (any, error) {
	var request Request
	var err error
	if e.method == http.MethodGet {
		query := schema.NewDecoder()
		query.SetAliasTag("json")
		err = query.Decode(&request, r.URL.Query())
	} else {
		err = decodeBody(r.Body, &request)
	}
	if err != nil {
		return nil, invalid("the request does not fit %s/openapi.json: %v", Prefix, err)
	}
	return e.call(s, r.Context(), caller, request)
}

// decodeBody keeps a misspelt or blank filter from selecting more than was meant.
func decodeBody[Request any](body io.Reader, request *Request) error {
	var text bytes.Buffer
	strict := json.NewDecoder(io.TeeReader(body, &text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(request); err != nil {
		return err
	}
	var given map[string]any
	if err := json.NewDecoder(&text).Decode(&given); err != nil {
		return err
	}
	for name, value := range given {
		if (value == nil || value == "") && selects(name) {
			return fmt.Errorf("%s is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

// Handler serves the API under Prefix. Everything in it needs a bearer token.
func Handler(s *Service) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(*Service, Caller, *http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var reply any
			caller, err := s.Authenticate(bearerToken(r))
			if err == nil {
				AllowLateReply(w)
				reply, err = answer(s, caller, r)
			}
			s.respond(w, r, reply, err)
		})
	}
	for _, op := range operations {
		handle(op.describe().method+" "+op.describe().path, op.answer)
	}
	handle("GET "+Prefix+"/openapi.json", func(*Service, Caller, *http.Request) (any, error) { return OpenAPI() })
	handle("/", func(_ *Service, _ Caller, r *http.Request) (any, error) {
		return nil, refuse(http.StatusNotFound, "the API has no %s %s: %s/openapi.json lists what it has", r.Method, r.URL.EscapedPath(), Prefix)
	})
	return http.MaxBytesHandler(mux, maxRequestBytes)
}

// AllowLateReply is for a caller who has proved who they are: a change to many events can outlast the port's limit on a reply.
func AllowLateReply(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(longestRequest))
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

func (s *Service) respond(w http.ResponseWriter, r *http.Request, reply any, err error) {
	if r.Context().Err() != nil {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(versionHeader, "v1")
	if err != nil {
		refusal := s.Explain(err)
		if refusal.Status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		w.WriteHeader(refusal.Status)
		reply = refusal
	}
	_ = json.NewEncoder(w).Encode(reply) // it fails only if the caller has gone
}
