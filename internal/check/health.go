package check

import (
	"context"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/monitor"
)

// Health asks whether the bridge serves, and returns "ok" or "degraded".
func (c *Client) Health(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	h, err := c.health(ctx, "/health")
	if err != nil {
		return "", c.explain(err)
	}
	return h.Status, nil
}

func (c *Client) health(ctx context.Context, path string) (h monitor.Health, err error) {
	body, err := c.anonymous().fetch(ctx, http.MethodGet, c.base+path, "")
	if err != nil {
		return h, err
	}
	if json.Unmarshal(body, &h) != nil || !slices.Contains([]string{"ok", "ready", "degraded"}, h.Status) {
		return h, notABridge("The answer to " + path + " is not a bridge's.")
	}
	return h, nil
}
