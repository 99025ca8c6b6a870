// Package peer is what the Go peers have in common, which is everything but the
// MCP library: the token check, the listener, and the seven tools.
package peer

import (
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

// Timeout is the bridge's default for one call.
const Timeout = 8 * time.Second

// Connect reaches the broker, or ends the process.
func Connect() *nats.Conn {
	conn, err := nats.Connect(os.Getenv("NATS_URL"))
	Must(err)
	return conn
}

// Catalogue returns the bridge's own result for tools/list, so that every server
// publishes, and validates against, the same schemas.
func Catalogue() []byte {
	text, err := os.ReadFile(os.Getenv("BENCH_CATALOGUE"))
	Must(err)
	return text
}

// Tools returns the catalogue in a library's own type.
func Tools[T any]() []T {
	var catalogue struct{ Tools []T }
	Must(json.Unmarshal(Catalogue(), &catalogue))
	return catalogue.Tools
}

// Stdio reports whether the peer was asked to serve on its standard streams.
func Stdio() bool { return len(os.Args) > 1 && os.Args[1] == "stdio" }

// RequireToken refuses a request that lacks the bearer token.
func RequireToken(next http.Handler) http.Handler {
	want := []byte("Bearer " + os.Getenv("AIPI_BRIDGE_MCP_TOKEN"))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			http.Error(w, "unauthorized", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Serve listens on a free port of loopback, and announces it as the bridge does.
func Serve(mux *http.ServeMux) {
	mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(err)
	fmt.Fprintf(os.Stderr, `{"msg":"listening","public":%q}`+"\n", listener.Addr())
	Must(http.Serve(listener, mux))
}

// Must ends the process on an error.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
