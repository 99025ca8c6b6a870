package callers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"aipibridge/internal/access"
)

// A file that is cut short can be valid YAML, and the very same bytes as one
// whose last lines a person deleted. Only its last entry can have lost a
// restriction that way. So a restriction that vanishes from the end of the file
// stays in force until the file lifts it in words, as with `expires: never`.

// A history holds each entry as it was last seen whole. It keeps those that have
// left the file, since a slow writer brings them back line by line.
type history struct {
	callers     map[string]seen[Caller] // by lower-case name
	credentials map[[sha256.Size]byte]seen[Credential]
	inDoubt     map[string]bool // adding a caller after these does not make them whole
}

type seen[T any] struct {
	value T
	node  *yaml.Node
}

func newHistory() history {
	return history{map[string]seen[Caller]{}, map[[sha256.Size]byte]seen[Credential]{}, map[string]bool{}}
}

// restoreCutOff puts back into a valid document the restrictions that its end may
// have cut off, and names the first. midLine says that no line break ends the file.
func (h history) restoreCutOff(doc *Document, midLine bool, defaults access.Limits) (err error) {
	_, entries := entry(doc.tree.Content[0], "callers")
	for i := range doc.callers {
		caller, body := &doc.callers[i], resolve(entries.Content[2*i+1])
		name := strings.ToLower(caller.Name)
		var lostLimit, lostExpiry string
		if i == len(doc.callers)-1 || h.inDoubt[name] {
			lostLimit = h.restoreLimits(caller, body, midLine, defaults)
			lostExpiry = h.restoreCredentials(caller, body, midLine)
		}
		if lostLimit == "" {
			h.callers[name] = seen[Caller]{*caller, body}
		}
		if lostExpiry == "" {
			h.rememberCredentials(caller, body)
		}
		lost := cmp.Or(lostExpiry, lostLimit)
		if h.inDoubt[name] = lost != ""; lost != "" && len(caller.Credentials) > 0 && err == nil {
			err = fmt.Errorf("the entry of %s has lost its end, as in a half-written file, so the old restriction stays: restore it, or write `%s`", caller.Name, lost)
		}
	}
	return err
}

// restoreLimits returns the line that would lift a limit that it restored.
func (h history) restoreLimits(caller *Caller, body *yaml.Node, midLine bool, defaults access.Limits) (remedy string) {
	old, known := h.callers[strings.ToLower(caller.Name)]
	if !known {
		return ""
	}
	if old.value.TextOnly && cutOff("text_only", old.node, body, midLine) {
		caller.TextOnly, remedy = true, "text_only: false"
	}
	for _, limit := range access.EachLimit {
		was, is := limit.Get(old.value.Overrides.Or(defaults)), limit.Get(caller.Overrides.Or(defaults))
		if was < is && cutOff(limit.Key, old.node, body, midLine) {
			limit.Set(&caller.Overrides, was)
			remedy = limit.Key + ": " + useDefault
		}
	}
	return remedy
}

// restoreCredentials returns the line that would lift an expiry that it restored,
// or admit an account that it left out.
func (h history) restoreCredentials(caller *Caller, body *yaml.Node, midLine bool) (remedy string) {
	if len(caller.Credentials) == 0 || !strings.EqualFold(lastKey(body), "credentials") {
		return ""
	}
	_, list := entry(body, "credentials")
	i := len(caller.Credentials) - 1
	last, item := &caller.Credentials[i], resolve(list.Content[i])
	if old, known := h.credentials[last.ID]; known {
		if last.outlasts(old.value) && cutOff("expires", old.node, item, midLine) {
			last.Expires, remedy = old.value.Expires, "expires: "+never
		}
		return remedy
	}
	for _, old := range h.credentials {
		if cutMidLine("oauth_subject", old.node, item, midLine) {
			caller.Credentials = caller.Credentials[:i]
			return fmt.Sprintf("oauth_subject: %q", last.Subject)
		}
	}
	return ""
}

func (h history) rememberCredentials(caller *Caller, body *yaml.Node) {
	_, list := entry(body, "credentials")
	for i, c := range caller.Credentials {
		if c.Expires.IsZero() && c.Kind != OAuth {
			delete(h.credentials, c.ID) // it has nothing to lose
		} else {
			h.credentials[c.ID] = seen[Credential]{c, resolve(list.Content[i])}
		}
	}
}

// cutOff reports whether ending the file early could have taken a key, or the end
// of its value, from a mapping. It could not if a key that followed is still there.
func cutOff(name string, old, now *yaml.Node, midLine bool) bool {
	if now.Style == yaml.FlowStyle {
		return false // its closing brace is there
	}
	for i := len(old.Content) - 2; i >= 0 && !has(now, old.Content[i].Value); i -= 2 {
		if strings.EqualFold(old.Content[i].Value, name) {
			return true
		}
	}
	return cutMidLine(name, old, now, midLine)
}

func cutMidLine(name string, old, now *yaml.Node, midLine bool) bool {
	_, was := entry(old, name)
	_, is := entry(now, name)
	return midLine && was != nil && strings.EqualFold(lastKey(now), name) && is.Style == 0 && now.Style == 0 &&
		len(is.Value) < len(was.Value) && strings.HasPrefix(was.Value, is.Value)
}

func lastKey(mapping *yaml.Node) string { return mapping.Content[len(mapping.Content)-2].Value }
