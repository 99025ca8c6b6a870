package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

// A Certificate is the listener's key pair, kept in step with its files.
type Certificate struct {
	certFile, keyFile string
	first             []byte // the files as they were at start-up
	current           atomic.Pointer[tls.Certificate]
}

// LoadCertificate reads the pair for the first time.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	var err error
	c.first, err = c.read()
	if err := cmp.Or(err, c.use(c.first)); err != nil {
		return nil, fmt.Errorf("TLS_CERT_FILE and TLS_KEY_FILE must hold a PEM certificate and its key: %w", err)
	}
	return c, nil
}

// config serves whichever pair is current.
func (c *Certificate) config() *tls.Config {
	return &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	}
}

// Watch takes up a renewed pair until ctx ends. A broken one leaves the last good one in use.
func (c *Certificate) Watch(ctx context.Context, reloaded func(error)) {
	applied, previous := c.first, c.first
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second / 2):
		}
		// A renewal writes two files, so a pair must hold still from one reading to the next.
		pair, err := c.read()
		if bytes.Equal(pair, previous) && !bytes.Equal(pair, applied) {
			applied = pair
			reloaded(cmp.Or(err, c.use(pair)))
		}
		previous = pair
	}
}

// read returns both files, with a zero byte between.
func (c *Certificate) read() ([]byte, error) {
	cert, certErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	return slices.Concat(cert, []byte{0}, key), cmp.Or(certErr, keyErr)
}

func (c *Certificate) use(pair []byte) error {
	cert, key, _ := bytes.Cut(pair, []byte{0})
	parsed, err := tls.X509KeyPair(cert, key)
	if err == nil {
		c.current.Store(&parsed)
	}
	return err
}
