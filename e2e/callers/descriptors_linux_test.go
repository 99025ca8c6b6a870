package callers

import (
	"net/http"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
)

func TestRevokingWorksWithNoDescriptorLeft(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "vendor")
	s.serve(testbed.Env{})
	stream, client := s.Client(token).Connect(), s.Client(token)
	client.HTTP.Transport = &http.Transport{} // it keeps its one connection
	pings(t, client, http.StatusOK, "")
	testbed.Check(t, unix.Prlimit(s.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: 3}, nil))

	// A file that has not changed needs no descriptor.
	s.applied(func() { s.Signal(syscall.SIGHUP) })
	pings(t, client, http.StatusOK, "")

	s.token("revoke", "vendor")
	stream.AwaitEnd()
	pings(t, client, http.StatusUnauthorized, "invalid_token")
}
