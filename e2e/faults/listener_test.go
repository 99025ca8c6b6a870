package faults

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"testing"

	"aipibridge/e2e/testbed"
)

// serves reports whether the listener proves itself with this certificate.
func (r *rig) serves(certificate []byte) bool {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	conn, err := tls.Dial("tcp", r.Addr, &tls.Config{RootCAs: trusted})
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestARenewedCertificateIsServedWithoutDroppingStreams(t *testing.T) {
	t.Parallel()
	certFile, keyFile := testbed.Certificate(t)
	newCertFile, newKeyFile := testbed.Certificate(t)
	old, renewed := must(os.ReadFile(certFile)), must(os.ReadFile(newCertFile))
	r := start(t, testbed.Env{"TLS_CERT_FILE": certFile, "TLS_KEY_FILE": keyFile})
	stream := r.client.Connect()

	check(t, os.Rename(newCertFile, certFile))
	r.awaitMetric(1, "reloads_total", "file", "certificate", "result", "failed")
	if !r.serves(old) {
		t.Fatal("half a renewal took the last good pair out of use")
	}
	check(t, os.Rename(newKeyFile, keyFile))
	r.awaitMetric(1, "reloads_total", "file", "certificate", "result", "ok")
	if !r.serves(renewed) || r.serves(old) {
		t.Fatal("the renewed pair is not the one in use")
	}
	r.want(stream.Call("random_roll", oneDie), "ok", "")
	r.want(r.roll(), "ok", "")
}

func TestTheTLSListenerRefusesPlainHTTPAndOldVersions(t *testing.T) {
	t.Parallel()
	certFile, keyFile := testbed.Certificate(t)
	r := start(t, testbed.Env{"TLS_CERT_FILE": certFile, "TLS_KEY_FILE": keyFile})
	plain, err := testbed.NewClient(t, "http://"+r.Addr, testbed.Token).Try(http.MethodPost, "/mcp", rollRequest(1))
	if err == nil && plain.Status != http.StatusBadRequest {
		t.Errorf("plain HTTP got %d %s", plain.Status, plain.Body)
	}
	if conn, err := tls.Dial("tcp", r.Addr, &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}); err == nil {
		conn.Close()
		t.Error("TLS 1.1 was accepted")
	}
	r.awaitMetric(2, "refusals_total", "reason", "bad_connection")
}

func TestForwardedForCountsOnlyFromATrustedProxy(t *testing.T) {
	t.Parallel()
	const peer = "127.0.0.1"
	cases := []struct {
		header []string
		client string
	}{
		{nil, peer},
		{[]string{"203.0.113.1"}, "203.0.113.1"},
		{[]string{"198.51.100.1, 203.0.113.2"}, "203.0.113.2"},
		{[]string{"198.51.100.1", "203.0.113.3"}, "203.0.113.3"},
		{[]string{"[2001:db8::1]:443"}, "2001:db8::1"},
		{[]string{"::ffff:203.0.113.4"}, "203.0.113.4"},
		{[]string{"198.51.100.1, unknown"}, peer},
	}
	for proxies, trusted := range map[string]bool{"": true, "192.0.2.0/24": false} {
		r := start(t, testbed.Env{"TRUSTED_PROXIES": proxies})
		for _, c := range cases {
			stranger := r.Client("")
			stranger.Header["X-Forwarded-For"] = c.header
			stranger.Do(http.MethodGet, "/sse", "")
		}
		r.Stop()
		lines := r.Log("refused", "reason", "missing_token")
		if len(lines) != len(cases) {
			t.Fatalf("%d refusals are in the log, want %d", len(lines), len(cases))
		}
		for i, c := range cases {
			if !trusted {
				c.client = peer
			}
			if lines[i]["client"] != c.client {
				t.Errorf("TRUSTED_PROXIES=%s, %q: the client is %s, want %s", proxies, c.header, lines[i]["client"], c.client)
			}
		}
	}
}
