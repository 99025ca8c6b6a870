// Package settings tests docs/settings.md: what the bridge starts with, and what it refuses.
package settings

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// offline keeps a bridge that should not start away from default ports, should it start.
func offline(t *testing.T, env testbed.Env) testbed.Env {
	all := testbed.Env{"PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "NATS_URL": testbed.DeadEnd(t)}
	maps.Copy(all, env)
	return all
}

func TestVersionAndHelp(t *testing.T) {
	t.Parallel()
	testbed.Contains(t, testbed.Succeeds(t, nil, "version"), "2024-11-05", "2026-07-28")
	testbed.Contains(t, testbed.Succeeds(t, nil, "--help"), "serve", "stdio", "check", "call", "health", "token", "receipts", "version")
	testbed.Contains(t, testbed.Succeeds(t, nil, "--version"), "aipi-bridge dev")
	testbed.Contains(t, testbed.Succeeds(t, nil, "help"), "Usage: aipi-bridge <command>")
	testbed.Contains(t, testbed.Succeeds(t, nil, "help", "token", "new"), "Usage: aipi-bridge token new")
	help := testbed.Succeeds(t, testbed.Env{"TOKEN": testbed.Token}, "serve", "--help")
	testbed.Contains(t, help, "AIPI_BRIDGE_MCP_PORT", "NATS_URL", "--dry-run")
	testbed.Omits(t, help, testbed.Token)
	testbed.Fails(t, "sevre", offline(t, testbed.Env{"TOKEN": testbed.Token}), "sevre")
}

func TestTheBridgeDoesNotStartWithoutAGoodToken(t *testing.T) {
	t.Parallel()
	testbed.Contains(t, testbed.Fails(t, "AIPI_BRIDGE_MCP_TOKEN", offline(t, nil)).Stderr, "openssl rand")
	testbed.Fails(t, "AIPI_BRIDGE_MCP_TOKEN", offline(t, nil), "serve", "--dry-run")
	testbed.Omits(t, testbed.Fails(t, "20 characters", offline(t, testbed.Env{"TOKEN": "hunter2"}), "serve").Stderr, "hunter2")

	shared := testbed.TempFile(t, testbed.Token)
	testbed.Check(t, os.Chmod(shared, 0o644))
	testbed.Fails(t, "chmod 600", offline(t, testbed.Env{"TOKEN_FILE": shared}), "serve")
}

func TestAPlaceholderIsNeverTheCredential(t *testing.T) {
	t.Parallel()
	for _, placeholder := range []string{"${AIPI_BRIDGE_MCP_TOKEN}", "$AIPI_BRIDGE_MCP_TOKEN", "%AIPI_BRIDGE_MCP_TOKEN%", "<paste-the-token-here>"} {
		testbed.Fails(t, "AIPI_BRIDGE_MCP_TOKEN holds a placeholder", offline(t, testbed.Env{"TOKEN": placeholder}), "serve", "--dry-run")
		testbed.Fails(t, "CLUSTER_SECRET_FILE", offline(t, testbed.Env{"TOKEN": testbed.Token, "CLUSTER_SECRET_FILE": testbed.TempFile(t, placeholder)}), "serve", "--dry-run")
	}
}

func TestSettingsAsAnEnvFileAndKubernetesDeliverThem(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	env := testbed.Env{
		"HOME": home, "STATE_DIR": "~/state", "CALLERS_FILE": `"$HOME/callers.yaml"`,
		"TOKEN": `"` + testbed.Token + "\" # for the kitchen\r", "PORT": "tcp://10.0.0.1:39895", "TIMEOUT": "soon",
	}
	testbed.Succeeds(t, env, "token", "new", "kitchen")
	rig := testbed.StartRig(t, testbed.Options{Env: env, Args: []string{"--port=0", "--timeout=20s"}})
	rig.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "ok")
	testbed.Contains(t, testbed.Succeeds(t, env, "receipts", "verify"), "ok: records 1 to")
	testbed.Contains(t, testbed.Succeeds(t, env, "receipts", "verify", "~/state"), "ok: records 1 to")
	for _, file := range []string{"callers.yaml", "state/receipts.key"} {
		_, err := os.Stat(filepath.Join(home, file))
		testbed.Check(t, err)
	}
}

