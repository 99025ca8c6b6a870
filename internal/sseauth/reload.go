package sseauth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"aipibridge/internal/access"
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

// A version is the callers file as one poll found it. The zero value stands for a bridge that has none.
type version struct {
	text []byte
	err  error // why it could not be read
}

// A snapshot is who is served at one moment. It is replaced whole, so requests take no lock.
type snapshot struct {
	version
	mistake      error
	byCredential map[callers.ID]*Caller
}

func (a *Authenticator) readFile() version {
	text, err := callers.Read(a.options.CallersFile)
	return version{text, err}
}

func (v version) parse() ([]callers.Caller, error) {
	if v.err != nil || v.text == nil {
		return nil, v.err
	}
	return callers.Parse(v.text)
}

// Mistake says what is wrong with the callers file, as it was last applied.
func (a *Authenticator) Mistake() error { return a.current.Load().mistake }

// MistakeLine is the first line at fault, or zero.
func (a *Authenticator) MistakeLine() int {
	mistake, _ := errors.AsType[callers.LineError](a.Mistake())
	return mistake.Line
}

// Watch follows the callers file and the OAuth issuer until ctx ends. A signal
// on hangUp reloads the file at once.
func (a *Authenticator) Watch(ctx context.Context, hangUp <-chan os.Signal) {
	if a.options.CallersFile == "" {
		return
	}
	if a.verifier != nil {
		go a.watchIssuer(ctx)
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
		if bytes.Equal(found.text, applied.text) && fmt.Sprint(found.err) == fmt.Sprint(applied.err) {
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

// install serves the valid entries of the file and the single token, and nothing else.
func (a *Authenticator) install(file version) {
	next := &snapshot{version: file, byCredential: map[callers.ID]*Caller{}}
	list, err := file.parse()
	if err != nil {
		next.mistake = fmt.Errorf("CALLERS_FILE %s: %w", a.options.CallersFile, err)
	}
	// The single token comes first, and so keeps its grant if the file has its hash too.
	list = slices.Concat(callers.Single(a.options.Token), list)
	for _, entry := range list {
		grant := access.Grant{Name: entry.Name, Tools: entry.Tools, TextOnly: entry.TextOnly, Meter: a.meterOf(entry)}
		for _, stored := range entry.Credentials {
			switch {
			case next.byCredential[stored.ID] != nil:
				a.options.Log.Warn("credential cannot be used", "caller", entry.Name, "detail", "it is also set as TOKEN, which grants every tool: unset that")
			case stored.Kind == callers.OAuth && stored.Issuer != a.options.OAuth.Resource.Issuer:
				a.options.Log.Warn("credential cannot be used", "caller", entry.Name, "detail", "its oauth_issuer is not exactly OAUTH_ISSUER")
			default:
				caller := &Caller{Grant: grant, Credential: stored.ID, stored: stored, lastUsed: new(atomic.Int64), auth: a}
				if before := a.lookUp(stored.ID); before != nil {
					caller.lastUsed = before.lastUsed
				}
				next.byCredential[stored.ID] = caller
			}
		}
	}
	a.current.Store(next)
}

// meterOf keeps a meter even while its caller is out of the file, so that no edit refills it.
func (a *Authenticator) meterOf(entry callers.Caller) *access.Meter {
	name := strings.ToLower(entry.Name)
	limits := entry.Overrides.Or(a.options.Defaults)
	if a.meters[name] == nil {
		a.meters[name] = access.NewMeter(limits)
	}
	a.meters[name].Set(limits)
	return a.meters[name]
}
