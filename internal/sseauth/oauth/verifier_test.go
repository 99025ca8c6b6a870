package oauth

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/access"

	"github.com/go-jose/go-jose/v4"
	"pgregory.net/rapid"
)

var vendor = netip.MustParseAddr("192.0.2.1")

func verify(v *Verifier, token string) string { return verifyFrom(vendor, v, token) }

func verifyFrom(sender netip.Addr, v *Verifier, token string) string {
	switch proved, err := v.Verify(token, sender); {
	case errors.Is(err, ErrInvalid):
		return "invalid"
	case errors.Is(err, ErrExpired):
		return "expired"
	case errors.Is(err, ErrBusy):
		return "busy"
	case err != nil:
		return "unavailable"
	case proved.Tools == access.All:
		return "write"
	case proved.Tools == access.ReadOnly:
		return "read"
	}
	return "no scope"
}

func expect(t *testing.T, v *Verifier, what, token, want string) {
	t.Helper()
	if got := verify(v, token); got != want {
		t.Errorf("%s: %s, want %s", what, got, want)
	}
}

func TestClaimsAreCheckedAlikeInBothFormats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now, null := time.Now().Unix(), (*string)(nil)
		for _, c := range []struct {
			changes object
			want    string
		}{
			{nil, "write"},
			{object{"scope": "write"}, "write"},
			{object{"scope": "openid read"}, "read"},
			{object{"scope": nil, "scp": []string{"read"}}, "read"},
			{object{"scope": "readwrite tasks:write WRITE"}, "no scope"},
			{object{"scope": nil}, "no scope"},
			{object{"aud": []string{"other", bridge.URL + "/"}}, "write"},
			{object{"aud": bridge.URL + "/sse"}, "write"},
			{object{"aud": bridge.URL + "2"}, "invalid"},
			{object{"aud": bridge.URL + "/other"}, "invalid"},
			{object{"aud": "https://bridge.test"}, "invalid"},
			{object{"aud": nil}, "invalid"},
			{object{"aud": null}, "invalid"},
			{object{"aud": []string{}}, "invalid"},
			{object{"aud": 7}, "invalid"},
			{object{"exp": "tomorrow"}, "invalid"},
			{object{"scope": null, "scp": "read", "nbf": null, "cnf": null, "token_type": null}, "read"},
			{object{"token_type": "Bearer", "token_use": "access_token", "typ": "Bearer"}, "write"},
			{object{"token_type": "refresh_token"}, "invalid"},
			{object{"token_type": "Bearer", "token_use": "refresh_token"}, "invalid"},
			{object{"token_use": "id"}, "invalid"},
			{object{"typ": "Refresh"}, "invalid"},
			{object{"typ": "Offline"}, "invalid"},
			{object{"iss": bridge.Issuer + "/"}, "invalid"},
			{object{"sub": nil}, "invalid"},
			{object{"exp": nil}, "invalid"},
			{object{"exp": now}, "expired"},
			{object{"nbf": now + 30}, "write"},
			{object{"nbf": now + 120}, "invalid"},
			{object{"cnf": object{"jkt": "thumbprint"}}, "invalid"},
		} {
			v, issuer := start("bridge")
			expect(t, v, fmt.Sprint("JWT with ", c.changes), issuer.sign(c.changes), c.want)
			expect(t, v, fmt.Sprint("opaque with ", c.changes), issuer.issue("opaque", c.changes), c.want)
		}
	})
}

func TestAudienceAndScopesCanHaveOtherNames(t *testing.T) {
	for _, c := range []struct {
		changes object
		want    string
	}{
		{object{"aud": "client-1", "scope": "api://client-1/tasks.write"}, "write"},
		{object{"aud": "client-1", "scope": nil, "scp": "tasks.read"}, "read"},
		{object{"scope": "api://client-1/tasks.read"}, "read"},
		{object{"scope": "read write tasks.write api://other/tasks.write"}, "no scope"},
		{object{"aud": "client-12"}, "invalid"},
		{object{"aud": ""}, "invalid"},
	} {
		v, issuer := start("")
		r := &v.options.Resource
		r.Audience, r.ReadScope, r.WriteScope = "client-1", "api://client-1/tasks.read", "api://client-1/tasks.write"
		expect(t, v, fmt.Sprint(c.changes), issuer.sign(c.changes), c.want)
	}
}

