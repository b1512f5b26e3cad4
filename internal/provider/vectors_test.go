package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"
)

// vector is a request that our signer had no part in. Oracle says what made or checked its signature.
type vector struct {
	Provider, Name, Oracle string
	Secret, Query, Body    string
	PublicURL              string `json:"public_url"`
	Now                    int64
	Headers                map[string]string
	Events                 []struct{ ID, Type string } // an ID's digest is cut after "sha256-"
	Reply                  map[string]string
}

func loadVectors(t failer) []vector {
	t.Helper()
	var vectors []vector
	if err := json.Unmarshal(must(os.ReadFile("testdata/vectors.json")), &vectors); err != nil {
		t.Fatalf("vectors: %v", err)
	}
	return vectors
}

func (v vector) load(t failer) (source, Request) {
	t.Helper()
	s := preset(t, v.Provider)
	if v.PublicURL != "" {
		s = configured(t, "provider: "+v.Provider+"\npublic_url: "+v.PublicURL)
	}
	r := post(v.Body)
	r.RawQuery, r.Now = v.Query, time.Unix(cmp.Or(v.Now, testNow.Unix()), 0)
	for name, value := range v.Headers {
		r.Header.Set(name, value)
	}
	return s.withSecret(t, v.Secret), r
}

func TestVectors(t *testing.T) {
	digits := regexp.MustCompile(`[0-9a-f]{64}$`)
	untested := Names()
	for _, v := range loadVectors(t) {
		untested = slices.DeleteFunc(untested, func(name string) bool { return name == v.Provider })
		t.Run(v.Provider+"/"+v.Name, func(t *testing.T) {
			s, r := v.load(t)
			accepted := s.accept(t, r)
			equal(t, "events", len(accepted.Events), len(v.Events))
			for i, e := range accepted.Events {
				equal(t, "quarantine", e.Quarantine, "")
				equal(t, "ID", digits.ReplaceAllString(e.ID, ""), v.Events[i].ID)
				equal(t, "type", e.Type, v.Events[i].Type)
			}
			if v.Reply != nil {
				var reply map[string]string
				if err := json.Unmarshal(accepted.Reply.Body, &reply); err != nil || !maps.Equal(reply, v.Reply) {
					t.Errorf("reply %s, want %v", accepted.Reply.Body, v.Reply)
				}
			}
			r.Body = bytes.ToUpper(r.Body)
			s.refuse(t, r, NoSecretMatched, NoSignature)
		})
	}
	if len(untested) > 0 {
		t.Errorf("add a vector to testdata/vectors.json for %v", untested)
	}
}

// GitHub's published vector is not JSON, so it is authentic and unusable.
func TestVectors_GitHubPublished(t *testing.T) {
	s := preset(t, "github").withSecret(t, "It's a Secret to Everybody")
	e := s.one(t, post("Hello, World!", "X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"))
	equal(t, "quarantine", e.Quarantine, errNotJSON.Error())
}
