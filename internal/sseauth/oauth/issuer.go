package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/singleflight"
)

const (
	// RetryInterval is the least time between two fetches of the issuer's keys,
	// and between two attempts to reach an issuer that is down.
	RetryInterval = 2 * time.Second

	keysMaxAge = time.Minute // so a key that the issuer withdraws stops working
)

// An issuer is the authorization server, as far as the bridge talks to it.
type issuer struct {
	url      *url.URL
	name     string // exactly as tokens spell it
	client   *http.Client
	fetching singleflight.Group
	good     atomic.Pointer[metadata] // the last fetch that succeeded
	last     *metadata                // the last fetch, failed or not; only refresh uses it, and fetching runs one at a time
}

// metadata is what the issuer says of itself.
type metadata struct {
	introspectionURL string
	keys             []jose.JSONWebKey
	fetched          time.Time
	err              error
}

func (m *metadata) newerThan(age time.Duration) bool { return m != nil && within(m.fetched, age) }

func newIssuer(name string) (*issuer, error) {
	u, err := url.Parse(name)
	if err != nil || u.Host == "" || strings.ContainsAny(name, "@?#") || !isSafe(u, true) {
		return nil, errors.New("OAUTH_ISSUER must be an https URL (or http on this machine) with no user, query or fragment")
	}
	return &issuer{url: u, name: name, client: &http.Client{
		Timeout: requestTimeout,
		// A redirect could carry a token to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// describe returns what the issuer published no longer than maxAge ago. However
// many ask, the issuer sees one fetch in a RetryInterval at most.
func (i *issuer) describe(maxAge time.Duration) (*metadata, error) {
	if good := i.good.Load(); good.newerThan(maxAge) {
		return good, nil
	}
	result, err, _ := i.fetching.Do("", i.refresh)
	return result.(*metadata), err
}

// refresh keeps the good metadata when a fetch fails, since a stranger's token can cause a fetch.
func (i *issuer) refresh() (any, error) {
	if !i.last.newerThan(RetryInterval) {
		m := new(metadata)
		m.err = i.fetch(m)
		m.fetched = time.Now()
		i.last = m
	}
	if i.last.err == nil {
		i.good.Store(i.last)
	}
	return i.last, i.last.err
}

func (i *issuer) fetch(into *metadata) error {
	var document struct {
		Issuer           string `json:"issuer"`
		KeysURL          string `json:"jwks_uri"`
		IntrospectionURL string `json:"introspection_endpoint"`
	}
	// OpenID Connect puts the well-known name after the issuer's path, and RFC 8414 before it.
	origin, path := i.url.Scheme+"://"+i.url.Host, strings.TrimSuffix(i.url.EscapedPath(), "/")
	err := i.get(origin+path+"/.well-known/openid-configuration", &document)
	if errors.As(err, new(statusError)) {
		err = i.get(origin+"/.well-known/oauth-authorization-server"+path, &document)
	}
	switch {
	case err != nil:
		return err
	case document.Issuer != i.name:
		return fmt.Errorf("the issuer calls itself %.200q: set OAUTH_ISSUER to exactly that", document.Issuer)
	}
	into.introspectionURL = document.IntrospectionURL
	if document.KeysURL == "" {
		return nil
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := i.get(document.KeysURL, &set); err != nil {
		return err
	}
	for _, text := range set.Keys {
		// RFC 7517 has a reader skip the keys that it does not understand.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			into.keys = append(into.keys, key)
		}
	}
	return nil
}
