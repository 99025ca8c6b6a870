package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var errInactive = invalid("the issuer says that it is not active")

// An issuer also calls a refresh token active. RFC 7662 makes the type optional.
var introspectedTypes = []string{"bearer", "access_token", ""}

// introspect asks the issuer for the claims of an opaque token (RFC 7662).
func (i *issuer) introspect(token, clientID, clientSecret string) (claims, error) {
	current, err := i.describe(keysMaxAge)
	if err != nil {
		return claims{}, err
	}
	if current.introspectionURL == "" {
		return claims{}, errors.New("the issuer publishes no introspection_endpoint: unset OAUTH_CLIENT_ID and have it issue JWTs")
	}
	form := url.Values{"token": {token}, "token_type_hint": {"access_token"}}
	request, err := http.NewRequest(http.MethodPost, current.introspectionURL, strings.NewReader(form.Encode()))
	if err != nil {
		return claims{}, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth(url.QueryEscape(clientID), url.QueryEscape(clientSecret)) // RFC 6749, 2.3.1

	var reply struct {
		Active bool   `json:"active"`
		Type   string `json:"token_type"`
		Claims claims `json:",embed"`
	}
	var refused statusError
	switch err := i.exchange(request, &reply); {
	case errors.As(err, &refused) && refused.status == http.StatusUnauthorized:
		return claims{}, fmt.Errorf("%w: check OAUTH_CLIENT_ID and OAUTH_CLIENT_SECRET_FILE", err)
	case refused.status == http.StatusBadRequest: // some answer so to a token that is not in their format
		return claims{}, invalid(err.Error())
	case err != nil:
		return claims{}, err
	case !reply.Active:
		return claims{}, errInactive
	case !slices.Contains(introspectedTypes, strings.ToLower(reply.Type)):
		return claims{}, invalid("it is not a bearer access token")
	}
	reply.Claims.Issuer = cmp.Or(reply.Claims.Issuer, i.name) // optional, as the issuer itself is answering
	return reply.Claims, nil
}
