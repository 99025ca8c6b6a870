package callers

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"aipibridge/internal/access"
)

// EmptyFile is the text of a file that has no caller yet.
const EmptyFile = "# Who may call the AIPI bridge. Edit it here or with `aipi-bridge token`; changes apply at once.\nversion: 1\n"

// NoCaller is the error for a name that no entry has.
func NoCaller(name string) error {
	return fmt.Errorf("no caller is named %s: see `aipi-bridge token list`", quote(name))
}

// Edit lets change alter the caller with this name, in any case, and returns it as
// saved. A caller that is not in the file yet comes with no tools.
func Edit(ctx context.Context, path, name string, change func(*Caller) error) (saved Caller, err error) {
	if !namePattern.MatchString(name) {
		return saved, errBadName
	}
	err = update(ctx, path, func(doc *document) error {
		e := doc.find(name)
		if e == nil {
			e = doc.add(name)
		}
		if e.mistake != nil {
			return e.mistake
		}
		if err := change(&e.Caller); err != nil {
			return err
		}
		if err := e.store(); err != nil {
			return err
		}

		// Read the result as a bridge would, which checks that a new account is nobody else's.
		text, err := encodeYAML(&doc.tree)
		if err != nil {
			return err
		}
		result, err := parseDocument(text)
		if err != nil {
			return err
		}
		e = result.find(name)
		saved = e.Caller
		return e.mistake
	})
	return saved, err
}

func (d *document) find(name string) *entry {
	for _, e := range d.entries {
		if strings.EqualFold(e.Name, name) {
			return e
		}
	}
	return nil
}

func (d *document) add(name string) *entry {
	if d.callers == nil {
		d.callers = new(yaml.Node)
		root := d.tree.Content[0]
		root.Content = append(root.Content, scalar("callers"), d.callers)
	}
	e := &entry{Caller: Caller{Name: name}, key: scalar(name), body: new(yaml.Node)}
	if len(d.entries) == 0 { // it is null or {}
		e.key.HeadComment = takeComments(d.callers)
		*d.callers = yaml.Node{Kind: yaml.MappingNode}
	}
	d.callers.Content = append(d.callers.Content, e.key, e.body)
	return e
}

// The fields of a stored entry are in such an order that a file which is cut short
// grants nothing extra: limits above credentials, and an expiry above what it ends.
type storedEntry struct {
	Tools       []string           `yaml:"tools,flow"`
	Limits      access.Limits      `yaml:",inline"`
	TextOnly    bool               `yaml:"text_only,omitempty"`
	Credentials []storedCredential `yaml:"credentials"`
}

type storedCredential struct {
	Created time.Time `yaml:"created,omitempty"`
	Expires time.Time `yaml:"expires,omitempty"`
	Token   string    `yaml:"token_sha256,omitempty"`
	Path    string    `yaml:"path_sha256,omitempty"`
	Subject string    `yaml:"oauth_subject,omitempty"` // not last, since the start of a subject may be another account
	Issuer  string    `yaml:"oauth_issuer,omitempty"`
}

// store writes the entry afresh, and moves its comments above its name. Times keep their
// milliseconds, since only they tell two credentials of a caller apart in the status.
func (e *entry) store() error {
	stored := storedEntry{Tools: ToolWords(e.Tools), Limits: e.Overrides, TextOnly: e.TextOnly}
	for _, c := range e.Credentials {
		item := storedCredential{
			Created: c.Created.UTC().Truncate(time.Millisecond), Expires: c.Expires.UTC().Truncate(time.Millisecond),
			Subject: c.Subject, Issuer: c.Issuer,
		}
		switch c.Kind {
		case Token:
			item.Token = hex.EncodeToString(c.ID[:])
		case Path:
			item.Path = hex.EncodeToString(c.ID[:])
		}
		stored.Credentials = append(stored.Credentials, item)
	}
	e.key.HeadComment = takeComments(e.key, e.body)
	return e.body.Encode(stored)
}
