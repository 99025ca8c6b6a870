package access

import (
	"net"
	"net/netip"
	"strings"
)

// Loopback stands for this machine in ALLOWED_ORIGINS and TRUSTED_PROXIES.
const Loopback = "loopback"

// IsLoopback reports whether a host, given without port or brackets, is this machine.
func IsLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Reachable turns a listener's host:port into one that this machine can dial, by
// putting loopback in place of "every address".
func Reachable(addr string) string {
	host, port, err := net.SplitHostPort(addr)
	everyAddress := host == "" || net.ParseIP(host).IsUnspecified()
	if err == nil && everyAddress {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}
