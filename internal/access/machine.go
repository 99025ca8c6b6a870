package access

import (
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"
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

// OpenToOthers reports whether a file's mode has any of these bits. A pipe does not
// count. Neither does a file on a read-only mount: Kubernetes and Docker deliver
// secrets there, to one container, with a mode that nobody can change.
func OpenToOthers(file *os.File, bits fs.FileMode) bool {
	const readOnly = 1 // ST_RDONLY on Linux, MNT_RDONLY on macOS
	info, err := file.Stat()
	if err != nil {
		return true
	}
	var mount unix.Statfs_t
	onReadOnlyMount := unix.Fstatfs(int(file.Fd()), &mount) == nil && mount.Flags&readOnly != 0
	return info.Mode().IsRegular() && info.Mode()&bits != 0 && !onReadOnlyMount
}
