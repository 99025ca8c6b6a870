package sseauth

import (
	"context"
	"fmt"
	"os"
	"time"

	"aipibridge/internal/program"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/telemetry"
	"aipibridge/internal/watch"
)

// A followedFile is the callers file of a running bridge.
type followedFile struct {
	reader  callers.Reader
	tracker *callers.Tracker
	loaded  []byte // at start-up
}

// loadCallers reads the callers file for the first time, when any mistake is an error.
func (a *Authenticator) loadCallers() (err error) {
	a.file = &followedFile{reader: callers.Reader{Path: a.options.CallersFile}, tracker: callers.NewTracker(a.options.Defaults)}
	a.file.loaded, err = a.file.reader.Read()
	return a.applyCallers(a.file.loaded, err)
}

func (a *Authenticator) applyCallers(text []byte, readErr error) error {
	list, err := a.file.tracker.Update(text, readErr)
	a.install(list)
	if err != nil {
		return fmt.Errorf("%s: %s", a.options.CallersFile, program.Commands(err.Error()))
	}
	return nil
}

// Watch follows the callers file and the OAuth issuer until ctx ends. A signal
// on hangUp reloads the file at once.
func (a *Authenticator) Watch(ctx context.Context, hangUp <-chan os.Signal) {
	if a.file == nil {
		return
	}
	if a.verifier != nil {
		go a.watchIssuer(ctx)
	}
	watch.Poll(ctx, a.file.loaded, hangUp, a.file.reader.Read, func(text []byte, err error) {
		a.recorder.Reloaded(telemetry.CallersFile, a.applyCallers(text, err))
	})
}

// The time between two checks of an issuer that works, and of one that does not.
const (
	issuerCheckInterval = time.Minute
	issuerRetryInterval = 5 * time.Second
)

// watchIssuer tells the operator of a broken issuer before a vendor has to.
func (a *Authenticator) watchIssuer(ctx context.Context) {
	for ctx.Err() == nil {
		wait, err := issuerCheckInterval, a.verifier.CheckIssuer()
		if err != nil {
			wait, err = issuerRetryInterval, fmt.Errorf("OAUTH_ISSUER cannot be used: %w", err)
		}
		a.recorder.PartState(telemetry.Issuer, err)
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}
