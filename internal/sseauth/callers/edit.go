package callers

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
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
		text, err := doc.encode()
		if err != nil {
			return err
		}
		result, err := decode(string(text))
		if err != nil {
			return err
		}
		e = result.find(name)
		saved = e.Caller
		return e.mistake
	})
	return saved, err
}

// Revoke removes every credential of a caller, even if its entry has a mistake.
// An entry that repeats its name or a credential loses its credentials too, or
// the revocation would mend that entry and put it in force.
func Revoke(ctx context.Context, path, name string) error {
	return update(ctx, path, func(doc *document) error {
		revoked := doc.find(name)
		if revoked == nil {
			return NoCaller(name)
		}
		revoked.removeCredentials()
		return nil
	})
}

// readForEdit takes a file that is missing or empty as one with no caller yet.
func readForEdit(path string) (*document, error) {
	saved, err := Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text := normalize(saved)
	if strings.Contains(text, "\uFFFD") {
		return nil, errors.New("it is not UTF-8, and would be garbled: save it as UTF-8")
	}
	doc, err := decode(text)
	if errors.Is(err, errEmpty) {
		return decode(strings.TrimSpace(text + "\n" + EmptyFile))
	}
	return doc, err
}

func (d *document) encode() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&d.tree), encoder.Close())
	if out.Len() > maxFileBytes {
		return nil, errTooLarge
	}
	return out.Bytes(), err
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
	root := d.tree.Content[0]
	if indexOf(root, "callers") < 0 {
		root.Content = append(root.Content, scalar("callers"), new(yaml.Node))
	}
	i := indexOf(root, "callers")
	key, all := root.Content[i], root.Content[i+1]
	if len(d.entries) == 0 {
		key.HeadComment = takeComments(key, all)
		*all = yaml.Node{Kind: yaml.MappingNode}
	}
	e := &entry{Caller: Caller{Name: name}, key: scalar(name), body: new(yaml.Node)}
	all.Content = append(all.Content, e.key, e.body)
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

// store writes the entry afresh. Its comments move above its name.
func (e *entry) store() error {
	stored := storedEntry{Tools: ToolWords(e.Tools), Limits: e.Overrides, TextOnly: e.TextOnly}
	for _, c := range e.Credentials {
		item := storedCredential{
			Created: c.Created.UTC().Truncate(time.Second), Expires: c.Expires.UTC().Truncate(time.Second),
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

// removeCredentials empties the entry and its twins. It leaves their other lines as they
// are: a faulty entry that was written afresh would lose the restriction that it misspells.
func (e *entry) removeCredentials() {
	e.key.HeadComment = takeComments(e.key, e.body)
	var kept []*yaml.Node
	if e.body.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(e.body.Content, 2) {
			if !slices.ContainsFunc(pair, holdsCredential) {
				kept = append(kept, pair...)
			}
		}
	}
	*e.body = yaml.Node{Kind: yaml.MappingNode, Content: kept}

	twins := e.twins
	e.twins = nil // they lead back here
	for _, twin := range twins {
		twin.removeCredentials()
	}
}

var credentialKey = regexp.MustCompile(`(?i)^(credentials|(token|path)_sha256|oauth_subject)$`)

// holdsCredential also finds one under a misspelt key, which mending the key would bring back.
func holdsCredential(node *yaml.Node) bool {
	return credentialKey.MatchString(node.Value) || slices.ContainsFunc(node.Content, holdsCredential)
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// takeComments removes the comments from these nodes and all that they hold, and returns them.
func takeComments(nodes ...*yaml.Node) string {
	var comments []string
	for _, node := range nodes {
		comments = append(comments, node.HeadComment, node.LineComment, takeComments(node.Content...), node.FootComment)
		node.HeadComment = ""
		node.LineComment = ""
		node.FootComment = ""
	}
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}
