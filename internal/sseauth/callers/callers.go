// Package callers reads and edits the callers file: who may call, with which
// tools and limits. The file holds the hashes of secrets, never the secrets.
package callers

import (
	"crypto/sha256"
	"time"

	"aipibridge/internal/access"
)

// Default names the caller of the single token, the one in AIPI_BRIDGE_MCP_TOKEN or its file.
const Default = "default"

// A Caller is one entry of the file.
type Caller struct {
	Name        string
	Tools       access.Set
	Overrides   access.Limits // a zero field is not overridden
	TextOnly    bool
	Credentials []Credential
}

// A Kind says how a credential is presented. It works in no other way.
type Kind string

// The kinds of credential.
const (
	Token Kind = "token" // a secret in a header
	Path  Kind = "path"  // a secret in the URL, as /k/SECRET/
	OAuth Kind = "oauth" // an account at an authorization server
)

// An ID is the Hash of a secret, or an AccountID. It belongs in no log or message.
type ID = [sha256.Size]byte

// A Credential is one way to prove being a caller.
type Credential struct {
	Kind            Kind
	ID              ID
	Issuer, Subject string    // for OAuth
	Created         time.Time // zero when not recorded
	Expires         time.Time // zero for never
}

// Expired reports whether the credential's time is over.
func (c Credential) Expired(now time.Time) bool {
	return !c.Expires.IsZero() && !now.Before(c.Expires)
}

// Hash is what the file keeps of a secret. A generated one has 192 random bits,
// so a salt or a slow hash would add cost to every request and no safety.
func Hash(secret string) ID {
	var onStack [128]byte
	return sha256.Sum256(append(onStack[:0], secret...))
}

// AccountID identifies an OAuth account. No token has the same hash, since a
// header cannot hold a line break.
func AccountID(issuer, subject string) ID { return Hash(issuer + "\n" + subject) }
