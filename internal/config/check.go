package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"aipibridge/internal/access"
)

var (
	plainPath  = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)
	secretPath = regexp.MustCompile(`/k/[^/]{20}`)
	hostName   = regexp.MustCompile(`^[\w.-]+$`)
)

// Check reports the first setting that is wrong, and leaves the rest in the one
// spelling that the bridge compares.
func (s *Settings) Check() error {
	s.StateDir = cmp.Or(s.StateDir, DefaultStateDir())
	return cmp.Or(
		s.checkListener(),
		s.NATS.Check(),
		CheckTimeZone(),
		s.CallLimits.Check(),
		s.PerCaller(s.MaxSessions).Check(),
		require(s.MaxConnections >= 1, "MAX_CONNECTIONS must be at least 1"),
		require((s.OAuthClientID == "") == (s.OAuthClientSecretFile == ""),
			"OAUTH_CLIENT_ID and OAUTH_CLIENT_SECRET_FILE go together: set both or neither"),
	)
}

// Check reports the first limit that is out of range.
func (c CallLimits) Check() error {
	return cmp.Or(
		c.PerCaller(1).Check(),
		require(c.MaxBodyBytes >= 1024 && c.MaxBodyBytes <= 1<<20, "MAX_BODY_BYTES must be between 1024 and 1048576"),
		require(c.WriteWindow >= time.Second && c.WriteWindow <= 24*time.Hour, "WRITE_WINDOW must be between 1s and 24h"),
	)
}

func (l *Listener) checkListener() error {
	l.Host = strings.Trim(l.Host, "[] ")
	adminHost, adminPort, _ := net.SplitHostPort(l.AdminAddr)
	_, proxiesErr := l.Proxies()
	return cmp.Or(
		require(isHost(l.Host), "HOST must be an address without scheme or port: 127.0.0.1, or 0.0.0.0 for every address"),
		require((adminHost == "" || isHost(adminHost)) && isPort(adminPort), "ADMIN_ADDR must be a host and a port, such as 127.0.0.1:39896"),
		l.checkPublicURL(),
		l.checkOrigins(),
		proxiesErr,
		require((l.TLSCertFile == "") == (l.TLSKeyFile == ""), "TLS_CERT_FILE and TLS_KEY_FILE go together: set both or neither"),
		exists("TLS_KEY_FILE", l.TLSKeyFile),
		require(l.Heartbeat >= 10*time.Millisecond && l.Heartbeat <= 4*time.Minute,
			"HEARTBEAT must be between 10ms and 4m, since tunnels cut a stream that is quiet for five minutes"),
	)
}

func (l *Listener) checkPublicURL() error {
	if l.PublicURL == "" {
		return nil
	}
	u, ok := plainURL(l.PublicURL)
	if !ok || u.Scheme != "http" && u.Scheme != "https" || !plainPath.MatchString(u.Path) {
		return errors.New("PUBLIC_URL must look like https://NAME.ngrok-free.app or https://host/prefix, with no user, query or fragment")
	}
	// People paste the URL that they gave the vendor.
	if secretPath.MatchString(u.Path) {
		return errors.New("PUBLIC_URL holds a caller's secret path, which the bridge would publish: remove /k/ and what follows")
	}
	if route := "/" + path.Base(u.Path); route == "/sse" || route == "/mcp" {
		l.RootRoute, u.Path = route, strings.TrimSuffix(u.Path, route)
	}
	l.PublicURL = u.String()
	return nil
}

// PathPrefix is PUBLIC_URL's path, without a trailing slash.
func (l *Listener) PathPrefix() string {
	u, _ := plainURL(l.PublicURL)
	return u.Path
}

func (l *Listener) checkOrigins() error {
	for i, origin := range l.AllowedOrigins {
		u, ok := plainURL(origin)
		switch {
		case strings.EqualFold(origin, access.Loopback):
			l.AllowedOrigins[i] = access.Loopback
		case ok && u.Path == "" && !strings.Contains(u.Host, "*"):
			l.AllowedOrigins[i] = u.String()
		default:
			return fmt.Errorf("ALLOWED_ORIGINS is wrong at entry %d: list exact origins such as https://app.example, or %s", i+1, access.Loopback)
		}
	}
	return nil
}

// plainURL reads a URL with no user, query or fragment into the spelling that browsers and clients send.
func plainURL(text string) (url.URL, bool) {
	u, err := url.Parse(text)
	if err != nil {
		return url.URL{}, false
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	clean := url.URL{
		Scheme: u.Scheme,
		Host:   strings.TrimSuffix(strings.ToLower(u.Host), defaultPort),
		Path:   strings.TrimRight(u.Path, "/"),
	}
	return clean, u.Scheme != "" && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// Proxies returns TRUSTED_PROXIES as ranges.
func (l *Listener) Proxies() ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for _, entry := range l.TrustedProxies {
		if strings.EqualFold(entry, access.Loopback) {
			ranges = append(ranges, netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
		} else if addr, err := netip.ParseAddr(entry); err == nil {
			ranges = append(ranges, netip.PrefixFrom(addr, addr.BitLen()))
		} else if prefix, err := netip.ParsePrefix(entry); err == nil {
			ranges = append(ranges, prefix)
		} else {
			return nil, fmt.Errorf("TRUSTED_PROXIES holds %q: list addresses, ranges such as 10.0.0.0/8, or %s", entry, access.Loopback)
		}
	}
	return ranges, nil
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostName.MatchString(text)
}

// exists checks a file that holds a secret, before some library's error can quote the setting.
func exists(setting, path string) error {
	if _, err := os.Stat(path); path != "" && err != nil {
		return fmt.Errorf("%s: %w", setting, withoutPath(err))
	}
	return nil
}

func require(holds bool, otherwise string) error {
	if holds {
		return nil
	}
	return errors.New(otherwise)
}
