package sseauth

import (
	"net/http"
	"net/url"
	"strconv"
	"testing"
)

func TestCredentialsAreRedactedHoweverTheyAreSpelt(t *testing.T) {
	a := startOAuth(t).Authenticator
	const chosen = "a-token-that-someone-hashed"
	if err := a.applyCallers([]byte(everyone+entry("own", "token", chosen, "")), nil); err != nil {
		t.Fatal(err)
	}
	for _, word := range []string{
		single, single[:14], single[3:] + "x", http.CanonicalHeaderKey(single), "https://" + single + ".example",
		vendorKey[:20], http.CanonicalHeaderKey(pathSecret), someJWT, strconv.Quote(chosen), "https://" + chosen, "vendor=" + chosen + ",other=1",
	} {
		if got := a.Redact("before " + word + " after"); got != "before [redacted] after" {
			t.Errorf("%s: %s", word, got)
		}
	}
	const harmless = `no caller has the oauth_subject "0f8b1c2d-3e4f-4a5b-8c6d-7e8f9a0b1c2d" at https://issuer.test`
	if got := a.Redact(harmless); got != harmless {
		t.Error(got)
	}
}

func TestASingleTokenIsFoundWhenEscaped(t *testing.T) {
	const token = `a"b\c/d?e&f"g\h/i?j&k"l`
	a := start(t, header, Options{})
	a.singleParts = partsOf(token)
	for _, text := range []string{strconv.Quote(token), url.QueryEscape(token), url.PathEscape(token)} {
		if !a.HoldsCredential(text) {
			t.Error(text)
		}
	}
}

func TestAnAccessTokenIsKnownOnceItWasAccepted(t *testing.T) {
	const token = "owner.write/and-more"
	a := startOAuth(t).Authenticator
	before := a.HoldsCredential("k=" + token)
	bearer(a, token)
	if before || !a.HoldsCredential("k="+token) {
		t.Errorf("known before: %t", before)
	}
}

func BenchmarkHoldsCredential(b *testing.B) {
	a := start(b, everyone, Options{})
	b.ReportAllocs()
	for b.Loop() {
		a.HoldsCredential("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
	}
}
