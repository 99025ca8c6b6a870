package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// A Certificate is the listener's key pair, kept in step with its files.
type Certificate struct {
	certFile, keyFile string
	applied           pemPair
	current           atomic.Pointer[tls.Certificate]
}

// A pemPair is what the two files held at one time.
type pemPair struct{ cert, key string }

// LoadCertificate reads the pair for the first time.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	if err := c.load(); err != nil {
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
	for ctx.Err() == nil {
		// A renewal writes two files, so a pair must hold still from one reading to the next.
		before := c.read()
		time.Sleep(time.Second / 2)
		if before != c.applied && before == c.read() {
			reloaded(c.load())
		}
	}
}

// read takes a file that cannot be read for an empty one. load then reports it.
func (c *Certificate) read() pemPair {
	cert, _ := os.ReadFile(c.certFile)
	key, _ := os.ReadFile(c.keyFile)
	return pemPair{string(cert), string(key)}
}

func (c *Certificate) load() error {
	c.applied = c.read()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.current.Store(&pair)
	}
	return err
}
