package callers

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"aipibridge/internal/access"
)

// A Tracker follows one file from version to version, and decides who may call.
// A version that is in any doubt can take access away, and never gives it.
type Tracker struct {
	defaults access.Limits
	inForce  []Caller
	history  history
}

// NewTracker returns a Tracker for a bridge with these default limits.
func NewTracker(defaults access.Limits) *Tracker {
	return &Tracker{defaults: defaults, history: newHistory()}
}

// Update takes what Read returned. It returns the callers that are now in force,
// and why they are not simply those of the file.
func (t *Tracker) Update(text []byte, readErr error) ([]Caller, error) {
	doc, parseErr := parseDocument(text)
	err := cmp.Or(readErr, doc.mistake, parseErr)
	switch {
	case err == nil:
		err = t.history.restoreCutOff(doc, !bytes.HasSuffix(normalize(text), []byte("\n")), t.defaults)
		t.inForce = doc.callers
	case len(text) == 0 && readErr != nil && !errors.Is(readErr, fs.ErrNotExist):
		t.inForce = nil // a file that cannot be read may hold any revocation
	case parseErr == nil && doc.mistake == nil, t.recognises(doc, text):
		t.narrow(doc, text)
	}
	return t.inForce, err
}

// recognises reports whether a broken text shows any caller or credential in force.
// If not, it is no edit of this file, and says nothing of what was meant.
func (t *Tracker) recognises(doc *Document, text []byte) bool {
	mentioned := mentionedIn(text)
	return slices.ContainsFunc(t.inForce, func(c Caller) bool {
		return doc.names[strings.ToLower(c.Name)] != 0 || slices.ContainsFunc(c.Credentials, mentioned)
	})
}

// narrow applies only what a file takes away.
func (t *Tracker) narrow(doc *Document, text []byte) {
	mentioned := mentionedIn(text)
	edits := make(map[string]Caller, len(doc.callers))
	for _, c := range doc.callers {
		edits[strings.ToLower(c.Name)] = c
	}
	t.inForce = slices.Clone(t.inForce)
	for i, c := range t.inForce {
		c.Credentials = slices.DeleteFunc(slices.Clone(c.Credentials), func(c Credential) bool { return !mentioned(c) })
		if edited, valid := edits[strings.ToLower(c.Name)]; valid {
			c = intersect(c, edited, t.defaults)
		}
		t.inForce[i] = c
	}
}

var (
	comment = regexp.MustCompile(`(^|\s)#.*`)
	hashes  = regexp.MustCompile(`[0-9a-f]{64}`)
)

// mentionedIn tells which credentials a text still holds, whether or not it is YAML.
func mentionedIn(text []byte) func(Credential) bool {
	text = comment.ReplaceAll(normalize(text), nil)
	found := map[string]bool{}
	for _, hash := range hashes.FindAll(bytes.ToLower(text), -1) {
		found[string(hash)] = true
	}
	return func(c Credential) bool {
		return found[fmt.Sprintf("%x", c.ID)] || c.Kind == OAuth && bytes.Contains(text, []byte(c.Subject))
	}
}

// intersect returns what both versions of a caller allow.
func intersect(old, edited Caller, defaults access.Limits) Caller {
	both := Caller{Name: old.Name, Tools: old.Tools & edited.Tools, TextOnly: old.TextOnly || edited.TextOnly}
	for _, limit := range access.EachLimit {
		limit.Set(&both.Overrides, min(limit.Get(old.Overrides.Or(defaults)), limit.Get(edited.Overrides.Or(defaults))))
	}
	for _, c := range old.Credentials {
		i := slices.IndexFunc(edited.Credentials, func(e Credential) bool { return e.ID == c.ID && e.Kind == c.Kind })
		if i < 0 {
			continue
		}
		if c.outlasts(edited.Credentials[i]) {
			c.Expires = edited.Credentials[i].Expires
		}
		both.Credentials = append(both.Credentials, c)
	}
	return both
}
