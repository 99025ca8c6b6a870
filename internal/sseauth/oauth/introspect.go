package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errInactive = invalid("the issuer says that it is not active")

// introspect asks the issuer for the claims of an opaque token (RFC 7662).
func (i *issuer) introspect(token, clientID, clientSecret string) (c claims, err error) {
	current, err := i.describe(keysMaxAge)
	if err != nil {
		return c, err
	}
	if current.introspectionURL == "" {
		return c, errors.New("the issuer publishes no introspection_endpoint: unset OAUTH_CLIENT_ID and have it issue JWTs")
	}
	form := url.Values{"token": {token}, "token_type_hint": {"access_token"}}
	request, err := http.NewRequest(http.MethodPost, current.introspectionURL, strings.NewReader(form.Encode()))
	if err != nil {
		return c, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth(url.QueryEscape(clientID), url.QueryEscape(clientSecret)) // RFC 6749, 2.3.1

	// The claims are read apart, since those of a token that is not active may be anything.
	var reply struct {
		Active bool           `json:"active"`
		Claims jsontext.Value `json:",embed"`
	}
	err = i.exchange(request, &reply)
	refused, _ := errors.AsType[statusError](err)
	switch {
	case refused.status == http.StatusUnauthorized:
		return c, fmt.Errorf("%w: check OAUTH_CLIENT_ID and OAUTH_CLIENT_SECRET_FILE", err)
	case refused.status == http.StatusBadRequest: // some answer so to a token that is not in their format
		return c, invalid(err.Error())
	case err != nil:
		return c, err
	case !reply.Active:
		return c, errInactive
	}
	if json.Unmarshal(reply.Claims, &c) != nil {
		return c, errMalformed
	}
	c.Issuer = cmp.Or(c.Issuer, i.name) // optional, as the issuer itself is answering
	return c, nil
}
