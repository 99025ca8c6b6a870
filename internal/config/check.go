package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// Loopback stands for this machine in ALLOWED_ORIGINS and TRUSTED_PROXIES.
const Loopback = "loopback"

var (
	plainPath    = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)
	plainSubject = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
)

// Check reports the first setting that is wrong, and leaves the rest in the one
// spelling that the bridge compares.
func (s *Settings) Check() error {
	s.StateDir = cmp.Or(s.StateDir, DefaultStateDir())
	return cmp.Or(
		s.checkListener(),
		s.NATS.Check(),
		s.CallLimits.Check(),
		s.Quota(s.MaxSessions).Check(),
		require(s.MaxConnections >= 1, "MAX_CONNECTIONS must be at least 1"),
		require((s.OAuthClientID == "") == (s.OAuthClientSecretFile == ""),
			"OAUTH_CLIENT_ID and OAUTH_CLIENT_SECRET_FILE go together: set both or neither"),
	)
}

// Check reports the first limit that is out of range.
func (c CallLimits) Check() error {
	return cmp.Or(
		c.Quota(1).Check(),
		require(c.MaxBodyBytes >= 1024 && c.MaxBodyBytes <= 1<<20, "MAX_BODY_BYTES must be between 1024 and 1048576"),
		require(c.WriteWindow >= time.Second && c.WriteWindow <= 24*time.Hour, "WRITE_WINDOW must be between 1s and 24h"),
	)
}

// Check reports the first NATS setting that is wrong.
func (n NATS) Check() error {
	for server := range strings.SplitSeq(n.URL, ",") {
		// The parser's own error would quote a password.
		if u, err := natsURL(server); err != nil || u.Hostname() == "" {
			return errors.New("NATS_URL must list servers such as nats://localhost:4222; percent-encode a password's special characters")
		}
	}
	return cmp.Or(
		require(n.Creds == "" || n.NKey == "", "NATS_CREDS and NATS_NKEY are both set: keep one"),
		require((n.Cert == "") == (n.Key == ""), "NATS_CERT and NATS_KEY go together: set both or neither"),
		require(plainSubject.MatchString(n.InboxPrefix), "NATS_INBOX_PREFIX must be a subject without wildcards, such as _INBOX.aipi"),
	)
}

// Servers is NATS_URL without the user, password or token that it may hold.
func (n NATS) Servers() string {
	var servers []string
	for server := range strings.SplitSeq(n.URL, ",") {
		if u, err := natsURL(server); err == nil {
			servers = append(servers, u.Scheme+"://"+u.Host)
		}
	}
	return strings.Join(servers, ",")
}

func natsURL(server string) (*url.URL, error) {
	server = strings.TrimSpace(server)
	if !strings.Contains(server, "://") {
		server = "nats://" + server
	}
	u, err := url.Parse(server)
	if err == nil && strings.Contains(server, "@") && u.User == nil {
		return nil, errors.New("a password has been read as the host")
	}
	return u, err
}

func (l *Listener) checkListener() error {
	l.Host = strings.Trim(l.Host, "[] ")
	_, _, adminErr := net.SplitHostPort(l.AdminAddr)
	_, proxiesErr := l.Proxies()
	return cmp.Or(
		require(l.Host != "", "HOST is empty: set 127.0.0.1, or 0.0.0.0 for every address"),
		require(adminErr == nil, "ADMIN_ADDR must be a host and a port, such as 127.0.0.1:39896"),
		l.checkPublicURL(),
		l.checkOrigins(),
		proxiesErr,
		require((l.TLSCertFile == "") == (l.TLSKeyFile == ""), "TLS_CERT_FILE and TLS_KEY_FILE go together: set both or neither"),
		require(l.Heartbeat >= 10*time.Millisecond && l.Heartbeat <= 4*time.Minute,
			"HEARTBEAT must be between 10ms and 4m, since tunnels cut a stream that is quiet for five minutes"),
	)
}

func (l *Listener) checkPublicURL() error {
	if l.PublicURL == "" {
		return nil
	}
	u, ok := webURL(l.PublicURL)
	if !ok || !plainPath.MatchString(u.Path) {
		return errors.New("PUBLIC_URL must look like https://name.ngrok.app or https://host/prefix, with no user, query or fragment")
	}
	// People paste the URL that they gave the vendor.
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/sse"), "/mcp")
	l.PublicURL = u.String()
	return nil
}

// PathPrefix is PUBLIC_URL's path, without a trailing slash.
func (l *Listener) PathPrefix() string {
	u, _ := webURL(l.PublicURL)
	return u.Path
}

func (l *Listener) checkOrigins() error {
	for i, origin := range l.AllowedOrigins {
		u, ok := webURL(origin)
		switch {
		case strings.EqualFold(strings.TrimSpace(origin), Loopback):
			l.AllowedOrigins[i] = Loopback
		case ok && u.Path == "" && !strings.Contains(u.Host, "*"):
			l.AllowedOrigins[i] = u.String()
		default:
			return fmt.Errorf("ALLOWED_ORIGINS holds %q: list exact origins such as https://app.example, or %s", origin, Loopback)
		}
	}
	return nil
}

// webURL reads an HTTP URL into the spelling that browsers and clients send.
func webURL(text string) (url.URL, bool) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return url.URL{}, false
	}
	defaultPort, known := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	clean := url.URL{
		Scheme: u.Scheme,
		Host:   strings.TrimSuffix(strings.ToLower(u.Host), defaultPort),
		Path:   strings.TrimRight(u.Path, "/"),
	}
	return clean, known && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// Proxies returns TRUSTED_PROXIES as ranges.
func (l *Listener) Proxies() ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for _, entry := range l.TrustedProxies {
		entry = strings.TrimSpace(entry)
		if strings.EqualFold(entry, Loopback) {
			ranges = append(ranges, netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
		} else if addr, err := netip.ParseAddr(entry); err == nil {
			ranges = append(ranges, netip.PrefixFrom(addr, addr.BitLen()))
		} else if prefix, err := netip.ParsePrefix(entry); err == nil {
			ranges = append(ranges, prefix)
		} else {
			return nil, fmt.Errorf("TRUSTED_PROXIES holds %q: list addresses, ranges such as 10.0.0.0/8, or %s", entry, Loopback)
		}
	}
	return ranges, nil
}

func require(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}