func TestCheckIssuerNamesWhatIsMissing(t *testing.T) {
	keyless := object{"issuer": bridge.Issuer, "introspection_endpoint": "https://issuer.test" + introspectPath}
	for _, c := range []struct {
		clientID  string
		discovery any
		want      string
	}{
		{"", object{"issuer": bridge.Issuer, "jwks_uri": "https://issuer.test" + keysPath}, "<nil>"},
		{"bridge", keyless, "<nil>"},
		{"", keyless, "set OAUTH_CLIENT_ID"},
		{"bridge", object{"issuer": bridge.Issuer}, "neither signing keys nor"},
		{"", nil, "answered 404"},
	} {
		v, issuer := start(c.clientID)
		issuer.replies[discoveryPath] = c.discovery
		if err := v.CheckIssuer(); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v; want %q", err, c.want)
		}
	}
}

// Sleep moves the wall clock alone, which is the same as moving each stamp back.
func TestNothingCachedSurvivesSleepOrAClockSetBack(t *testing.T) {
	for _, jump := range []time.Duration{-8 * time.Hour, time.Hour} {
		v, issuer := start("bridge")
		tokens := []string{issuer.issue("opaque", nil), issuer.sign(nil)}
		for _, token := range tokens {
			expect(t, v, "before", token, "write")
		}
		clear(issuer.opaque)
		issuer.replies[keysPath] = object{"keys": []any{}}
		v.issuer.last.fetched = v.issuer.last.fetched.Add(jump)
		for _, id := range v.cache.Keys() {
			result, _ := v.cache.Get(id)
			result.checked = result.checked.Add(jump)
			v.cache.Add(id, result)
		}
		expect(t, v, "revoked meanwhile", tokens[0], "expired")
		expect(t, v, "its key was withdrawn meanwhile", tokens[1], "invalid")
	}
}

func TestOnlyTheIssuersSignatureCounts(t *testing.T) {
	v, issuer := start("")
	encode := base64.RawURLEncoding.EncodeToString
	good, readOnly := strings.Split(issuer.sign(nil), "."), strings.Split(issuer.sign(object{"scope": "read"}), ".")
	for what, token := range map[string]string{
		"another key":            signWith(jose.EdDSA, newKey("first"), "at+jwt", nil),
		"the public key as HMAC": signWith(jose.HS256, []byte(issuer.key.Public().Key.(ed25519.PublicKey)), "at+jwt", nil),
		"no algorithm":           encode([]byte(`{"alg":"none"}`)) + "." + good[1] + ".",
		"other claims":           readOnly[0] + "." + good[1] + "." + readOnly[2],
		"a logout token":         signWith(jose.EdDSA, issuer.key, "logout+jwt", nil),
		"no issuer":              issuer.sign(object{"iss": nil}),
		"malformed claims":       issuer.sign(object{"sub": 7}),
		"opaque":                 issuer.issue("opaque", nil),
	} {
		expect(t, v, what, token, "invalid")
	}
	expect(t, v, "no key id", signWith(jose.EdDSA, issuer.key.Key, "JWT", nil), "write")
	if issuer.asked[introspectPath] != 0 {
		t.Error("a token was introspected with no client id")
	}
}

func TestIntrospection(t *testing.T) {
	v, issuer := start("bridge")
	expect(t, v, "no issuer named", issuer.issue("a", object{"iss": nil, "token_type": "Bearer"}), "write")
	issuer.opaque["b"] = object{"active": false, "exp": "none"}
	expect(t, v, "inactive, with odd claims", "b", "invalid")
	issuer.opaque["c"] = goodClaims(nil)
	expect(t, v, "claims without active", "c", "invalid")
	expect(t, v, "another scheme", "Basic YTpi", "invalid")
	if asked := issuer.asked[introspectPath]; asked != 3 {
		t.Errorf("%d introspections, want 3", asked)
	}
	issuer.replies[introspectPath] = http.StatusBadRequest
	expect(t, v, "a format that the issuer refuses", "d", "invalid")
}

