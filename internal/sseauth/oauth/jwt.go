package oauth

import (
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
)

// Only public-key algorithms: with a shared-key one, the published key could sign.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// RFC 9068 asks for at+jwt, but many issuers send JWT or nothing. The audience
// and the scopes are what keep an ID token out.
var accessTokenTypes = []string{"at+jwt", "application/at+jwt", "jwt", ""}

// signedClaims returns the claims of a JWT that one of the issuer's keys signed.
func (i *issuer) signedClaims(token *jose.JSONWebSignature) (claims, error) {
	var c claims
	header := token.Signatures[0].Header
	kind, _ := header.ExtraHeaders[jose.HeaderType].(string)
	if !slices.Contains(accessTokenTypes, strings.ToLower(kind)) {
		return c, invalid("its type is not that of an access token")
	}
	current, err := i.describe(keysMaxAge)
	if err != nil {
		return c, err
	}
	payload, signed := current.verify(token)
	if !signed { // the issuer may have a new key
		current, err = i.describe(RetryInterval)
		if err != nil {
			return c, err
		}
		payload, signed = current.verify(token)
	}
	if !signed {
		return c, invalid("none of the issuer's keys signed it")
	}
	if json.Unmarshal(payload, &c) != nil {
		return c, errMalformed
	}
	return c, nil
}

func (m *metadata) verify(token *jose.JSONWebSignature) (payload []byte, signed bool) {
	header := token.Signatures[0].Header
	for _, key := range m.keys {
		otherKey := header.KeyID != "" && header.KeyID != key.KeyID
		otherAlgorithm := key.Algorithm != "" && key.Algorithm != header.Algorithm
		if otherKey || otherAlgorithm {
			continue
		}
		if payload, err := token.Verify(key); err == nil {
			return payload, true
		}
	}
	return nil, false
}
