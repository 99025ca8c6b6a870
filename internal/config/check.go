package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"aipibridge/internal/access"
)

const (
	hostSyntax = `(?:[\w.-]+|\[[[:xdigit:]:.]+(?:%[\w.-]+)?\])`
	siteSyntax = `://` + hostSyntax + `(?::\d{1,5})?`
)

var (
	hostName    = regexp.MustCompile(`^[\w.-]+$`)
	hostAndPort = regexp.MustCompile(`^` + hostSyntax + `?:\d{1,5}$`)
	origin      = regexp.MustCompile(`^[a-z][a-z0-9+.-]*` + siteSyntax + `$`)
	defaultPort = regexp.MustCompile(`^(http://.*):80$|^(https://.*):443$`)
	// People paste the URL that they gave the vendor, with its route or its secret path.
	publicURL  = regexp.MustCompile(`^((?i:https?)` + siteSyntax + `)((?:/[\w~-][\w.~-]*)*?)(/sse|/mcp)?/*$`)
	secretPath = regexp.MustCompile(`/k/[^/]{20}`)
)

// Check reports the first setting that is wrong, and leaves the rest in the one
// spelling that the bridge compares.
func (s *Settings) Check() error {
	s.StateDir = cmp.Or(s.StateDir, DefaultStateDir())
	s.Host = strings.Trim(s.Host, "[]")
	_, addressErr := netip.ParseAddr(s.Host)
	_, proxiesErr := s.Proxies()
	return cmp.Or(
		require(addressErr == nil || hostName.MatchString(s.Host),
			"HOST", "must be an address without scheme or port: 127.0.0.1, or 0.0.0.0 for every address"),
		require(hostAndPort.MatchString(s.AdminAddr), "ADMIN_ADDR", "must be a host and a port, such as 127.0.0.1:39896"),
		s.checkPublicURL(),
		s.checkOrigins(),
		proxiesErr,
		together("TLS_CERT_FILE", s.TLSCertFile, "TLS_KEY_FILE", s.TLSKeyFile),
		checkSecretPath("TLS_KEY_FILE", s.TLSKeyFile),
		between("HEARTBEAT", s.Heartbeat, 10*time.Millisecond, 4*time.Minute),
		together("OAUTH_CLIENT_ID", s.OAuthClientID, "OAUTH_CLIENT_SECRET_FILE", s.OAuthClientSecretFile),
		s.NATS.Check(),
		CheckTimeZone(),
		s.CallLimits.Check(),
		between("MAX_SESSIONS", s.MaxSessions, 1, access.MaxCount),
		between("MAX_CONNECTIONS", s.MaxConnections, 1, access.MaxCount),
	)
}

// Check reports the first limit that is out of range.
func (c CallLimits) Check() error {
	for _, limit := range access.EachLimit {
		name := strings.ToUpper(limit.Key)
		if err := limit.Check(name, limit.Get(c.PerCaller(1))); err != nil {
			return settingError{err, Prefix + name}
		}
	}
	return cmp.Or(between("MAX_BODY_BYTES", c.MaxBodyBytes, 1024, 1<<20), between("WRITE_WINDOW", c.WriteWindow, time.Second, 24*time.Hour))
}

func between[T cmp.Ordered](name string, value, least, most T) error {
	return require(least <= value && value <= most, name, fmt.Sprintf("is %v: set it between %v and %v", value, least, most))
}

func together(name, value, otherName, otherValue string) error {
	return require((value == "") == (otherValue == ""), name, "and "+otherName+" go together: set both or neither")
}

func (l *Listener) checkPublicURL() error {
	part := publicURL.FindStringSubmatch(l.PublicURL)
	if part == nil {
		return require(l.PublicURL == "", "PUBLIC_URL", "must look like https://NAME.ngrok-free.app or https://host/prefix, with no user, query or fragment")
	}
	l.PublicURL = asBrowsersSend(part[1]) + part[2]
	l.RootRoute = cmp.Or(part[3], l.RootRoute)
	return require(!secretPath.MatchString(part[2]), "PUBLIC_URL", "holds a caller's secret path, which the bridge would publish: remove /k/ and what follows")
}

// PathPrefix is a checked PUBLIC_URL's path, without a trailing slash.
func (l *Listener) PathPrefix() string {
	u, _ := url.Parse(l.PublicURL)
	return u.Path
}

func (l *Listener) checkOrigins() error {
	l.AllowedOrigins = strings.Fields(strings.Join(l.AllowedOrigins, " ")) // kong splits only at commas
	for i, typed := range l.AllowedOrigins {
		entry := asBrowsersSend(typed)
		if entry != access.Loopback && !origin.MatchString(entry) {
			return blame("ALLOWED_ORIGINS", fmt.Errorf("entry %d is neither an exact origin, such as https://app.example, nor loopback", i+1))
		}
		l.AllowedOrigins[i] = entry
	}
	return nil
}

func asBrowsersSend(origin string) string {
	return defaultPort.ReplaceAllString(strings.ToLower(strings.TrimRight(origin, "/")), "$1$2")
}

// Proxies returns TRUSTED_PROXIES as ranges.
func (l *Listener) Proxies() (ranges []netip.Prefix, err error) {
	list := strings.ReplaceAll(strings.ToLower(strings.Join(l.TrustedProxies, " ")), access.Loopback, "127.0.0.0/8 ::1")
	for entry := range strings.FieldsSeq(list) {
		prefix, _ := netip.ParsePrefix(entry)
		if addr, err := netip.ParseAddr(entry); err == nil {
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		}
		if !prefix.IsValid() {
			return nil, blame("TRUSTED_PROXIES", fmt.Errorf("%q is no address, no range such as 10.0.0.0/8, and not loopback", entry))
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

// CheckTimeZone refuses a TZ that Go would silently replace with UTC, since due dates depend on it.
func CheckTimeZone() error {
	zone := strings.TrimPrefix(os.Getenv("TZ"), ":")
	_, err := time.LoadLocation(zone)
	if filepath.IsAbs(zone) {
		data, _ := os.ReadFile(zone)
		_, err = time.LoadLocationFromTZData(zone, data)
	}
	posixUTC := zone == "UTC0" || zone == "UTC+0"
	return require(err == nil || posixUTC, "TZ", "names no time zone: use a name such as Europe/Paris, or unset it for this machine's own")
}
