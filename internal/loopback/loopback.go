// Package loopback recognises the names of this machine.
package loopback

import (
	"net/netip"
	"strings"
)

// Host reports whether a host, given without port or brackets, is localhost or a loopback address.
func Host(name string) bool {
	addr, _ := netip.ParseAddr(name)
	return addr.IsLoopback() || strings.EqualFold(name, "localhost")
}
