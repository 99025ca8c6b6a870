package probe

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
)

// What GET /health says of a bridge that serves.
const (
	healthy  = "ok"
	degraded = "degraded" // without NATS
)

// LocalHealth asks the bridge on this machine whether it serves, and returns "ok"
// or "degraded".
func LocalHealth(ctx context.Context, addr string, overTLS bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	root := url.URL{Scheme: "http", Host: addr}
	if overTLS {
		root.Scheme = "https"
	}
	// The certificate is for the public name, and this request carries no secret.
	direct := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	c := &Client{target: target{root: root}, http: newHTTPClient(direct)}
	status, err := c.health(ctx)
	if err != nil {
		return "", c.explain(err)
	}
	return status, nil
}

// healthHidden marks a response that a proxy may give to keep /health private.
type healthHidden struct{ *Problem }

func (h healthHidden) Unwrap() error { return h.Problem }

func (c *Client) health(ctx context.Context) (string, error) {
	r, err := c.do(ctx, http.MethodGet, c.target.open("health"), nil, nil)
	if err != nil {
		return "", err
	}
	var health struct {
		Status string `json:"status"`
	}
	if r.StatusCode == http.StatusOK && json.Unmarshal(r.body, &health) == nil && (health.Status == healthy || health.Status == degraded) {
		return health.Status, nil
	}
	p := c.unexpected(r)
	if (r.StatusCode == http.StatusForbidden || r.StatusCode == http.StatusNotFound) && (p.Cause == causeBlocked || p.Cause == causeNotABridge) {
		return "", healthHidden{p}
	}
	return "", p
}
