package natsclient

import (
	"context"
	"time"
)

// Sleep is the pause between two requests. It reports false if the context ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
