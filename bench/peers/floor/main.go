// Floor moves a call's bytes through net/http and NATS without reading them. It
// is no MCP server: it shows what the transport alone costs.
package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"aipibridge/bench/peers/internal/peer"
)

var subjects = map[string]string{"random_roll": "bridge.random.roll", "gtd_task_list": "bridge.task.list"}

type floor struct {
	conn      *nats.Conn
	catalogue []byte
	streams   sync.Map // session id to chan []byte
}

func main() {
	f := &floor{conn: peer.Connect(), catalogue: peer.Catalogue()}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sse", f.stream)
	mux.HandleFunc("POST /messages", f.message)
	mux.HandleFunc("POST /mcp", f.post)
	peer.Serve(mux)
}

func (f *floor) stream(w http.ResponseWriter, r *http.Request) {
	id, events := rand.Text(), make(chan []byte, 1)
	f.streams.Store(id, events)
	defer f.streams.Delete(id)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: endpoint\ndata: /messages?%s\n\n", id)
	for http.NewResponseController(w).Flush() == nil {
		select {
		case data := <-events:
			fmt.Fprintf(w, "event: message\ndata: %s\n\n", data)
		case <-r.Context().Done():
			return
		}
	}
}

func (f *floor) message(w http.ResponseWriter, r *http.Request) {
	events, ok := f.streams.Load(r.URL.RawQuery)
	if !ok {
		http.NotFound(w, r)
		return
	}
	if answer := f.accept(r); answer != nil {
		go func() { events.(chan []byte) <- answer() }()
	}
	w.WriteHeader(http.StatusAccepted)
}

func (f *floor) post(w http.ResponseWriter, r *http.Request) {
	answer := f.accept(r)
	if answer == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer())
}

// accept returns the work that a request asks for, or nil for a notification.
// After an error the answer is a wrong one, which fails the run.
func (f *floor) accept(r *http.Request) func() []byte {
	body, _ := io.ReadAll(r.Body)
	method, subject := r.Header.Get("Mcp-Method"), subjects[r.Header.Get("Mcp-Name")]
	if strings.HasPrefix(method, "notifications/") {
		return nil
	}
	return func() []byte {
		switch method {
		case "tools/list":
			return f.catalogue
		case "tools/call":
			if reply, err := f.conn.Request(subject, body, peer.Timeout); err == nil {
				return reply.Data
			}
		}
		return []byte("{}")
	}
}
