package config

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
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
	return cmp.Or(
		// This quotes nothing, because any part of a URL that cannot be read may be a password.
		require(n.parseServers() != nil, "NATS_URL", "must list servers such as nats://localhost:4222, all with one of the schemes nats, tls, ws and wss. "+
			"Percent-encode a password's special characters, or move it to NATS_PASSWORD"),
		require(n.Creds == "" || n.NKey == "", "NATS_CREDS", "and NATS_NKEY are both set: keep one"),
		together("NATS_CERT", n.Cert, "NATS_KEY", n.Key),
		require(plainSubject.MatchString(n.InboxPrefix), "NATS_INBOX_PREFIX", "must be a subject without wildcards, such as _INBOX.aipi"),
		checkSecretPath("NATS_CREDS", n.Creds),
		checkSecretPath("NATS_NKEY", n.NKey),
		checkSecretPath("NATS_KEY", n.Key),
	)
}

// DialURL is NATS_URL in one spelling: each server has its scheme, and each comma
// separates two servers. It holds the credentials.
func (n NATS) DialURL() string {
	var list []string
	for _, server := range n.parseServers() {
		list = append(list, strings.ReplaceAll(server.String(), ",", "%2C"))
	}
	return strings.Join(list, ",")
}

// Servers is NATS_URL without the user, password or token that it may hold.
func (n NATS) Servers() string {
	var list []string
	for _, server := range n.parseServers() {
		list = append(list, server.Scheme+"://"+server.Host)
	}
	return strings.Join(list, ",")
}

// parseServers returns nil for a list that mixes schemes, or in which a piece of a
// password could be taken for a host, and so be dialled and logged.
func (n NATS) parseServers() (servers []*url.URL) {
	scheme := "nats"
	for entry := range strings.SplitSeq(strings.Trim(n.URL, ", "), ",") {
		entry = strings.TrimSpace(entry)
		hasScheme := strings.Contains(entry, "://")
		if !hasScheme {
			entry = scheme + "://" + entry
		}
		server := parseURL(entry)
		if server == nil || !isNATSServer(server) {
			return nil
		}
		// In "nats://user:12,34@host" the comma belongs to the password.
		restOfPassword := !hasScheme && server.User != nil
		mismatched := restOfPassword || server.Scheme != scheme
		if len(servers) > 0 && mismatched {
			return nil
		}
		servers = append(servers, server)
		scheme = server.Scheme
	}
	return servers
}

// isNATSServer allows a path only for a WebSocket. Other text after the host may be the rest of a password.
func isNATSServer(u *url.URL) bool {
	switch u.Scheme {
	case "nats", "tls":
		return u.Path == ""
	case "ws", "wss":
		return !strings.Contains(u.Path, "@")
	}
	return false
}

// A NATSLogin is used for each server whose URL holds no credentials.
type NATSLogin struct{ User, Password, Token string }

// ReadNATSLogin reads the variables as the NATS CLI does, for which a user without a password is a token.
func ReadNATSLogin() (NATSLogin, error) {
	login := NATSLogin{User: os.Getenv("NATS_USER"), Password: os.Getenv("NATS_PASSWORD"), Token: os.Getenv("NATS_TOKEN")}
	if login.Password == "" {
		return NATSLogin{Token: cmp.Or(login.Token, login.User)}, nil
	}
	return login, require(login.User != "", "NATS_PASSWORD", "is set without NATS_USER: set both, or use NATS_TOKEN")
}
