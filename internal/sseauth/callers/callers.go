// Package callers reads and edits the callers file: who may call, with which
// tools and limits. The file holds the hashes of secrets, never the secrets.
package callers

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"

	"aipibridge/internal/access"
)

// Default names the caller of the single token. The file cannot use the name.
const Default = "default"

// A Caller is one entry of the file.
type Caller struct {
	Name        string
	Tools       access.Set
	Overrides   access.Limits // a zero field is not overridden
	TextOnly    bool
	Credentials []Credential
}

// DescribeOverrides lists what the caller has of its own, under the file's names.
func (c Caller) DescribeOverrides() string {
	var own []string
	for _, limit := range access.EachLimit {
		if value := limit.Get(c.Overrides); value != 0 {
			own = append(own, limit.Key+"="+limit.Format(value))
		}
	}
	if c.TextOnly {
		own = append(own, "text_only")
	}
	return cmp.Or(strings.Join(own, ","), useDefault)
}

// A Kind says how a credential is presented. It works in no other way.
type Kind string

// The kinds of credential.
const (
	Token Kind = "token" // a secret in a header
	Path  Kind = "path"  // a secret in the URL, as /k/SECRET/
	OAuth Kind = "oauth" // an account at an authorization server
)

// A Credential is one way to prove being a caller.
type Credential struct {
	Kind            Kind
	ID              [sha256.Size]byte // Hash of the secret, or AccountID
	Issuer, Subject string            // for OAuth
	Created         time.Time         // zero when not recorded
	Expires         time.Time         // zero for never
}

// Expired reports whether the credential's time is over.
func (c Credential) Expired(now time.Time) bool {
	return !c.Expires.IsZero() && !now.Before(c.Expires)
}

func (c Credential) outlasts(other Credential) bool {
	return !other.Expires.IsZero() && !c.Expired(other.Expires)
}

// Hash is what the file keeps of a secret. A secret made here has 192 random
// bits, so a salt or a slow hash would add cost to every request and no safety.
func Hash(secret string) [sha256.Size]byte {
	var onStack [128]byte
	return sha256.Sum256(append(onStack[:0], secret...))
}

// AccountID identifies an OAuth account. No secret has the same hash, since a
// header cannot hold a line break.
func AccountID(issuer, subject string) [sha256.Size]byte {
	return Hash(issuer + "\n" + subject)
}

var (
	secretPrefix  = map[Kind]string{Token: "aipi_key_", Path: "aipi_url_"}
	secretPattern = regexp.MustCompile(`aipi_(key|url)_[0-9a-f]+`)
	namePattern   = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,47}$`)
)

// HoldsSecret reports whether text holds a secret made here, or the start of one.
func HoldsSecret(text string) bool { return secretPattern.MatchString(text) }

func newSecret(kind Kind) string {
	var random [24]byte
	rand.Read(random[:])
	return secretPrefix[kind] + hex.EncodeToString(random[:])
}

// redact is for errors that quote their input, where a secret may have been pasted.
func redact(text string) string { return secretPattern.ReplaceAllString(text, "aipi_${1}_...") }

// A name becomes a metric label and a log field, so it is short and plain.
func checkName(name string) error {
	switch {
	case strings.EqualFold(name, Default):
		return fmt.Errorf("the name %q belongs to the single token: choose another", Default)
	case !namePattern.MatchString(name):
		return fmt.Errorf("%.60q cannot name a caller: use up to 48 letters, digits, dots, hyphens and underscores", redact(name))
	}
	return nil
}
