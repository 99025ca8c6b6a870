//go:build linux

package setup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"aipibridge/e2e/testbed"
)

// A cloud stands for ngrok's. As an HTTPS proxy it answers for every domain, and
// forwards one to its upstream while an agent runs.
type cloud struct {
	proxyURL, certFile string
	client             *http.Client // a vendor's

	mu          sync.Mutex
	upstreams   map[string]*url.URL // by domain
	agentError  string              // with which an agent ends
	laterError  string              // that an agent logs once it has started its tunnel
	pageError   string              // the code with which every request is answered
	credentials []string            // every Authorization header that has come
}

func startCloud(t *testing.T) *cloud {
	c := &cloud{upstreams: map[string]*url.URL{}}
	certFile, keyFile := testbed.Certificate(t)
	edge := httptest.NewUnstartedServer(http.HandlerFunc(c.forward))
	edge.TLS = &tls.Config{Certificates: []tls.Certificate{testbed.Must(tls.LoadX509KeyPair(certFile, keyFile))}}
	edge.StartTLS()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		far, err := net.Dial("tcp", edge.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(proxy.Close)
	t.Cleanup(edge.Close)
	c.proxyURL, c.client = proxy.URL, edge.Client()
	c.client.Transport.(*http.Transport).Proxy = http.ProxyURL(testbed.Must(url.Parse(proxy.URL)))
	c.certFile = certFile
	return c
}

func (c *cloud) with(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cloud) forward(w http.ResponseWriter, r *http.Request) {
	var upstream *url.URL
	var code string
	c.with(func() {
		upstream, code = c.upstreams[r.Host], c.pageError
		c.credentials = append(c.credentials, r.Header.Values("Authorization")...)
	})
	if upstream == nil || code != "" {
		w.Header().Set("Ngrok-Error-Code", cmp.Or(code, "ERR_NGROK_3200"))
		w.WriteHeader(http.StatusNotFound)
		return
	}
	// Otherwise a quick answer can close the body while the proxy still reads it.
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ServeHTTP(w, r)
}

// runAgent reads `start NAME --config A --config B` as ngrok's documentation says, and lasts as long as the agent.
func (c *cloud) runAgent(ctx context.Context, w http.ResponseWriter, args []string) error {
	type endpoint struct {
		Name, URL string
		Upstream  struct{ URL string }
	}
	var merged struct {
		Agent     struct{ Authtoken string }
		Endpoints []endpoint
	}
	for i := range args {
		if args[i] != "--config" {
			continue
		}
		paths, err := csv.NewReader(strings.NewReader(args[i+1])).Read()
		for _, path := range paths {
			text, readErr := os.ReadFile(path)
			err = errors.Join(err, readErr, yaml.Unmarshal(text, &merged))
		}
		if err != nil {
			return err
		}
	}
	var code, later string
	c.with(func() { code, later = c.agentError, c.laterError })
	i := slices.IndexFunc(merged.Endpoints, func(e endpoint) bool { return e.Name == args[1] })
	switch {
	case merged.Agent.Authtoken != authtoken:
		return errors.New("ERROR:  ERR_NGROK_4018")
	case code != "":
		return fmt.Errorf("ERROR:  Your authtoken: %s\nERROR:  %s", authtoken, code)
	case args[0] != "start" || i < 0:
		return errors.New("ERROR:  no such endpoint")
	}

	host, upstream := strings.TrimPrefix(merged.Endpoints[i].URL, "https://"), testbed.Must(url.Parse(merged.Endpoints[i].Upstream.URL))
	c.with(func() { c.upstreams[host] = upstream })
	fmt.Fprintln(w, `{"lvl":"info","msg":"started tunnel"}`)
	if later != "" {
		fmt.Fprintf(w, `{"err":"%s\nYour authtoken: %s","lvl":"eror","msg":"failed to reconnect session"}`+"\n", later, authtoken)
	}
	_ = http.NewResponseController(w).Flush()
	<-ctx.Done()
	c.with(func() {
		if c.upstreams[host] == upstream { // no later agent has taken over
			delete(c.upstreams, host)
		}
	})
	return nil
}