func TestItFailsClosedAndSaysWhy(t *testing.T) {
	for _, c := range []struct {
		path  string
		reply any
		want  string
	}{
		{discoveryPath, errors.New("connection refused"), "connection refused"},
		{discoveryPath, time.Hour, "openid-configuration"},
		{discoveryPath, object{"issuer": bridge.Issuer + "/"}, "set OAUTH_ISSUER to exactly that"},
		{discoveryPath, object{"issuer": bridge.Issuer}, "no introspection_endpoint"},
		{discoveryPath, object{"issuer": bridge.Issuer, "introspection_endpoint": "http://issuer.test/introspect"}, "is not https"},
		{keysPath, http.StatusBadGateway, "answered 502"},
		{keysPath, object{"padding": strings.Repeat("x", maxResponseBytes)}, "JSON"},
		{introspectPath, http.StatusUnauthorized, "OAUTH_CLIENT_SECRET_FILE"},
		{introspectPath, http.StatusTemporaryRedirect, "answered 307"},
		{introspectPath, object{"active": "the-token"}, "JSON"},
	} {
		synctest.Test(t, func(t *testing.T) {
			v, issuer := start("bridge")
			issuer.replies[c.path] = c.reply
			began := time.Now()
			_, err := v.Verify(issuer.issue("the-token", nil), vendor)
			if err == nil || errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "the-token") {
				t.Errorf("%v; want %q", err, c.want)
			}
			if time.Since(began) > requestTimeout || issuer.asked["/elsewhere"] > 0 {
				t.Errorf("%s: it waited %v, and asked %v", c.want, time.Since(began), issuer.asked)
			}
		})
	}
}

// The server reports a request's panic, and answers it.
func TestAPanicStaysInItsRequestAndHoldsUpNoOther(t *testing.T) {
	v, issuer := start("")
	token, known := issuer.sign(nil), v.options.KnownSubject
	v.options.KnownSubject = func(string) bool { panic("a fault") }
	defer func() {
		if cause := recover(); !strings.Contains(fmt.Sprint(cause), "a fault") {
			t.Error(cause)
		}
		v.options.KnownSubject = known
		expect(t, v, "afterwards", token, "write")
	}()
	verify(v, token)
}

func TestAnIssuerWithoutOpenIDIsFound(t *testing.T) {
	v, issuer := start("")
	issuer.replies["/.well-known/oauth-authorization-server/realm"], issuer.replies[discoveryPath] = issuer.replies[discoveryPath], nil
	expect(t, v, "JWT", issuer.sign(nil), "write")
}

func TestResultsAreKeptBrieflyAndNeverPastExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, issuer := start("bridge")
		short, revoked := issuer.issue("short", object{"exp": time.Now().Unix() + 5}), issuer.issue("revoked", nil)
		expect(t, v, "new", short, "write")
		expect(t, v, "new", revoked, "write")
		delete(issuer.opaque, revoked)
		time.Sleep(5 * time.Second)
		expect(t, v, "at its expiry", short, "expired")
		expect(t, v, "just revoked", revoked, "write")
		time.Sleep(resultMaxAge - 5*time.Second)
		expect(t, v, "revoked a while ago", revoked, "expired")
	})
}

func TestKeysAreFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, issuer := start("")
		first := issuer.sign(nil)
		expect(t, v, "the first key", first, "write")
		issuer.key = newKey("second")
		issuer.replies[keysPath] = keySet(issuer.key)
		time.Sleep(RetryInterval)
		second := issuer.sign(nil)
		expect(t, v, "a new key", second, "write")

		issuer.replies[keysPath] = object{"keys": []any{}}
		time.Sleep(keysMaxAge + resultMaxAge)
		expect(t, v, "a replaced key", first, "invalid")
		expect(t, v, "a withdrawn key", second, "invalid")
	})
}

func TestAnOutageEndsAccessAndRecoveryIsQuick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, issuer := start("bridge")
		tokens := []string{issuer.sign(nil), issuer.issue("opaque", nil)}
		all := func(what, want string) {
			for _, token := range tokens {
				expect(t, v, what, token, want)
			}
		}
		all("before", "write")
		discovery := issuer.replies[discoveryPath]
		issuer.replies[discoveryPath], issuer.replies[introspectPath] = errors.New("down"), errors.New("down")
		time.Sleep(keysMaxAge + resultMaxAge)
		all("during", "unavailable")
		issuer.replies[discoveryPath], issuer.replies[introspectPath] = discovery, nil
		time.Sleep(RetryInterval)
		all("after", "write")
	})
}

