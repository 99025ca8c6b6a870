package sseauth

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
)

const (
	single     = "my-secret-token-0123"
	vendorKey  = "aipi_key_00112233445566778899aabbccddeeff0011223344556677"
	lapsedKey  = "aipi_key_99112233445566778899aabbccddeeff0011223344556677"
	pathSecret = "aipi_url_00112233445566778899aabbccddeeff0011223344556677"
	someJWT    = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ1In0.c2lnbmF0dXJl"
	header     = "version: 1\ncallers:\n"
)

var (
	defaults = access.Limits{Rate: 20, Writes: 30, Calls: 16, Sessions: 64, ResultBytes: 8000, Timeout: 8 * time.Second}
	everyone = header + entry("vendor", "token", vendorKey, "") + entry("voice", "path", pathSecret, "") +
		entry("lapsed", "token", lapsedKey, ", expires: 1999-01-01")
)

func entry(name, kind, secret, more string) string {
	return fmt.Sprintf("  %s:\n    tools: read-only\n    credentials: [{%s_sha256: %x%s}]\n", name, kind, callers.Hash(secret), more)
}

func save(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t testing.TB, file string, options Options) *Authenticator {
	t.Helper()
	options.Token, options.Defaults = single, defaults
	options.CallersFile = save(t, filepath.Join(t.TempDir(), "callers.yaml"), file)
	options.Log = slog.New(slog.DiscardHandler)
	options.Reloaded = func(error) {}
	a, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// request takes headers as name and value in turn.
func request(target string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, target, nil)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	return r
}

func bearer(a *Authenticator, token string) (*Caller, *outcome.Refusal) {
	return a.Authenticate(request("/mcp", "Authorization", "Bearer "+token), "", netip.Addr{})
}

// who is the caller's name, or the refusal's status and reason.
func who(caller *Caller, refusal *outcome.Refusal) string {
	if refusal != nil {
		return fmt.Sprint(refusal.Reason.Status(), " ", refusal.Reason)
	}
	return caller.Name
}

func expect(t *testing.T, a *Authenticator, token, want string) *Caller {
	t.Helper()
	caller, refusal := bearer(a, token)
	if got := who(caller, refusal); got != want {
		t.Fatalf("%s: %s (%+v), want %s", token, got, refusal, want)
	}
	return caller
}

func TestAuthenticate(t *testing.T) {
	a := start(t, everyone, Options{})
	const auth, key = "Authorization", "X-API-Key"
	for _, c := range []struct {
		query, path  string
		headers      []string
		want, detail string
	}{
		{headers: []string{auth, vendorKey}, query: "?token=" + single, want: "vendor"},
		{headers: []string{auth, "Basic dTpw", auth, "Bearer " + vendorKey}, want: "vendor"},
		{headers: []string{auth, "Basic dTpw, Bearer " + vendorKey}, want: "vendor"},
		{headers: []string{auth, "Bearer " + vendorKey + ", Negotiate YII="}, want: "vendor"},
		{headers: []string{key, vendorKey + ", " + vendorKey}, want: "vendor"},
		{path: pathSecret, headers: []string{auth, "Bearer "}, want: "voice"},

		{want: "401 missing_token"},
		{headers: []string{auth, "Bearer "}, want: "401 missing_token", detail: "no token in Authorization"},
		{headers: []string{"X-Auth-Token", vendorKey}, want: "401 missing_token", detail: "X-Auth-Token is not read"},
		{headers: []string{single, "1"}, want: "401 missing_token"},
		{query: "?access_token=" + vendorKey, want: "401 token_in_query"},
		{query: "?key=" + pathSecret, want: "401 token_in_query"},
		{headers: []string{auth, single, key, vendorKey}, want: "400 conflicting_credentials"},
		{headers: []string{auth, vendorKey, auth, "wrong-token-0123456789"}, want: "400 conflicting_credentials"},
		{path: pathSecret, headers: []string{auth, single}, want: "400 conflicting_credentials"},
		{headers: []string{auth, "Bearer " + single + ", Bearer " + vendorKey}, want: "400 conflicting_credentials"},
		{headers: []string{auth, "Bearer " + someJWT}, want: "401 invalid_token"},
		{headers: []string{"My-Token", "1"}, want: "401 missing_token"},
		{path: vendorKey, want: "401 invalid_token", detail: "the token credential of vendor"},
		{path: single, want: "401 invalid_token"},
		{path: vendorKey, headers: []string{auth, vendorKey}, want: "401 invalid_token"},
		{headers: []string{auth, pathSecret}, want: "401 invalid_token", detail: "the path credential of voice"},
		{headers: []string{auth, fmt.Sprintf("%x", callers.Hash(vendorKey))}, want: "401 invalid_token"},
		{headers: []string{auth, lapsedKey}, want: "401 expired_token", detail: "lapsed"},
	} {
		caller, refusal := a.Authenticate(request("/mcp"+c.query, c.headers...), c.path, netip.Addr{})
		if got := who(caller, refusal); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
		if refusal == nil {
			continue
		}
		said := strings.ToLower(fmt.Sprint(refusal))
		if !strings.Contains(refusal.Detail, c.detail) || callers.IsGenerated(said) || strings.Contains(said, single) {
			t.Errorf("%+v: %+v", c, refusal)
		}
		sent := refusal.Reason != outcome.MissingToken && refusal.Reason != outcome.TokenInQuery
		if !strings.HasPrefix(refusal.Challenge, "Bearer ") || strings.Contains(refusal.Challenge, "error=") != sent || strings.Contains(refusal.Challenge, "metadata") {
			t.Errorf("%+v: the challenge is %s", c, refusal.Challenge)
		}
	}
}

