package app

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/errgroup"

	"aipibridge/internal/monitor"
)

func idleBridge(ctx context.Context) (*Bridge, context.Context) {
	running, ctx := errgroup.WithContext(ctx)
	return &Bridge{backend: &backend{monitor: monitor.New(io.Discard, monitor.Build{})}, running: running}, ctx
}

func TestAWatcherThatPanicsIsStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, ctx := idleBridge(t.Context())
		starts := 0
		b.keepRunning(ctx, "reload", func() {
			starts++
			if starts < 3 {
				panic("a bad file")
			}
		})
		if err := b.Wait(); err != nil || starts != 3 {
			t.Errorf("%d starts, and then %v", starts, err)
		}
	})
}

func TestAListenerThatPanicsShutsEverythingDownInOrder(t *testing.T) {
	b, ctx := idleBridge(t.Context())
	var order string
	errDisk := errors.New("the disk is gone")
	b.onClose(func() error { order += " journal"; return errDisk })
	b.onClose(func() error { order += " ledger"; panic("again") })
	b.run("shutdown", func() error { <-ctx.Done(); order += "calls"; return nil })
	b.run("listener", func() error { panic("a bug") })
	if err := b.Wait(); !errors.Is(err, errDisk) || order != "calls ledger journal" {
		t.Errorf("closed %q, with %v", order, err)
	}
}
