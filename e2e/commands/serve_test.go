package commands

import (
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

// offline keeps a bridge that should not start away from default ports, should it start.
func offline(t *testing.T, env testbed.Env) testbed.Env {
	all := testbed.Env{"PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "NATS_URL": testbed.DeadEnd(t)}
	maps.Copy(all, env)
	return all
}

func TestVersionAndHelp(t *testing.T) {
	t.Parallel()
	contains(t, succeeds(t, nil, "version"), "2024-11-05", "2026-07-28")
	contains(t, succeeds(t, nil, "--help"), "serve", "stdio", "check", "call", "health", "token", "receipts", "version")
	help := succeeds(t, withToken, "serve", "--help")
	contains(t, help, "AIPI_BRIDGE_MCP_PORT", "NATS_URL", "--dry-run")
	omits(t, help, testbed.Token)
	fails(t, "sevre", offline(t, withToken), "sevre")
}

func TestTheBridgeDoesNotStartWithoutAGoodToken(t *testing.T) {
	t.Parallel()
	contains(t, fails(t, "AIPI_BRIDGE_MCP_TOKEN", offline(t, nil)).Stderr, "openssl rand")
	fails(t, "AIPI_BRIDGE_MCP_TOKEN", offline(t, nil), "serve", "--dry-run")
	omits(t, fails(t, "20 characters", offline(t, testbed.Env{"TOKEN": "hunter2"}), "serve").Stderr, "hunter2")

	shared := privateFile(t, testbed.Token)
	must(t, os.Chmod(shared, 0o644))
	fails(t, "chmod 600", offline(t, testbed.Env{"TOKEN_FILE": shared}), "serve")
}

func TestGosOwnVariablesOverrideTheRuntimeSettings(t *testing.T) {
	t.Parallel()
	for want, env := range map[[2]float64]testbed.Env{{1, 300}: nil, {3, 150}: {"GOMAXPROCS": "3", "GOGC": "150"}} {
		bridge := testbed.LaunchBridge(t, env)
		if got := [2]float64{bridge.Metric("go_sched_gomaxprocs_threads"), bridge.Metric("go_gc_gogc_percent")}; got != want {
			t.Errorf("with %v, cores and GOGC are %v, want %v", env, got, want)
		}
	}
}

func TestDryRunPrintsTheSettingsWithoutSecretsAndTouchesNothing(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	state := filepath.Join(t.TempDir(), "state")
	const password, clusterSecret = "broker-password", "cluster-secret-0123456789"
	out := testbed.Run(t, offline(t, testbed.Env{
		"TOKEN": testbed.Token, "CLUSTER_SECRET": clusterSecret, "STATE_DIR": state, "MAX_SESSIONS": "77",
		"NATS_URL": "nats://bridge:" + password + "@" + broker.Addr,
	}), "serve", "--dry-run")
	contains(t, out.Stdout, broker.Addr, "77")
	omits(t, out.Stdout+out.Stderr, testbed.Token, password, clusterSecret)

	seen, err := broker.Server.Varz(nil)
	must(t, err)
	if _, err := os.Stat(state); out.Code != 0 || err == nil || seen.TotalConnections != 0 {
		t.Errorf("exit %d, %d connections to NATS, state folder: %v", out.Code, seen.TotalConnections, err)
	}
	fails(t, "TIMEOUT", offline(t, testbed.Env{"TOKEN": testbed.Token, "TIMEOUT": "0s"}), "serve", "--dry-run")
}

func TestTheBridgeLinksNoBrokerAndNoStandIn(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(testbed.Binary(t, "bridge"))
	must(t, err)
	for name, want := range map[string]bool{"nats-io/nats.go": true, "nats-io/nats-server": false, "internal/standin": false} {
		if strings.Contains(string(program), name) != want {
			t.Errorf("links %s: %t", name, !want)
		}
	}
}

func TestHealthFollowsTheServersSettings(t *testing.T) {
	t.Parallel()
	health := func(bridge *testbed.Bridge, host string) string {
		env := maps.Clone(bridge.Env)
		_, env["PORT"], _ = net.SplitHostPort(bridge.Addr)
		env["HOST"] = host
		return succeeds(t, env, "health")
	}
	d := deploy(t, nil)
	contains(t, health(d.Bridge, ""), "ok")
	contains(t, health(d.Bridge, "0.0.0.0"), "ok")
	contains(t, health(testbed.LaunchBridge(t, nil), ""), "degraded")

	certificate, key := testbed.Certificate(t)
	contains(t, health(deploy(t, testbed.Env{"TLS_CERT_FILE": certificate, "TLS_KEY_FILE": key}).Bridge, ""), "ok")

	_, port, _ := net.SplitHostPort(testbed.ClosedPort(t))
	fails(t, "connection_refused", testbed.Env{"PORT": port}, "health")
}
