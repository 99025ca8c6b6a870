package monitoring

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"aipibridge/e2e/testbed"
)

// A tunnel is a public URL on loopback, with whatever the test puts behind it.
type tunnel struct {
	*httptest.Server
	behind   atomic.Pointer[http.HandlerFunc]
	requests atomic.Int64
}

func startTunnel(t *testing.T) *tunnel {
	t.Helper()
	tun := new(tunnel)
	tun.serve(agentOffline)
	tun.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*tun.behind.Load())(w, r)
		tun.requests.Add(1)
	}))
	t.Cleanup(tun.Close)
	return tun
}

func (tun *tunnel) serve(handler http.HandlerFunc) { tun.behind.Store(&handler) }

func agentOffline(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Ngrok-Error-Code", "ERR_NGROK_3200")
	w.WriteHeader(http.StatusNotFound)
}

func forwardTo(bridge *testbed.Bridge) http.HandlerFunc {
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: bridge.Addr}).ServeHTTP
}

func TestOnlyThisBridgeBehindThePublicURLCountsAsAWorkingTunnel(t *testing.T) {
	t.Parallel()
	other := testbed.LaunchBridge(t, nil)
	for name, impostor := range map[string]func(*testbed.Bridge) http.HandlerFunc{
		"ngrok's error page": func(*testbed.Bridge) http.HandlerFunc { return agentOffline },
		"another bridge":     func(*testbed.Bridge) http.HandlerFunc { return forwardTo(other) },
		"a server that echoes": func(*testbed.Bridge) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Aipi-Bridge-Proof", r.Header.Get("Aipi-Bridge-Challenge"))
				_, _ = io.WriteString(w, `{"status":"ok"}`)
			}
		},
		"a redirect": func(b *testbed.Bridge) http.HandlerFunc {
			return http.RedirectHandler(b.URL+"/health", http.StatusFound).ServeHTTP
		},
		"a cache": func(b *testbed.Bridge) http.HandlerFunc {
			var first atomic.Pointer[http.Header]
			return func(w http.ResponseWriter, r *http.Request) {
				fresh := httptest.NewRecorder()
				forwardTo(b)(fresh, r)
				first.CompareAndSwap(nil, new(fresh.Header()))
				maps.Copy(w.Header(), *first.Load())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tun := startTunnel(t)
			rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"PUBLIC_URL": tun.URL + "/prefix", "TUNNEL_CHECK": "1s"}})
			rig.AwaitHealth("degraded")
			testbed.Contains(t, rig.AwaitLog("degraded", "part", "tunnel")["error"], "404", "ERR_NGROK_3200")
			tun.serve(forwardTo(rig.Bridge))
			rig.AwaitHealth("ok")

			tun.serve(impostor(rig.Bridge))
			rig.AwaitMetric(1, "aipi_bridge_degraded", "part", "tunnel")
			testbed.Contains(t, rig.Client("").Do(http.MethodGet, "/health", "").Body, `"degraded"`, `"tunnel"`)
			rig.AwaitReady()
		})
	}
}

func TestAReplicaBehindThePublicURLCounts(t *testing.T) {
	t.Parallel()
	tun, broker := startTunnel(t), testbed.StartBroker(t, testbed.JetStream(t))
	env := testbed.Env{"NATS_URL": broker.URL, "CLUSTER_SECRET": "cluster-secret-0123456789"}
	replica := testbed.LaunchBridge(t, env)
	env["PUBLIC_URL"] = tun.URL
	env["TUNNEL_CHECK"] = "1s"
	bridge := testbed.LaunchBridge(t, env)
	bridge.AwaitLog("degraded", "part", "tunnel")
	tun.serve(forwardTo(replica))
	bridge.AwaitLog("recovered", "part", "tunnel")
}

func TestACallersRequestThroughTheTunnelCounts(t *testing.T) {
	t.Parallel()
	tun := startTunnel(t)
	rig := testbed.StartRig(t, testbed.Options{Unlimited: true, Env: testbed.Env{"PUBLIC_URL": tun.URL, "TUNNEL_CHECK": "1s"}})
	// As under a rule that admits only a vendor's addresses, the bridge's own check never arrives.
	tun.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/health" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		forwardTo(rig.Bridge)(w, r)
	})
	rig.AwaitLog("degraded", "part", "tunnel")
	vendor := testbed.NewClient(t, tun.URL, testbed.Token)
	testbed.Eventually(t, "the tunnel has recovered", func() bool {
		vendor.RPC("ping", `{}`)
		return len(rig.Log("recovered", "part", "tunnel")) > 0
	})
}

func TestAClientThatSendsThePublicNameHidesNoOutage(t *testing.T) {
	t.Parallel()
	for name, forger := range map[string]struct{ token, forwardedFor, proxies string }{
		"a stranger":                 {"", "192.0.2.1", "loopback"},
		"a caller with no proxy":     {testbed.Token, "", "loopback"},
		"a caller that poses as one": {testbed.Token, "192.0.2.1", "192.0.2.2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tun := startTunnel(t)
			env := testbed.Env{"PUBLIC_URL": tun.URL, "TUNNEL_CHECK": "1s", "TRUSTED_PROXIES": forger.proxies}
			rig := testbed.StartRig(t, testbed.Options{Unlimited: true, Env: env})
			sender := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(&url.URL{Scheme: "http", Host: rig.Addr})
				r.Out.Host = tun.Listener.Addr().String()
				r.Out.Header.Set("X-Forwarded-For", forger.forwardedFor)
			}})
			defer sender.Close()
			client := testbed.NewClient(t, sender.URL, forger.token)
			testbed.Eventually(t, "the bridge has checked again and again", func() bool {
				client.Do(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
				return tun.requests.Load() > 10
			})
			if len(rig.Log("recovered")) > 0 || rig.Metric("aipi_bridge_degraded", "part", "tunnel") != 1 {
				t.Error("the tunnel passes for working")
			}
		})
	}
}

func TestTheCheckOfTheTunnelCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	tun := startTunnel(t)
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"PUBLIC_URL": tun.URL, "TUNNEL_CHECK": "0"}})
	testbed.Omits(t, testbed.NewClient(t, rig.AdminURL, "").Do(http.MethodGet, "/status.json", "").Body, tun.URL)
	rig.Stop()
	if tun.requests.Load() != 0 {
		t.Error("the bridge asked its public URL")
	}
	testbed.Fails(t, "TUNNEL_CHECK", testbed.Env{"TOKEN": testbed.Token, "TUNNEL_CHECK": "-1m"}, "serve", "--dry-run")
}
