package callers

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"aipibridge/internal/access"
)

var secretPrefixes = map[Kind]string{Token: "aipi_key_", Path: "aipi_url_"}

// IsGenerated reports whether text holds a secret that Add or Rotate made, or the start of one.
func IsGenerated(text string) bool {
	return strings.Contains(text, secretPrefixes[Token]) || strings.Contains(text, secretPrefixes[Path])
}

// Single returns the caller of the single token as a list of one, or of none.
// `check` and `call` send what is in the same variable, so a generated secret
// may be there. Only the file says what such a secret may do.
func Single(token string) []Caller {
	if token == "" || IsGenerated(token) {
		return nil
	}
	return []Caller{{Name: Default, Tools: access.All, Credentials: []Credential{{Kind: Token, ID: Hash(token)}}}}
}

// Add gives a new or revoked caller a credential, and returns its secret unless
// it is an OAuth account. Zero for tools means every tool, or for a secret path
// the read-only ones, and never more than a revoked caller had.
func (c *Caller) Add(tools access.Set, credential Credential) (secret string, err error) {
	if len(c.Credentials) > 0 {
		return "", fmt.Errorf("%s already has a credential: use `aipi-bridge token rotate`, or revoke it first", c.Name)
	}
	if c.Tools == 0 {
		c.Tools = access.All
	}
	if credential.Kind == Path {
		c.Tools &= access.ReadOnly
	}
	if tools != 0 {
		c.Tools = tools
	}
	if c.Tools == 0 {
		return "", fmt.Errorf("%s has no read-only tool: name the tools that its secret path may use", c.Name)
	}
	return c.issue(credential), nil
}

// Rotate gives the caller a new secret of the kind that it has, and ends the old
// ones within the overlap. If expires is nil, the new one lasts as long as the newest old one did.
func (c *Caller) Rotate(now time.Time, overlap time.Duration, expires *time.Time) (secret string, err error) {
	var newest Credential
	end := now.Add(overlap)
	for i, old := range c.Credentials {
		if old.Kind == OAuth {
			continue
		}
		if newest.Kind != "" && newest.Kind != old.Kind {
			return "", fmt.Errorf("%s has both a token and a secret path: give each a caller of its own", c.Name)
		}
		newest = old
		if !old.Expired(end) {
			c.Credentials[i].Expires = end
		}
	}
	next := Credential{Kind: newest.Kind, Created: now}
	switch {
	case newest.Kind == "":
		return "", fmt.Errorf("%s has no secret to rotate: `aipi-bridge token list` shows who has one, and `connect` or `token new` makes a first one", c.Name)
	case expires != nil:
		next.Expires = *expires
	case newest.Expires.IsZero():
	case newest.Created.IsZero() || newest.Expired(newest.Created):
		return "", fmt.Errorf("the file does not say how long the old secret of %s lasted: pass --expires", c.Name)
	default:
		next.Expires = now.Add(newest.Expires.Sub(newest.Created))
	}
	c.Credentials = slices.DeleteFunc(c.Credentials, func(old Credential) bool { return old.Kind != OAuth && old.Expired(now) })
	return c.issue(next), nil
}

func (c *Caller) issue(credential Credential) (secret string) {
	if prefix := secretPrefixes[credential.Kind]; prefix != "" {
		var random [24]byte
		rand.Read(random[:])
		secret = prefix + hex.EncodeToString(random[:])
		credential.ID = Hash(secret)
	}
	c.Credentials = append(c.Credentials, credential)
	return secret
}
