package config

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	minSecretLength = 20
	maxSecretLength = 4096
)

// Token finds the single token. It is never a flag, which every user of the
// machine could read.
type Token struct {
	TokenFile string `env:"AIPI_BRIDGE_MCP_TOKEN_FILE" placeholder:"FILE" help:"File that holds the token (or set $AIPI_BRIDGE_MCP_TOKEN)."`
}

// Read returns the token, or "" when none is set.
func (t Token) Read() (string, error) { return secret("TOKEN", t.TokenFile) }

// ClusterSecret returns the replicas' secret, or "" for a bridge that runs alone.
func (s State) ClusterSecret() (string, error) { return secret("CLUSTER_SECRET", s.ClusterSecretFile) }

func secret(name, file string) (string, error) {
	name = Prefix + name
	value := strings.TrimSpace(os.Getenv(name))
	switch {
	case file == "" && value == "":
		return "", nil
	case file != "" && value != "":
		return "", fmt.Errorf("%s and %[1]s_FILE are both set: keep one", name)
	case file != "":
		name += "_FILE"
		var err error
		if value, err = ReadSecretFile(file); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(value) < minSecretLength || len(value) > maxSecretLength {
		return "", fmt.Errorf("%s must hold at least %d characters, and at most %d: make one with `openssl rand -hex 32`",
			name, minSecretLength, maxSecretLength)
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold one word of printable ASCII: remove spaces, comments and further lines", name)
	}
	return value, nil
}

// ReadSecretFile returns the trimmed text of a file that only its owner can read.
func ReadSecretFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.IsDir() && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("%s must be readable by its owner only: run `chmod 600 %[1]s`", path)
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 16*maxSecretLength), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	value := strings.TrimSpace(string(text))
	if value == "" {
		return "", fmt.Errorf("%s is empty: put the secret in it", path)
	}
	return value, nil
}

// OAuthClientSecret returns the secret for introspection, or "" when none is set.
func (c Credentials) OAuthClientSecret() (string, error) {
	if c.OAuthClientSecretFile == "" {
		return "", nil
	}
	value, err := ReadSecretFile(c.OAuthClientSecretFile)
	if err != nil {
		return "", fmt.Errorf("%sOAUTH_CLIENT_SECRET_FILE: %w", Prefix, err)
	}
	return value, nil
}
