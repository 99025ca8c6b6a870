package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"aipibridge/internal/access"
)

var (
	hostName   = regexp.MustCompile(`^[\w.-]+$`)
	plainPath  = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`) // no segment starts with a dot
	secretPath = regexp.MustCompile(`/k/[^/]{20}`)
)

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}

// isHostAndPort allows an empty host, which means every address.
func isHostAndPort(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil && isHost(cmp.Or(host, "::"))
}

// parseURL returns nil unless text has a scheme and a host, and no query or fragment.
func parseURL(text string) *url.URL {
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme == "" || !isHost(u.Hostname()) || strings.ContainsAny(text, "?#") {
		return nil
	}
	hasPort := u.Port() != "" || strings.HasSuffix(u.Host, ":")
	if hasPort && !isHostAndPort(u.Host) {
		return nil
	}
	return u
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// originOf spells a URL's origin as browsers send it.
func originOf(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme])
}

func (l *Listener) checkPublicURL() error {
	u := parseURL(l.PublicURL)
	if u == nil || u.User != nil || defaultPorts[u.Scheme] == "" || !plainPath.MatchString(u.EscapedPath()) {
		return require(l.PublicURL == "", "PUBLIC_URL", "must look like https://NAME.ngrok-free.app or https://host/prefix, with no user, query or fragment")
	}
	// People paste the URL that they gave the vendor, with its route or its secret path.
	if route := "/" + path.Base(u.Path); route == "/mcp" || route == "/sse" {
		l.RootRoute = route
		u.Path = strings.TrimSuffix(u.Path, route)
	}
	l.PathPrefix = u.Path
	l.PublicURL = originOf(u) + u.Path
	return require(!secretPath.MatchString(u.Path), "PUBLIC_URL", "holds a caller's secret path, which the bridge would publish: remove /k/ and what follows")
}

// listEntries also splits at spaces, where kong splits only at commas.
func listEntries(list []string) []string {
	return strings.Fields(strings.ToLower(strings.Join(list, " ")))
}

func (l *Listener) checkOrigins() error {
	l.AllowedOrigins = listEntries(l.AllowedOrigins)
	for i, entry := range l.AllowedOrigins {
		if entry == access.Loopback {
			continue
		}
		u := parseURL(entry)
		if u == nil || u.User != nil || u.Path != "" {
			return blame("ALLOWED_ORIGINS", fmt.Errorf("entry %d is neither an exact origin, such as https://app.example, nor loopback", i+1))
		}
		l.AllowedOrigins[i] = originOf(u)
	}
	return nil
}

func (l *Listener) checkProxies() error {
	l.Proxies = nil
	for _, entry := range listEntries(l.TrustedProxies) {
		if entry == access.Loopback {
			l.Proxies = append(l.Proxies, netip.MustParsePrefix("127.0.0.0/8"))
			entry = "::1"
		}
		prefix, _ := netip.ParsePrefix(entry)
		if addr, err := netip.ParseAddr(entry); err == nil {
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		}
		if !prefix.IsValid() {
			return blame("TRUSTED_PROXIES", fmt.Errorf("%q is no address, no range such as 10.0.0.0/8, and not loopback", entry))
		}
		l.Proxies = append(l.Proxies, prefix)
	}
	return nil
}
