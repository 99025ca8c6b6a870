package edge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"aipibridge/internal/telemetry"
)

// A Certificate is the listener's key pair, kept in step with its files.
type Certificate struct {
	certFile, keyFile string
	certText, keyText []byte // as last read, whether or not they made a pair
	current           atomic.Pointer[tls.Certificate]
}

// LoadCertificate reads the pair for the first time.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	if _, err := c.reload(); err != nil {
		return nil, fmt.Errorf("TLS_CERT_FILE and TLS_KEY_FILE must hold a PEM certificate and its key: %w", err)
	}
	return c, nil
}

// Config serves whichever pair is current.
func (c *Certificate) Config() *tls.Config {
	return &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	}
}

// Watch takes up a renewed pair until ctx ends. A broken one leaves the last good one
// in use. It polls, since renewal tools swap links and folders as often as files.
func (c *Certificate) Watch(ctx context.Context, recorder *telemetry.Recorder) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		if changed, err := c.reload(); changed {
			recorder.Reloaded("certificate", err)
		}
	}
}

func (c *Certificate) reload() (changed bool, err error) {
	certText, certErr := os.ReadFile(c.certFile)
	keyText, keyErr := os.ReadFile(c.keyFile)
	if c.current.Load() != nil && bytes.Equal(certText, c.certText) && bytes.Equal(keyText, c.keyText) {
		return false, nil
	}
	c.certText, c.keyText = certText, keyText
	pair, err := tls.X509KeyPair(certText, keyText)
	if err = cmp.Or(certErr, keyErr, err); err == nil {
		c.current.Store(&pair)
	}
	return true, err
}