func TestJunkIsNoFloodAndDisplacesNoCaller(t *testing.T) {
	const seconds, perSecond = 40, 150 // more tokens than the cache holds, for longer than a result lasts
	for networks, allowed := range map[int]int{1: senderBurst + senderRate*seconds, 200: newTokenBurst + newTokenRate*seconds} {
		synctest.Test(t, func(t *testing.T) {
			v, issuer := start("bridge")
			known := issuer.issue("known", nil)
			expect(t, v, "before", known, "write")
			for i := range seconds * perSecond {
				sender := netip.MustParseAddr(fmt.Sprintf("2001:db8:0:%x::%x", i%networks, i))
				header := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":"EdDSA","kid":"%d"}`, i))
				expect(t, v, "a JWT of an unknown key", header+".e30.c2ln", "invalid")
				if got := verifyFrom(sender, v, fmt.Sprint("junk", i)); got != "invalid" && got != "busy" {
					t.Fatal(got)
				}
				if got := verify(v, known); got != "write" {
					t.Fatalf("a caller's token after %d of junk: %s", i, got)
				}
				time.Sleep(time.Second / perSecond)
			}
			if issuer.asked[introspectPath] > allowed+2 || issuer.asked[keysPath] > 1+int(seconds*time.Second/RetryInterval) {
				t.Errorf("the issuer was asked %v", issuer.asked)
			}
			if networks == 1 {
				expect(t, v, "a new token from elsewhere", issuer.issue("new", nil), "write")
			}
		})
	}
}

func TestRequestsAtOnceShareOneCheck(t *testing.T) {
	v, issuer := start("bridge")
	token := issuer.issue("opaque", nil)
	var requests sync.WaitGroup
	for range 100 {
		requests.Go(func() { expect(t, v, "shared", token, "write") })
	}
	requests.Wait()
	if issuer.asked[introspectPath] != 1 || issuer.asked[discoveryPath] != 1 {
		t.Errorf("the issuer was asked %v", issuer.asked)
	}
}

func TestRequestsDoNotPileUpBehindAnIssuerThatHangs(t *testing.T) {
	for _, differentTokens := range []int{1, 2 * maxWaiting} {
		synctest.Test(t, func(t *testing.T) {
			v, issuer := start("")
			inUse := issuer.sign(nil)
			expect(t, v, "before", inUse, "write")
			time.Sleep(resultMaxAge)
			issuer.replies[discoveryPath] = time.Hour
			var waiting atomic.Int32
			for i := range 2 * maxWaiting {
				token := signWith(jose.EdDSA, jose.JSONWebKey{Key: issuer.key.Key, KeyID: "unknown"}, "at+jwt", object{"jti": i % differentTokens})
				go func() {
					waiting.Add(1)
					expect(t, v, "a stranger's token", token, "unavailable")
					waiting.Add(-1)
				}()
			}
			synctest.Wait()
			if waiting.Load() != maxWaiting {
				t.Errorf("%d are waiting, want %d", waiting.Load(), maxWaiting)
			}
			expect(t, v, "a token in use", inUse, "write")
			time.Sleep(2 * requestTimeout)
		})
	}
}

func TestIssuerMustBeHTTPS(t *testing.T) {
	for issuer, want := range map[string]bool{
		"https://login.example/realm/": true, "http://127.0.0.1:9000": true, "http://localhost": true, "http://[::1]:1": true,
		"http://login.example": false, "http://localhost.example": false, "login.example": false,
		"https://user:pass@login.example": false, "https://login.example?tenant=1": false,
	} {
		if _, err := NewVerifier(Options{Resource: Resource{Issuer: issuer, ReadScope: "r", WriteScope: "w"}}); (err == nil) != want {
			t.Errorf("%s: %v", issuer, err)
		}
	}
}

func TestNoChangeToAJWTWidensIt(t *testing.T) {
	v, issuer := start("")
	token := issuer.sign(object{"scope": "read"})
	rapid.Check(t, func(t *rapid.T) {
		// The last character has spare bits, so more than one spelling of it is the same signature.
		from := rapid.IntRange(0, len(token)-2).Draw(t, "from")
		to := rapid.IntRange(from, min(from+3, len(token)-1)).Draw(t, "to")
		changed := token[:from] + rapid.StringMatching(`[\w.=-]{0,3}`).Draw(t, "with") + token[to:]
		got := verify(v, changed)
		if got != "invalid" && (got != "read" || decoded(changed) != decoded(token)) {
			t.Fatalf("%s: %s", changed, got)
		}
	})
}

// decoded is the bytes that a JWT's signature covers.
func decoded(token string) (text string) {
	for _, part := range strings.Split(token, ".")[:2] {
		raw, _ := base64.RawURLEncoding.DecodeString(part)
		text += string(raw) + "."
	}
	return text
}

func FuzzVerify(f *testing.F) {
	v, _ := start("")
	f.Add(signWith(jose.EdDSA, newKey("first"), "at+jwt", nil))
	f.Add(signWith(jose.HS256, make([]byte, 32), "JWT", nil))
	f.Add("e30.e30.")
	f.Fuzz(func(t *testing.T, token string) { expect(t, v, token, token, "invalid") })
}
