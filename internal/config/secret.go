package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"aipibridge/internal/access"
)

// SecretVariables are never flags, which every user of the machine could read.
var SecretVariables = []string{Prefix + "TOKEN", Prefix + "CLUSTER_SECRET", "NATS_USER", "NATS_PASSWORD", "NATS_TOKEN"}

// Secrets are the values that the bridge never shows. Each is "" when it is not set.
type Secrets struct {
	Token, ClusterSecret, OAuthClientSecret string
	NATS                                    NATSLogin
}

// ReadSecrets reads them from their variables and files.
func (s *Settings) ReadSecrets() (secrets Secrets, err error) {
	var tokenErr, clusterErr, natsErr error
	secrets.Token, tokenErr = s.Token.Read()
	secrets.ClusterSecret, clusterErr = ownSecret(Prefix+"CLUSTER_SECRET", s.ClusterSecretFile)
	secrets.NATS, natsErr = ReadNATSLogin()
	if s.OAuthClientSecretFile != "" {
		secrets.OAuthClientSecret, err = ReadSecretFile(s.OAuthClientSecretFile)
	}
	return secrets, cmp.Or(tokenErr, clusterErr, natsErr, blame(Prefix+"OAUTH_CLIENT_SECRET_FILE", err))
}

// Token finds the single token.
type Token struct {
	TokenFile string `env:"AIPI_BRIDGE_MCP_TOKEN_FILE" placeholder:"FILE" help:"File that holds the token (or set $AIPI_BRIDGE_MCP_TOKEN)."`
}

// Read returns the token, or "" when none is set.
func (t Token) Read() (string, error) { return ownSecret(Prefix+"TOKEN", t.TokenFile) }

// placeholder matches what stands where a secret should have been put. A stranger could guess it.
var placeholder = regexp.MustCompile("(?i)" + strings.Join([]string{
	`^\$\w+$`,                       // $NAME
	`^\$[{(]`,                       // ${NAME} or $(command)
	`\$\{\w+\}`,                     // ${NAME} after other text
	`^%\w+%$`,                       // %NAME%
	`^<.*>$`,                        // <token>
	`^\{\{`,                         // {{ template }}
	`^aipi_bridge`,                  // the variable's own name
	`^(\w+:/|~|/run|/etc)/`,         // a password manager's URL, or a secret's path
	`\b(change|replace).?(me|with)`, // an example's wording
	`your.*(token|secret)`,
}, "|"))

var oneWord = regexp.MustCompile(`^[!-~]{20,}$`)

// ownSecret reads a secret that opens this bridge, from a variable or its file.
func ownSecret(name, file string) (secret string, err error) {
	secret = os.Getenv(name)
	if secret == "" && file == "" {
		return "", nil
	}
	if secret != "" && file != "" && os.Getenv(name+"_FILE") != "" { // a flag alone would win
		return "", fmt.Errorf("%s and %[1]s_FILE are both set: keep one", name)
	}
	if file != "" {
		name += "_FILE"
		secret, err = ReadSecretFile(file)
	}
	const remedy = ": make one with `openssl rand -hex 32`"
	return secret, cmp.Or(
		blame(name, err),
		require(!placeholder.MatchString(secret), name, "holds a placeholder or a path, where the secret itself belongs"+remedy),
		require(oneWord.MatchString(secret) && len(secret) <= 4096, name, "must hold one word of printable ASCII, of at least 20 characters and at most 4096"+remedy),
	)
}

// ReadSecretFile returns the one value in a file that is closed to other users.
func ReadSecretFile(path string) (string, error) {
	file, err := access.ReadFile(path)
	if err != nil {
		return "", unreadable(err)
	}
	if err := checkPrivate(path, file); err != nil {
		return "", err
	}
	secret := parseValue(file.Text).text
	if secret == "" || strings.Contains(secret, "\n") {
		return "", fmt.Errorf("%s is empty or has several lines: put the secret in it, on one line", path)
	}
	return secret, nil
}

// checkPrivate lets the group read, since systemd and Kubernetes hand a file to a service that way.
func checkPrivate(path string, file access.File) error {
	if file.Mode&0o026 != 0 {
		return fmt.Errorf("%s holds a secret, and is open to other users: run `chmod 600` on it, or mount it read-only", path)
	}
	return nil
}

// checkSecretPath finds a missing file before some library's error can quote the
// setting, which may hold the secret itself.
func checkSecretPath(name, path string) error {
	if _, err := os.Stat(path); path != "" && err != nil {
		return blame(name, unreadable(errors.Unwrap(err)))
	}
	return nil
}

func unreadable(cause error) error {
	return fmt.Errorf("%w: check that this is the path of a readable file, and not what it holds", cause)
}
