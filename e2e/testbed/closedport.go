package testbed

import (
	"net"
	"testing"
)

// ClosedPort returns an address that refuses connections. It is the near end of
// a connection that stays open, so no listener is given it meanwhile.
func ClosedPort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { listener.Close() })
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", listener.Addr().String())
	Check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().String()
}
