//go:build external

package oauth

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"aipibridge/e2e/testbed"
)

const (
	callback      = "http://127.0.0.1/callback" // never requested
	otherResource = "https://other.example/mcp"
	clientSecret  = "the bridge's secret: 100% + more"
)

// A proxy has a URL that is known before what stands behind it starts.
type proxy struct {
	*httptest.Server
	target   atomic.Pointer[url.URL]
	down     atomic.Bool
	requests atomic.Int64
}

func newProxy(t *testing.T) *proxy {
	p := &proxy{}
	reverse := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(p.target.Load())
		r.Out.Host = r.In.Host
	}}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		if p.down.Load() {
			panic(http.ErrAbortHandler)
		}
		reverse.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

// An oauthSite is a bridge behind a tunnel, with the npm package oidc-provider
// as its issuer. The accounts "owner" and "brief" are callers.
type oauthSite struct {
	*testbed.Rig
	issuer *proxy
	public string
	static string // the token of a caller that has no use for the issuer
}

// inBothFormats runs a test once with JWTs and once with opaque tokens.
func inBothFormats(t *testing.T, test func(*testing.T, *oauthSite)) {
	t.Parallel()
	for _, format := range []string{"jwt", "opaque"} {
		t.Run(format, func(t *testing.T) { test(t, startOAuth(t, format, "")) })
	}
}

func startOAuth(t *testing.T, format, prefix string) *oauthSite {
	t.Parallel()
	s := &oauthSite{Rig: testbed.StartRig(t, testbed.Options{NoBridge: true}), issuer: newProxy(t)}
	tunnel := newProxy(t)
	s.public, s.static = tunnel.URL+prefix, s.Callers.Token("new", "static")
	// As docs/oauth.md says, the identifiers are the URLs that vendors are given.
	provider := testbed.Start(t, exec.Command("node", "node/issuer.js", s.issuer.URL, format, clientSecret,
		s.public+"/mcp", s.public+"/sse", otherResource))
	var port []string
	testbed.Eventually(t, "the issuer listens", func() bool {
		port = regexp.MustCompile(`port (\d+)\n`).FindStringSubmatch(provider.Stdout())
		return port != nil
	})
	s.issuer.target.Store(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port[1]})

	for _, account := range []string{"owner", "brief"} {
		s.Callers.Token("new", account, "--oauth-subject", account, "--oauth-issuer", s.issuer.URL, "--tools", "random_roll,gtd_task_create")
	}
	env := testbed.Env{"PUBLIC_URL": s.public, "OAUTH_ISSUER": s.issuer.URL, "RATE_LIMIT": "10000"}
	if format == "opaque" {
		env["OAUTH_CLIENT_ID"], env["OAUTH_CLIENT_SECRET_FILE"] = "bridge", testbed.TempFile(t, clientSecret+"\n")
	}
	s.ServeCallers(env)
	tunnel.target.Store(&url.URL{Scheme: "http", Host: s.Addr})
	return s
}

// browse is the user's part of the flow. It returns the query of the last redirect.
func browse(ctx context.Context, address, account, consent string) (url.Values, error) {
	jar, _ := cookiejar.New(nil) // never fails
	browser := &http.Client{Jar: jar, Timeout: testbed.Patience, CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		if strings.HasPrefix(r.URL.String(), callback) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"X-Account": {account}, "X-Consent": {consent}}
	response, err := browser.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil || !back.Query().Has("code") {
		return nil, fmt.Errorf("the issuer gave no code: %s, %v", response.Status, back)
	}
	return back.Query(), nil
}

// signInFor gets tokens by the authorization code flow.
func (s *oauthSite) signInFor(resource, account, consent string) *oauth2.Token {
	s.T.Helper()
	vendor := oauth2.Config{ClientID: "vendor", RedirectURL: callback, Scopes: []string{"openid", "read", "write"},
		Endpoint: oauth2.Endpoint{AuthURL: s.issuer.URL + "/auth", TokenURL: s.issuer.URL + "/token", AuthStyle: oauth2.AuthStyleInParams}}
	verifier := oauth2.GenerateVerifier()
	address := vendor.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", resource))
	back, err := browse(s.T.Context(), address, account, consent)
	testbed.Check(s.T, err)
	token, err := vendor.Exchange(s.T.Context(), back.Get("code"), oauth2.VerifierOption(verifier))
	testbed.Check(s.T, err)
	return token
}

func (s *oauthSite) signIn(account, consent string) *testbed.Client {
	s.T.Helper()
	return s.Client(s.signInFor(s.public+"/mcp", account, consent).AccessToken)
}
