package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"aipibridge/internal/access"
)

// Check reports the first setting that is wrong, and leaves the rest in the one
// spelling that the bridge compares.
func (s *Settings) Check() error {
	s.StateDir = cmp.Or(s.StateDir, DefaultStateDir())
	s.Host = strings.Trim(s.Host, "[]")
	return cmp.Or(
		require(isHost(s.Host), "HOST", "must be an address without scheme or port: 127.0.0.1, or 0.0.0.0 for every address"),
		require(isHostAndPort(s.AdminAddr), "ADMIN_ADDR", "must be a host and a port, such as 127.0.0.1:39896"),
		s.checkPublicURL(),
		require(s.TunnelCheck == 0 || s.TunnelCheck >= time.Second, "TUNNEL_CHECK", "must be at least 1s, or 0 for no checks"),
		s.checkOrigins(),
		s.checkProxies(),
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
	return cmp.Or(
		between("RATE_LIMIT", c.RateLimit, 1, access.MaxCount),
		between("WRITE_LIMIT", c.WriteLimit, 1, access.MaxCount),
		between("MAX_CALLS", c.MaxCalls, 1, access.MaxCount),
		between("MAX_RESULT_BYTES", c.MaxResultBytes, access.MinResultBytes, access.MaxResultBytes),
		between("TIMEOUT", c.Timeout, access.MinTimeout, access.MaxTimeout),
		between("MAX_BODY_BYTES", c.MaxBodyBytes, 1024, 1<<20),
		between("WRITE_WINDOW", c.WriteWindow, time.Second, 24*time.Hour),
	)
}

func between[T cmp.Ordered](name string, value, least, most T) error {
	return require(least <= value && value <= most, name, fmt.Sprintf("is %v: set it between %v and %v", value, least, most))
}

func together(name, value, otherName, otherValue string) error {
	return require((value == "") == (otherValue == ""), name, "and "+otherName+" go together: set both or neither")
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
