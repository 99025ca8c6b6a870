package protocol

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"testing"

	"aipibridge/e2e/testbed"
)

// serves reports whether the listener proves itself with this certificate.
func serves(s *testbed.Rig, certificate []byte) bool {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	conn, err := tls.Dial("tcp", s.Addr, &tls.Config{RootCAs: trusted})
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestARenewedCertificateIsServedWithoutDroppingStreams(t *testing.T) {
	certFile, keyFile := testbed.Certificate(t)
	newCertFile, newKeyFile := testbed.Certificate(t)
	old, renewed := testbed.Must(os.ReadFile(certFile)), testbed.Must(os.ReadFile(newCertFile))
	s := startPatient(t, testbed.Env{"TLS_CERT_FILE": certFile, "TLS_KEY_FILE": keyFile})
	stream := clientOf(s).Connect()

	testbed.Check(t, os.Rename(newCertFile, certFile))
	s.AwaitMetric(1, "aipi_bridge_reloads_total", "file", "certificate", "result", "failed")
	if !serves(s, old) {
		t.Fatal("half a renewal took the last good pair out of use")
	}
	testbed.Check(t, os.Rename(newKeyFile, keyFile))
	s.AwaitMetric(1, "aipi_bridge_reloads_total", "file", "certificate", "result", "ok")
	if !serves(s, renewed) || serves(s, old) {
		t.Fatal("the renewed pair is not the one in use")
	}
	stream.Call("random_roll", oneDie).Want(t, "ok")
	s.Call("random_roll", oneDie).Want(t, "ok")
}

func TestTheTLSListenerRefusesPlainHTTPAndOldVersions(t *testing.T) {
	certFile, keyFile := testbed.Certificate(t)
	s := startPatient(t, testbed.Env{"TLS_CERT_FILE": certFile, "TLS_KEY_FILE": keyFile})
	plain, err := testbed.NewClient(t, "http://"+s.Addr, testbed.Token).Try(http.MethodPost, "/mcp", roll(1))
	if err == nil && plain.Status != http.StatusBadRequest {
		t.Errorf("plain HTTP got %d %s", plain.Status, plain.Body)
	}
	if conn, err := tls.Dial("tcp", s.Addr, &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}); err == nil {
		conn.Close()
		t.Error("TLS 1.1 was accepted")
	}
	if conn, err := tls.Dial("tcp", s.Addr, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"a-secret-pasted-here"}}); err == nil {
		conn.Close()
		t.Error("an unknown protocol was accepted")
	}
	s.AwaitMetric(3, "aipi_bridge_refusals_total", "reason", "bad_connection")
	testbed.Eventually(t, "all three are logged", func() bool { return len(s.Log("refused", "reason", "bad_connection")) >= 3 })
	log := s.Stop().Stderr
	testbed.Contains(t, log, "client sent an HTTP request to an HTTPS server", "unsupported versions", "unsupported application protocols")
	testbed.Omits(t, log, "a-secret")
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
		s := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TRUSTED_PROXIES": proxies}})
		for _, c := range cases {
			stranger := s.Client("")
			stranger.Header["X-Forwarded-For"] = c.header
			stranger.Do(http.MethodGet, "/sse", "")
		}
		s.Stop()
		lines := s.Log("refused", "reason", "missing_token")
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
