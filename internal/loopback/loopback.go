// Package loopback recognises the names of this machine.
package loopback

import (
	"net"
	"net/netip"
	"strings"
)

// Word stands for this machine in ALLOWED_ORIGINS and TRUSTED_PROXIES.
const Word = "loopback"

// Host reports whether a host, given without port or brackets, is localhost or a loopback address.
func Host(name string) bool {
	addr, _ := netip.ParseAddr(name)
	return addr.IsLoopback() || strings.EqualFold(name, "localhost")
}

// Reachable turns a listener's host:port into one that this machine can dial, by
// putting loopback in place of "every address".
func Reachable(addr string) string {
	host, port, err := net.SplitHostPort(addr)
	if ip, _ := netip.ParseAddr(host); err == nil && (host == "" || ip.IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return addr
}
