package sseauth

import (
	"context"
	"fmt"
	"os"
	"time"

	"aipibridge/internal/sseauth/callers"
)

// The file is polled, because change events do not survive a swapped symlink, a bind
// mount or a network file system, and a missed one could be a missed revocation.
const pollInterval = 200 * time.Millisecond

// How many polls must find the file changed before the change applies. A save in
// progress most often looks like a mistake, so that gets longer to finish. Both
// leave time to close streams within two seconds.
const (
	pollsIfValid  = 2
	pollsIfFaulty = 7
)

// A version is the callers file as one poll found it.
type version struct {
	text string
	err  error // why it could not be read
}

func (a *Authenticator) readFile() version {
	if a.options.CallersFile == "" {
		return version{text: callers.EmptyFile}
	}
	text, err := callers.Read(a.options.CallersFile)
	return version{text, err}
}

func (v version) parse() ([]callers.Caller, error) {
	if v.err != nil {
		return nil, v.err
	}
	return callers.Parse(v.text)
}

// Watch follows the callers file until ctx ends. A signal on hangUp reloads it at once.
func (a *Authenticator) Watch(ctx context.Context, hangUp <-chan os.Signal) {
	if a.options.CallersFile == "" {
		return
	}
	polls := 0 // in a row that found a change
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangUp:
			a.reload(a.readFile())
			continue
		case <-time.After(pollInterval):
		}
		found := a.readFile()
		applied := a.current.Load()
		if found.text == applied.text && fmt.Sprint(found.err) == fmt.Sprint(applied.err) {
			polls = 0
			continue
		}
		polls++
		needed := pollsIfValid
		if _, err := found.parse(); err != nil {
			needed = pollsIfFaulty
		}
		if polls >= needed {
			polls = 0
			a.reload(found)
		}
	}
}

func (a *Authenticator) reload(file version) {
	a.install(file)
	a.options.Reloaded(a.Mistake())
}
