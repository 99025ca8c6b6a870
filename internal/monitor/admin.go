package monitor

import (
	"embed"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"aipibridge/internal/access"
)

//go:embed page
var page embed.FS

// The page shows names that clients chose. With Trusted Types and no policy, the
// browser refuses to turn any string into markup, whatever the script does.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the admin listener, which was asked to bind addr: the metrics and a read-only status page.
func (m *Monitor) Handler(addr string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /status.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, m.status(), jsonFormat) // fails only when the reader has gone
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/index.html") })
	mux.Handle("GET /page/{file}", http.FileServerFS(page))

	bound, _, _ := net.SplitHostPort(addr)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if !addressedHere(r, bound) {
			http.Error(w, "The admin listener does not answer to this name. Use localhost, or the host in ADMIN_ADDR.", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// addressedHere turns away a web page that has pointed its own name at this
// machine, and a tunnel that was aimed at the wrong port.
func addressedHere(r *http.Request, bound string) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	isBoundHost := host != "" && strings.EqualFold(host, bound)
	if access.IsLoopback(host) || isBoundHost {
		return true
	}
	if access.IsLoopback(bound) {
		return false
	}
	// Opened to a network on purpose. An address cannot be pointed elsewhere, and
	// Prometheus comes under a service name that the bridge cannot know.
	_, err := netip.ParseAddr(host)
	return err == nil || r.URL.Path == "/metrics"
}
