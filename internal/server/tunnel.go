package server

import (
	"cmp"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"aipibridge/internal/natsclient"
)

const (
	challengeHeader = "Aipi-Bridge-Challenge"
	proofHeader     = "Aipi-Bridge-Proof"
	tunnelTimeout   = 10 * time.Second
)

// A Tunnel proves that PUBLIC_URL reaches this bridge. A caller's request that came that way
// is proof. Otherwise it sends an encrypted random text to /health there, and only this
// bridge or a replica can send that text back.
type Tunnel struct {
	url       *url.URL
	key       cipher.AEAD
	used      chan struct{} // a trusted proxy has brought a caller's request under the public name
	requested chan struct{} // any other request has come under that name, which anybody can send
}

// NewTunnel takes the replicas' secret, which is empty for a bridge that runs alone.
func NewTunnel(publicURL, clusterSecret string) (*Tunnel, error) {
	parsed, err := url.Parse(publicURL)
	key, _ := natsclient.DeriveCipher(cmp.Or(clusterSecret, rand.Text()), "aipi-bridge tunnel v1", 0)
	return &Tunnel{url: parsed, key: key, used: make(chan struct{}), requested: make(chan struct{})}, err
}

// Watch reports each proof and each failed check, until ctx ends.
func (t *Tunnel) Watch(ctx context.Context, interval time.Duration, report func(error)) {
	// Every check spends from this, whatever prompts it. At the default of 15 minutes that is at
	// most 3,210 in 31 days, under a sixth of the 20,000 requests in ngrok's free plan.
	budget := rate.NewLimiter(rate.Every(interval-interval/15), 20)
	wait := interval / 15
	var requested chan struct{} // nil unless the tunnel is down
	for ctx.Err() == nil {
		proved := false
		select {
		case <-t.used:
			proved = true
		case <-time.After(wait):
		case <-requested:
		case <-ctx.Done():
		}
		var err error
		if !proved {
			affordable := budget.Allow()
			if !affordable {
				continue
			}
			err = t.check(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		report(err)
		switch {
		case err == nil:
			wait = interval
			requested = nil
		case requested == nil:
			wait = interval / 30
			requested = t.requested
		default:
			wait = min(2*wait, interval)
		}
	}
}

// check follows no redirect, since vendors would lose their token on the way.
func (t *Tunnel) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tunnelTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url.String()+"/health", nil)
	if err != nil {
		return err
	}
	text := rand.Text()
	request.Header.Set(challengeHeader, hex.EncodeToString(t.key.Seal(nil, nil, []byte(text), nil)))
	request.Close = true // an old connection could work when a vendor's new one does not
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.Header.Get(proofHeader) != text {
		answer := strings.TrimSpace(response.Status + " " + response.Header.Get("Ngrok-Error-Code"))
		return fmt.Errorf("something other than this bridge answered: %s", answer)
	}
	return nil
}

// prove answers a challenge. One that a stranger made up gets nothing.
func (t *Tunnel) prove(r *request) {
	sealed, _ := hex.DecodeString(r.Header.Get(challengeHeader))
	if text, err := t.key.Open(nil, nil, sealed, nil); err == nil {
		r.w.Header().Set(proofHeader, string(text))
	}
}

// noticeTunnel tells the watch of a request under the public name, unless it is busy with a check.
func (s *Server) noticeTunnel(r *request) {
	if !strings.EqualFold(r.Host, s.Tunnel.url.Host) {
		return
	}
	news := s.Tunnel.requested
	if r.caller != nil && s.forwardedFor(r).IsValid() {
		news = s.Tunnel.used
	}
	select {
	case news <- struct{}{}:
	default:
	}
}
