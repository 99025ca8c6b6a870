package check

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
)

// health is what GET /health says. It is zero when a proxy keeps that route private.
type health struct {
	Status string   `json:"status"`
	Parts  []string `json:"parts"` // those that have failed, NATS aside

	CallersLine int `json:"callers_line"` // the first at fault in the callers file
}

// The words of a bridge that serves.
const (
	Healthy  = "ok"
	degraded = "degraded"
)

// Health asks whether the bridge serves, and returns "ok" or "degraded".
func (c *Client) Health(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	h, err := c.health(ctx)
	if err != nil {
		return "", c.explain(err)
	}
	return h.Status, nil
}

// healthHidden marks a response that a proxy may give to keep /health private.
type healthHidden struct{ *Problem }

func (h healthHidden) Unwrap() error { return h.Problem }

func (c *Client) health(ctx context.Context) (health, error) {
	r, err := c.do(ctx, http.MethodGet, c.target.public("health"), nil, nil)
	if err != nil {
		return health{}, err
	}
	var h health
	if r.StatusCode == http.StatusOK && json.Unmarshal(r.body, &h) == nil && (h.Status == Healthy || h.Status == degraded) {
		return h, nil
	}
	p := c.unexpected(r)
	if (r.StatusCode == http.StatusForbidden || r.StatusCode == http.StatusNotFound) && (p.Cause == causeBlocked || p.Cause == causeNotABridge) {
		return health{}, healthHidden{p}
	}
	return health{}, p
}
