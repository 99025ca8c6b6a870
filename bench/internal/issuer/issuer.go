// Package issuer is as much of an OAuth authorization server as a resource
// server sees: its description, its key, and introspection.
package issuer

import (
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
)

// ClientID is the bridge's name at the issuer.
const ClientID = "bridge"

// An Issuer listens on loopback, and has issued two tokens to one subject.
type Issuer struct {
	*httptest.Server
	ClientSecret, JWT, Opaque string
}

type claims struct {
	Active   bool   `json:"active,omitempty"`
	Issuer   string `json:"iss"`
	Subject  string `json:"sub"`
	Audience string `json:"aud"`
	Scope    string `json:"scope"`
	Expires  int64  `json:"exp"`
}

// Start issues tokens that let subject read and write at audience.
func Start(subject, audience string) (*Issuer, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithType("at+jwt"))
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	i := &Issuer{Server: httptest.NewServer(mux), ClientSecret: rand.Text(), Opaque: rand.Text()}
	granted := claims{Issuer: i.URL, Subject: subject, Audience: audience, Scope: "read write", Expires: time.Now().Add(24 * time.Hour).Unix()}
	if i.JWT, err = jwt.Signed(signer).Claims(granted).Serialize(); err != nil {
		i.Close()
		return nil, err
	}
	granted.Active = true

	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]string{"issuer": i.URL, "jwks_uri": i.URL + "/keys", "introspection_endpoint": i.URL + "/introspect"})
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), Use: "sig"}}})
	})
	mux.HandleFunc("POST /introspect", func(w http.ResponseWriter, r *http.Request) {
		switch id, secret, _ := r.BasicAuth(); {
		case id != ClientID || secret != i.ClientSecret:
			w.WriteHeader(http.StatusUnauthorized)
		case r.PostFormValue("token") == i.Opaque:
			reply(w, granted)
		default:
			reply(w, map[string]bool{"active": false})
		}
	})
	return i, nil
}

func reply(w http.ResponseWriter, document any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, document) // the bridge refuses the token, which fails the run
}
