package callers

import (
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestAGeneratedSecretHasOnlyItsCallersGrantWhereverItIsPut(t *testing.T) {
	s := newRig(t)
	token := s.Callers.Token("new", "reader", "--read-only")
	inVariable := testbed.LaunchBridge(t, testbed.Env{"CALLERS_FILE": s.Callers.Path, "TOKEN": token})
	inFile := testbed.LaunchBridge(t, testbed.Env{"CALLERS_FILE": s.Callers.Path, "TOKEN": "", "TOKEN_FILE": testbed.TempFile(t, token)})
	testbed.WantTools(t, inVariable.Client(token).RPC, readOnly)
	testbed.WantTools(t, inFile.Client(token).RPC, readOnly)

	s.Callers.Token("revoke", "reader")
	for _, bridge := range []*testbed.Bridge{inVariable, inFile} {
		bridge.AwaitLog("reloaded")
		bridge.Client(token).Ping().Want(t, http.StatusUnauthorized, "invalid_token")
	}
	testbed.Contains(t, testbed.Run(t, testbed.Env{"TOKEN": token}, "serve", "--dry-run").Stderr, "only through the callers file")
}

func TestTheSingleTokenIsListedAndTheCommandsSayWhereToChangeIt(t *testing.T) {
	s := newRig(t)
	s.Callers.Token("new", "vendor")
	tokenFile := testbed.TempFile(t, testbed.Token)
	for place, env := range map[string]testbed.Env{
		"AIPI_BRIDGE_MCP_TOKEN, in the environment": {"TOKEN": testbed.Token},
		tokenFile: {"TOKEN_FILE": tokenFile, "CALLERS_FILE": s.Callers.Path},
	} {
		list := testbed.Run(t, env, "token", "list")
		testbed.Contains(t, strings.Join(strings.Fields(list.Stdout), " "), "default token active - never all")
		for _, command := range []string{"revoke", "rotate"} {
			if out := testbed.Run(t, env, "token", command, "default"); out.Code == 0 || !strings.Contains(out.Stderr, place) {
				t.Errorf("%s: %+v", command, out)
			}
		}
	}
}

func TestASingleTokenThatOnlyTheRunningBridgeHasIsListedToo(t *testing.T) {
	s := newRig(t)
	s.Callers.Token("new", "vendor")
	bridge := testbed.LaunchBridge(t, testbed.Env{"CALLERS_FILE": s.Callers.Path, "TOKEN": testbed.Token})
	otherShell := testbed.Env{"CALLERS_FILE": s.Callers.Path, "ADMIN_ADDR": strings.TrimPrefix(bridge.AdminURL, "http://")}
	list := testbed.Run(t, otherShell, "token", "list")
	testbed.Contains(t, strings.Join(strings.Fields(list.Stdout), " "), "default token active - never all default not since")
	for _, out := range []testbed.Output{list, testbed.Run(t, otherShell, "token", "revoke", "default")} {
		testbed.Contains(t, out.Stderr, "the environment of the running bridge")
	}
}
