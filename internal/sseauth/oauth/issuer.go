package oauth

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/singleflight"
)

const (
	// RetryInterval is the least time between two fetches of the issuer's keys,
	// and between two attempts to reach an issuer that is down.
	RetryInterval = 2 * time.Second

	keysMaxAge       = time.Minute // so a key that the issuer withdraws stops working
	requestTimeout   = 3 * time.Second
	maxResponseBytes = 1 << 20
	maxWaiting       = 512 // checks outlive their requests, so they would pile up behind an issuer that hangs
)

// An issuer is the authorization server, as far as the bridge talks to it.
type issuer struct {
	url      *url.URL
	name     string // exactly as tokens spell it
	client   *http.Client
	fetching singleflight.Group
	waiting  atomic.Int32
	good     atomic.Pointer[published] // the last fetch that succeeded
	last     atomic.Pointer[published] // the last fetch
}

// published is what the issuer says of itself.
type published struct {
	introspectionURL string
	keys             []jose.JSONWebKey
	fetched          time.Time
	err              error
}

func (p *published) newerThan(age time.Duration) bool { return p != nil && time.Since(p.fetched) < age }

func newIssuer(name string) (*issuer, error) {
	u, err := url.Parse(name)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" ||
		u.Scheme != "https" && !isLoopbackHTTP(u) {
		return nil, errors.New("OAUTH_ISSUER must be an https URL (or http on this machine) with no user, query or fragment")
	}
	return &issuer{url: u, name: name, client: &http.Client{
		Timeout: requestTimeout,
		// A redirect could carry a token to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func isLoopbackHTTP(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "http" && (addr.IsLoopback() || u.Hostname() == "localhost")
}

// describe returns what the issuer published no longer than maxAge ago. However
// many ask, the issuer sees one fetch in a RetryInterval at most.
func (i *issuer) describe(maxAge time.Duration) (*published, error) {
	if good := i.good.Load(); good.newerThan(maxAge) {
		return good, nil
	}
	defer i.waiting.Add(-1)
	if i.waiting.Add(1) > maxWaiting {
		return nil, errors.New("too many tokens are waiting for the issuer to answer")
	}
	result, _, _ := i.fetching.Do("", func() (any, error) {
		if last := i.last.Load(); last.newerThan(RetryInterval) {
			return last, nil
		}
		p := &published{}
		p.err = i.fetch(p)
		p.fetched = time.Now()
		i.last.Store(p)
		if p.err == nil {
			i.good.Store(p)
		}
		return p, nil
	})
	p := result.(*published)
	return p, p.err
}

func (i *issuer) fetch(into *published) error {
	var metadata struct {
		Issuer           string `json:"issuer"`
		KeysURL          string `json:"jwks_uri"`
		IntrospectionURL string `json:"introspection_endpoint"`
	}
	// OpenID Connect puts the well-known name after the issuer's path, and RFC 8414 before it.
	origin, path := i.url.Scheme+"://"+i.url.Host, strings.TrimSuffix(i.url.EscapedPath(), "/")
	err := i.get(origin+path+"/.well-known/openid-configuration", &metadata)
	if errors.As(err, new(statusError)) {
		err = i.get(origin+"/.well-known/oauth-authorization-server"+path, &metadata)
	}
	switch {
	case err != nil:
		return err
	case metadata.Issuer != i.name:
		return fmt.Errorf("the issuer calls itself %.200q: set OAUTH_ISSUER to exactly that", metadata.Issuer)
	}
	into.introspectionURL = metadata.IntrospectionURL
	if metadata.KeysURL == "" {
		return nil
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := i.get(metadata.KeysURL, &set); err != nil {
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

func (i *issuer) get(address string, reply any) error {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	return i.exchange(request, reply)
}

type statusError struct {
	address string
	status  int
}

func (e statusError) Error() string { return fmt.Sprintf("%s answered %d", e.address, e.status) }

// exchange never quotes the reply in an error, since that could echo a token.
func (i *issuer) exchange(request *http.Request, reply any) error {
	address := request.URL.Redacted()
	if allowed := request.URL.Scheme == "https" || isLoopbackHTTP(i.url) && isLoopbackHTTP(request.URL); !allowed {
		return fmt.Errorf("the issuer's endpoint %.200q is not https", address)
	}
	request.Header.Set("Accept", "application/json")
	response, err := i.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusError{address, response.StatusCode}
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, maxResponseBytes), reply) != nil {
		return fmt.Errorf("%s did not answer with the JSON that is expected", address)
	}
	return nil
}