// Nobody gets in without showing a secret in its own place, and no refusal repeats one.
func FuzzHeaders(f *testing.F) {
	a := start(f, everyone, Options{})
	f.Add("Bearer "+vendorKey, "", "", "")
	f.Add("bearer: Bearer\t"+single+" ", single, "", "token=x")
	f.Add("Bearer", "", pathSecret, "%zz;")
	f.Add("", pathSecret, vendorKey, "key="+vendorKey)
	f.Fuzz(func(t *testing.T, authorization, key, path, query string) {
		r := request("/mcp", "Authorization", authorization, "X-API-Key", key)
		r.URL.RawQuery = query
		caller, refusal := a.Authenticate(r, path, netip.Addr{})
		if (caller == nil) == (refusal == nil) {
			t.Fatalf("%+v and %+v", caller, refusal)
		}
		if refusal != nil {
			if said := fmt.Sprint(refusal); callers.IsGenerated(said) || strings.Contains(said, single) {
				t.Fatal(said)
			}
			return
		}
		secret := map[string]string{"default": single, "vendor": vendorKey, "voice": pathSecret}[caller.Name]
		inHeader := path == "" && slices.Contains(strings.Fields(strings.ReplaceAll(authorization+" "+key, ", ", " ")), secret)
		if caller.Name == "voice" && path != secret || caller.Name != "voice" && !inHeader {
			t.Fatalf("%s got in", caller.Name)
		}
	})
}

func TestNewNamesWhatIsMissing(t *testing.T) {
	with := func(resource oauth.Resource) oauth.Options { return oauth.Options{Resource: resource} }
	const issuer, public = "https://issuer.test", "https://bridge.test"
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{}, "nobody could call"},
		{Options{Token: single, OAuth: oauth.Options{ClientID: "bridge"}}, "without OAUTH_ISSUER"},
		{Options{Token: single, OAuth: with(oauth.Resource{Audience: "client"})}, "without OAUTH_ISSUER"},
		{Options{Token: single, OAuth: with(oauth.Resource{Issuer: issuer})}, "needs PUBLIC_URL"},
		{Options{Token: single, OAuth: with(oauth.Resource{Issuer: issuer, URL: public})}, "needs CALLERS_FILE"},
		{Options{CallersFile: "f", OAuth: with(oauth.Resource{Issuer: issuer, URL: public, ReadScope: "read write", WriteScope: "write"})}, "one scope"},
		{Options{CallersFile: "f", OAuth: with(oauth.Resource{Issuer: "http://issuer.test", URL: public})}, "https"},
	} {
		if _, err := New(c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v; want %q", err, c.want)
		}
	}
}

func BenchmarkAuthenticate(b *testing.B) {
	for _, count := range []int{1, 1000} {
		file := header + entry("vendor", "token", vendorKey, "")
		for i := range count - 1 {
			file += entry(fmt.Sprint("other", i), "token", fmt.Sprint(i), "")
		}
		a := start(b, file, Options{})
		b.Run(fmt.Sprint("callers=", count), func(b *testing.B) { benchmark(b, a, vendorKey, "vendor") })
		b.Run(fmt.Sprint("callers=", count, "/expired"), func(b *testing.B) { benchmark(b, a, lapsedKey, "") })
	}
	b.Run("oauth", func(b *testing.B) { benchmark(b, startOAuth(b).Authenticator, "owner.write", "owner") })
}

func benchmark(b *testing.B, a *Authenticator, token, want string) {
	r := request("/mcp", "Authorization", "Bearer "+token)
	b.ReportAllocs()
	nobody := &Caller{}
	for b.Loop() {
		if caller, refusal := a.Authenticate(r, "", netip.Addr{}); cmp.Or(caller, nobody).Name != want {
			b.Fatal(who(caller, refusal))
		}
	}
}
