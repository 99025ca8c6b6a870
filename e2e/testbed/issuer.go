package testbed

import (
	"crypto/ed25519"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

// An Issuer is an OAuth authorization server whose tokens say whatever a test wants.
type Issuer struct {
	URL  string
	Down atomic.Bool // it answers 502

	key    jose.JSONWebKey
	opaque sync.Map // token to Claims
}

// Claims are laid over those of a token that the issuer made for an hour.
type Claims map[string]any

// StartIssuer serves discovery, keys and introspection.
func StartIssuer(t testing.TB) *Issuer {
	_, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	i := &Issuer{key: jose.JSONWebKey{Key: private, KeyID: "test"}}
	server := httptest.NewServer(http.HandlerFunc(i.serve))
	t.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	var reply any
	switch {
	case i.Down.Load():
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/.well-known/openid-configuration":
		reply = Claims{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host + "/keys", "introspection_endpoint": "http://" + r.Host + "/introspect"}
	case r.URL.Path == "/keys":
		reply = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Public()}}
	case r.URL.Path == "/introspect":
		reply, _ = i.opaque.LoadOrStore(r.PostFormValue("token"), Claims{"active": false})
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	_ = json.MarshalWrite(w, reply) // the bridge may have gone
}

// JWT returns a signed access token.
func (i *Issuer) JWT(claims Claims) string {
	signer := Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: i.key}, nil))
	return Must(Must(signer.Sign(Must(json.Marshal(i.complete(claims))))).CompactSerialize())
}

// Opaque makes token active for introspection, and returns it.
func (i *Issuer) Opaque(token string, claims Claims) string {
	i.opaque.Store(token, i.complete(claims))
	return token
}

func (i *Issuer) complete(claims Claims) Claims {
	all := Claims{"active": true, "iss": i.URL, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	return all
}

// Env returns the settings of a bridge at publicURL that trusts this issuer.
func (i *Issuer) Env(t testing.TB, publicURL string) Env {
	return Env{"PUBLIC_URL": publicURL, "OAUTH_ISSUER": i.URL, "OAUTH_CLIENT_ID": "bridge", "OAUTH_CLIENT_SECRET_FILE": TempFile(t, "the-secret-of-the-bridge")}
}
