package oauth

import (
	"crypto/ed25519"
	"errors"
	"flag"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

func TestMain(m *testing.M) {
	// The command line can still choose another seed.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var bridge = Resource{URL: "https://bridge.test/aipi", Issuer: "https://issuer.test/realm", ReadScope: "read", WriteScope: "write"}

const (
	discoveryPath  = "/realm/.well-known/openid-configuration"
	keysPath       = "/keys"
	introspectPath = "/introspect"
)

// object is JSON that a test may bend into any shape.
type object map[string]any

func goodClaims(changes object) object {
	c := object{"iss": bridge.Issuer, "sub": "owner", "aud": bridge.URL + "/mcp", "exp": time.Now().Add(time.Hour).Unix(), "scope": "read write"}
	maps.Copy(c, changes)
	maps.DeleteFunc(c, func(_ string, value any) bool { return value == nil })
	return c
}

// A scriptedIssuer answers in memory, so that tests can run on fake time and
// make it say what a real one never would.
type scriptedIssuer struct {
	key jose.JSONWebKey

	mu      sync.Mutex
	replies map[string]any // by path: a document, a status, an error or a time to hang
	opaque  map[string]object
	asked   map[string]int
}

func newKey(id string) jose.JSONWebKey {
	_, private, _ := ed25519.GenerateKey(nil)
	return jose.JSONWebKey{Key: private, KeyID: id}
}

func keySet(key jose.JSONWebKey) object {
	return object{"keys": []any{object{"kty": "from-the-future"}, key.Public()}}
}

func start(clientID string) (*Verifier, *scriptedIssuer) {
	s := &scriptedIssuer{key: newKey("first"), opaque: map[string]object{}, asked: map[string]int{}}
	s.replies = map[string]any{
		discoveryPath: object{"issuer": bridge.Issuer, "jwks_uri": "https://issuer.test" + keysPath, "introspection_endpoint": "https://issuer.test" + introspectPath},
		keysPath:      keySet(s.key),
	}
	v := must(NewVerifier(Options{Resource: bridge, ClientID: clientID, ClientSecret: "s:e cret", KnownSubject: func(subject string) bool { return subject == "owner" }}))
	v.issuer.client.Transport = s
	return v, s
}

func (s *scriptedIssuer) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	s.asked[r.URL.Path]++
	reply := s.replies[r.URL.Path]
	if reply == nil && r.URL.Path == introspectPath {
		reply = object{"active": false}
		if id, secret, _ := r.BasicAuth(); id != "bridge" || secret != "s%3Ae+cret" {
			reply = http.StatusUnauthorized
		} else if known := s.opaque[r.PostFormValue("token")]; known != nil {
			reply = known
		}
	}
	s.mu.Unlock()

	w := httptest.NewRecorder()
	switch reply := reply.(type) {
	case nil:
		w.WriteHeader(http.StatusNotFound)
	case int:
		w.Header().Set("Location", "https://issuer.test/elsewhere")
		w.WriteHeader(reply)
	case error:
		return nil, reply
	case time.Duration:
		select {
		case <-r.Context().Done():
		case <-time.After(reply):
		}
		return nil, errors.New("no answer")
	default:
		w.Body.Write(must(json.Marshal(reply)))
	}
	return w.Result(), nil
}

// sign issues a JWT.
func (s *scriptedIssuer) sign(changes object) string {
	return signWith(jose.EdDSA, s.key, "at+jwt", changes)
}

func signWith(algorithm jose.SignatureAlgorithm, key any, kind jose.ContentType, changes object) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: key}, new(jose.SignerOptions).WithType(kind)))
	return must(must(signer.Sign(must(json.Marshal(goodClaims(changes))))).CompactSerialize())
}

// issue issues an opaque token.
func (s *scriptedIssuer) issue(token string, changes object) string {
	s.opaque[token] = goodClaims(changes)
	s.opaque[token]["active"] = true
	return token
}
