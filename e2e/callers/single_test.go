package callers

import (
	"net/http"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestAGeneratedSecretHasOnlyItsCallersGrantWhereverItIsPut(t *testing.T) {
	s := newSite(t)
	token := s.token("new", "reader", "--read-only")
	inVariable := testbed.LaunchBridge(t, testbed.Env{"CALLERS_FILE": s.file, "TOKEN": token})
	inFile := testbed.LaunchBridge(t, testbed.Env{"CALLERS_FILE": s.file, "TOKEN": "", "TOKEN_FILE": testbed.TempFile(t, token)})
	lists(t, inVariable.Client(token).RPC, readOnly)
	lists(t, inFile.Client(token).RPC, readOnly)

	s.token("revoke", "reader")
	for _, bridge := range []*testbed.Bridge{inVariable, inFile} {
		bridge.AwaitLog("reloaded")
		pings(t, bridge.Client(token), http.StatusUnauthorized, "invalid_token")
	}
	contains(t, testbed.Run(t, testbed.Env{"TOKEN": token}, "serve", "--dry-run").Stderr, "only through the callers file")
}
