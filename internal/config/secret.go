package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"aipibridge/internal/access"
)

const (
	minSecretLength = 20
	maxSecretLength = 4096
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
	if secrets.Token, err = s.Token.Read(); err != nil {
		return secrets, err
	}
	if secrets.ClusterSecret, err = chosenSecret(Prefix+"CLUSTER_SECRET", s.ClusterSecretFile); err != nil {
		return secrets, err
	}
	if s.OAuthClientSecretFile != "" {
		if secrets.OAuthClientSecret, err = ReadSecretFile(s.OAuthClientSecretFile); err != nil {
			return secrets, fmt.Errorf("%sOAUTH_CLIENT_SECRET_FILE: %w", Prefix, err)
		}
	}
	secrets.NATS, err = ReadNATSLogin()
	return secrets, err
}

// Token finds the single token.
type Token struct {
	TokenFile string `env:"AIPI_BRIDGE_MCP_TOKEN_FILE" placeholder:"FILE" help:"File that holds the token (or set $AIPI_BRIDGE_MCP_TOKEN)."`
}

// Read returns the token, or "" when none is set.
func (t Token) Read() (string, error) { return chosenSecret(Prefix+"TOKEN", t.TokenFile) }

// notASecret matches what anyone who has seen the operator's files could guess.
var notASecret = regexp.MustCompile(strings.Join([]string{
	// An example's wording, or a secret as a page masks it.
	`(?i:change(me|this)|replace(me|with|this)|placeholder|(\b|_)(change|replace)[-_](me|with|this)(\b|_|\d))`,
	`(?i:(^|[-_])your[-_].*(token|secret|key)|(token|secret|key)[-_](goes[-_])?here(\b|_|\d))`,
	`\*{8}|(?i:x{12}$)`,
	// A variable's name, bare or in any template's syntax. No random text spells these words.
	`^_*[A-Z]+(_+[A-Z]+)+_*$`, `(?i:([$%{[(]|^[@#!]).*(token|secret|password))`,
	// A reference to a file or a vault, or a value that was not decrypted.
	`^\w+://`, `^@?(~|\.\.?|/run|/etc|/var|/home|/Users)/`, `^ENC\[`,
}, "|"))

// chosenSecret reads a secret that the operator makes up, from a variable or its file.
func chosenSecret(name, file string) (value string, err error) {
	variable := os.Getenv(name)
	switch {
	case file == "" && unquote(variable) == "":
		return "", nil
	case file == "":
		value, err = readSecret(variable)
	case unquote(variable) != "" && os.Getenv(name+"_FILE") != "": // a flag would win
		return "", fmt.Errorf("%s and %[1]s_FILE are both set: keep one", name)
	default:
		name += "_FILE"
		value, err = ReadSecretFile(file)
	}
	const remedy = "make one with `openssl rand -hex 32`"
	_, absent := os.Stat(value)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", name, err)
	case notASecret.MatchString(value), absent == nil:
		return "", fmt.Errorf("%s holds a placeholder, a name or a path, where the secret itself belongs: %s", name, remedy)
	case len(value) < minSecretLength || len(value) > maxSecretLength:
		return "", fmt.Errorf("%s must hold at least %d characters, and at most %d: %s", name, minSecretLength, maxSecretLength, remedy)
	case strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", fmt.Errorf("%s must hold one word of printable ASCII, without spaces", name)
	}
	return value, nil
}

// copiedLine starts a line that was copied whole from an env file.
var copiedLine = regexp.MustCompile(`^(export )?` + Prefix + `\w+=`)

// ReadSecretFile returns the one value in a file that is closed to other users.
func ReadSecretFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	// The group may read: systemd and Kubernetes hand a file to a service that way.
	if access.OpenToOthers(file, 0o026) {
		return "", fmt.Errorf("%s is open to other users: run `chmod 600 %[1]s`, or mount it read-only", path)
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 16*maxSecretLength), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	value, err := readSecret(copiedLine.ReplaceAllString(trim(string(text)), ""))
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty: put the secret in it", path)
	}
	return value, err
}

// withoutPath leaves out a path that may be the secret itself, since it leads to no folder.
func withoutPath(err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok || errors.Is(err, fs.ErrPermission) {
		return err
	}
	dir := filepath.Dir(failed.Path)
	if _, absent := os.Stat(dir); absent == nil && dir != "." && dir != "/" {
		return err
	}
	return fmt.Errorf("%w: check that this is the file's path, and not what it holds", failed.Err)
}