func TestABrokersPasswordIsNeitherPrintedNorSentInPlainText(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"ssl://bridge:hunter2@%s", "nats://bridge:7788,hunter2@%s", "nats://bridge:x@hunter2,y@%s", "tls://bridge:hunter2@%s,nats://%[1]s"} {
		env := offline(t, testbed.Env{"TOKEN": testbed.Token, "NATS_URL": fmt.Sprintf(url, testbed.DeadEnd(t))})
		for _, command := range [][]string{{"serve", "--dry-run"}, {"stdio"}} {
			out := testbed.Fails(t, "NATS_URL", env, command...)
			testbed.Omits(t, out.Stdout+out.Stderr, "hunter2", "7788")
		}
	}
}

func TestATimeZoneThatDoesNotExistIsRefused(t *testing.T) {
	t.Parallel()
	env := offline(t, testbed.Env{"TOKEN": testbed.Token, "TZ": "Europe/Pariss"})
	testbed.Fails(t, "TZ", env, "serve", "--dry-run")
	testbed.Fails(t, "TZ", env, "stdio")
}

func TestGosOwnVariablesOverrideTheRuntimeSettings(t *testing.T) {
	t.Parallel()
	bridge := testbed.LaunchBridge(t, testbed.Env{"GOMAXPROCS": "3", "GOGC": "150"})
	if cores, percent := bridge.Metric("go_sched_gomaxprocs_threads"), bridge.Metric("go_gc_gogc_percent"); cores != 3 || percent != 150 {
		t.Errorf("GOMAXPROCS is %v and GOGC is %v", cores, percent)
	}
}

func TestDryRunPrintsTheSettingsWithoutSecretsAndTouchesNothing(t *testing.T) {
	t.Parallel()
	broker := testbed.StartBroker(t)
	state := filepath.Join(t.TempDir(), "state")
	const password, clusterSecret = "broker-password", "cluster-secret-0123456789"
	out := testbed.Run(t, offline(t, testbed.Env{
		"TOKEN": testbed.Token, "CLUSTER_SECRET": clusterSecret, "STATE_DIR": state, "MAX_SESSIONS": "77",
		"NATS_URL": "nats://bridge:" + password + "@" + broker.Addr, "NATS_USER": password,
	}), "serve", "--dry-run")
	testbed.Contains(t, out.Stdout, broker.Addr, "77")
	testbed.Omits(t, out.Stdout+out.Stderr, testbed.Token, password, clusterSecret)

	seen, err := broker.Server.Varz(nil)
	testbed.Check(t, err)
	if _, err := os.Stat(state); out.Code != 0 || err == nil || seen.TotalConnections != 0 {
		t.Errorf("exit %d, %d connections to NATS, state folder: %v", out.Code, seen.TotalConnections, err)
	}
	testbed.Fails(t, "TIMEOUT", offline(t, testbed.Env{"TOKEN": testbed.Token, "TIMEOUT": "0s"}), "serve", "--dry-run")
}

func TestHealthFollowsTheServersSettings(t *testing.T) {
	t.Parallel()
	health := func(bridge *testbed.Bridge, host string) string {
		env := maps.Clone(bridge.Env)
		_, env["PORT"], _ = net.SplitHostPort(bridge.Addr)
		env["HOST"] = host
		return testbed.Succeeds(t, env, "health")
	}
	d := testbed.StartRig(t, testbed.Options{})
	testbed.Contains(t, health(d.Bridge, ""), "ok")
	testbed.Contains(t, health(d.Bridge, "0.0.0.0"), "ok")
	testbed.Contains(t, health(testbed.LaunchBridge(t, nil), ""), "degraded")

	certificate, key := testbed.Certificate(t)
	testbed.Contains(t, health(testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TLS_CERT_FILE": certificate, "TLS_KEY_FILE": key}}).Bridge, ""), "ok")

	_, port, _ := net.SplitHostPort(testbed.ClosedPort(t))
	testbed.Fails(t, "unreachable", testbed.Env{"PORT": port}, "health")
}
