package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// NATS says how to reach Bot Army's broker.
type NATS struct {
	URL         string `name:"nats-url" env:"NATS_URL" default:"nats://localhost:4222" help:"Bot Army's broker. Several servers, with commas between, are tried in order."`
	Creds       string `name:"nats-creds" env:"NATS_CREDS" placeholder:"FILE" help:"User credentials (or set $NATS_USER and $NATS_PASSWORD, or $NATS_TOKEN)."`
	NKey        string `name:"nats-nkey" env:"NATS_NKEY" placeholder:"FILE" help:"User nkey seed."`
	Cert        string `name:"nats-cert" env:"NATS_CERT" placeholder:"FILE" help:"Client certificate."`
	Key         string `name:"nats-key" env:"NATS_KEY" placeholder:"FILE" help:"The client certificate's private key."`
	CA          string `name:"nats-ca" env:"NATS_CA" placeholder:"FILE" help:"Authority that signed the broker's certificate."`
	InboxPrefix string `name:"nats-inbox-prefix" env:"NATS_INBOX_PREFIX" default:"_INBOX" help:"Start of the subjects on which replies arrive."`
}

var plainSubject = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// Check reports the first NATS setting that is wrong.
func (n NATS) Check() error {
	_, err := parseServers(n.URL)
	return cmp.Or(
		err,
		require(n.Creds == "" || n.NKey == "", "NATS_CREDS and NATS_NKEY are both set: keep one"),
		require((n.Cert == "") == (n.Key == ""), "NATS_CERT and NATS_KEY go together: set both or neither"),
		require(plainSubject.MatchString(n.InboxPrefix), "NATS_INBOX_PREFIX must be a subject without wildcards, such as _INBOX.aipi"),
		exists("NATS_CREDS", n.Creds), exists("NATS_NKEY", n.NKey), exists("NATS_KEY", n.Key),
	)
}

// DialURL is a checked NATS_URL in one spelling: each server has its scheme, and each
// comma separates two servers. It holds the credentials.
func (n NATS) DialURL() string {
	return n.join(func(server *url.URL) string { return strings.ReplaceAll(server.String(), ",", "%2C") })
}

// Servers is NATS_URL without the user, password or token that it may hold.
func (n NATS) Servers() string {
	return n.join(func(server *url.URL) string { return server.Scheme + "://" + server.Host })
}

func (n NATS) join(spell func(*url.URL) string) string {
	servers, _ := parseServers(n.URL)
	var spelled []string
	for _, server := range servers {
		spelled = append(spelled, spell(server))
	}
	return strings.Join(spelled, ",")
}

// These quote nothing, because any part of a URL that cannot be read may be a password.
var (
	errNATSSyntax = errors.New("NATS_URL must list servers such as nats://localhost:4222, each with its scheme. " +
		"Percent-encode a password's special characters, or move it to NATS_PASSWORD")
	errNATSScheme = errors.New("NATS_URL must use nats://, tls://, ws:// or wss://, and the same one for every server; TLS is tls://")
)

// parseServers refuses every list in which a piece of a password could be taken for a host.
func parseServers(list string) ([]*url.URL, error) {
	var servers []*url.URL
	scheme := "nats"
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		hasScheme := strings.Contains(entry, "://")
		if !hasScheme {
			entry = scheme + "://" + entry
		}
		server, err := url.Parse(entry)
		if err != nil || !isHost(server.Hostname()) || !isPort(cmp.Or(server.Port(), "0")) || hasRemainder(server) {
			return nil, errNATSSyntax
		}
		if !slices.Contains([]string{"nats", "tls", "ws", "wss"}, server.Scheme) || len(servers) > 0 && server.Scheme != scheme {
			return nil, errNATSScheme
		}
		// In "nats://user:12,34@host" the comma belongs to the password.
		if len(servers) > 0 && !hasScheme && server.User != nil {
			return nil, errNATSSyntax
		}
		servers, scheme = append(servers, server), server.Scheme
	}
	if len(servers) == 0 {
		return nil, errNATSSyntax
	}
	return servers, nil
}

// hasRemainder reports text after the host, other than a WebSocket's path.
func hasRemainder(server *url.URL) bool {
	path := strings.TrimSuffix(server.Path, "/")
	return server.RawQuery != "" || server.Fragment != "" || strings.Contains(path, "@") || path != "" && !strings.HasPrefix(server.Scheme, "ws")
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// A NATSLogin is used for each server whose URL holds no credentials.
type NATSLogin struct{ User, Password, Token string }

// ReadNATSLogin reads the variables as the NATS CLI does, for which a user without a password is a token.
func ReadNATSLogin() (login NATSLogin, err error) {
	for name, into := range map[string]*string{"NATS_USER": &login.User, "NATS_PASSWORD": &login.Password, "NATS_TOKEN": &login.Token} {
		raw := os.Getenv(name)
		*into, err = readSecret(raw)
		if err = cmp.Or(err, require(!doubtfulComment(raw), "its # could start a comment: remove the comment")); err != nil {
			return login, fmt.Errorf("%s: %w. If that is the real value, percent-encode it in NATS_URL", name, err)
		}
	}
	if login.Password == "" {
		return NATSLogin{Token: cmp.Or(login.Token, login.User)}, nil
	}
	return login, require(login.User != "", "NATS_PASSWORD is set without NATS_USER: set both, or use NATS_TOKEN")
}
