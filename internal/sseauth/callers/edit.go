package callers

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"aipibridge/internal/access"

	"go.yaml.in/yaml/v3"
)

// Add gives a new or revoked caller one credential, and returns its secret
// unless that is an OAuth account. Zero for granted means every tool, or for a
// secret path the read-only ones, and never more than a revoked caller had.
func (d *Document) Add(name string, granted access.Set, c Credential) (secret string, err error) {
	if err := cmp.Or(d.mistake, checkName(name)); err != nil {
		return "", err
	}
	existing, _ := d.Caller(name) // zero for a new one
	if len(existing.Credentials) > 0 {
		return "", fmt.Errorf("%s already has a credential: use `bridge token rotate`, or revoke it first", existing.Name)
	}
	if granted == 0 {
		if granted = cmp.Or(existing.Tools, access.All); c.Kind == Path {
			granted &= access.ReadOnly
		}
	}
	if granted == 0 {
		return "", fmt.Errorf("%s has no read-only tool: name the tools that its secret path may use", existing.Name)
	}
	if line, taken := d.ids[AccountID(c.Issuer, c.Subject)]; taken {
		return "", fmt.Errorf("this account is already on line %d: each belongs to one caller", line)
	}
	body := d.body(name)
	if granted != existing.Tools {
		put(body, "tools", flowList(ToolWords(granted)))
	}
	secret = issue(body, c)
	return secret, d.reread()
}

// A Change says what to alter of a caller. A zero field alters nothing.
type Change struct {
	Tools    access.Set
	Limits   access.Limits
	Reset    []access.Limit // these go back to the bridge's setting
	TextOnly *bool
}

// Set alters a caller's tools and limits, and leaves its credentials alone.
// What it resets stays in the file as a word, so that the loss of a last line
// is not taken for a half-written file.
func (d *Document) Set(name string, change Change) error {
	if _, err := d.Caller(name); d.mistake != nil || err != nil {
		return cmp.Or(d.mistake, err)
	}
	body := d.body(name)
	if change.Tools != 0 {
		put(body, "tools", flowList(ToolWords(change.Tools)))
	}
	for _, limit := range access.EachLimit {
		if value := limit.Get(change.Limits); value != 0 {
			if err := limit.Check(limit.Key, value); err != nil {
				return err
			}
			put(body, limit.Key, bare(limit.Format(value)))
		}
	}
	for _, limit := range change.Reset {
		if has(body, limit.Key) {
			put(body, limit.Key, bare(useDefault))
		}
	}
	if on := change.TextOnly; on != nil && (*on || has(body, "text_only")) {
		put(body, "text_only", bare(strconv.FormatBool(*on)))
	}
	return d.reread()
}

// A Rotation says how a secret is replaced.
type Rotation struct {
	Now     time.Time
	Overlap time.Duration // how much longer the old secrets work, at most
	Expires *time.Time    // zero for never; nil gives the new secret as long as the old one had
}

// Rotate gives a caller a new secret of the kind that it has, and drops its expired ones.
func (d *Document) Rotate(name string, r Rotation) (secret string, err error) {
	caller, err := d.Caller(name)
	if err := cmp.Or(d.mistake, err); err != nil {
		return "", err
	}
	next, err := successor(caller, r)
	if err != nil {
		return "", err
	}
	body := d.body(name)
	list, end := block(body, "credentials", yaml.SequenceNode), r.Now.Add(r.Overlap)
	for i, old := range slices.Backward(caller.Credentials) {
		switch {
		case old.Kind == OAuth:
		case r.Overlap == 0 || old.Expired(r.Now):
			removeItem(body, "credentials", i)
		case !old.Expired(end):
			put(list.Content[i], "expires", timestamp(end))
		}
	}
	secret = issue(body, next)
	return secret, d.reread()
}

func successor(caller Caller, r Rotation) (Credential, error) {
	var newest Credential
	for _, c := range caller.Credentials {
		if c.Kind == OAuth {
			continue
		}
		if newest.Kind != "" && newest.Kind != c.Kind {
			return c, fmt.Errorf("%s has both a token and a secret path: give each a caller of its own", caller.Name)
		}
		newest = c
	}
	next := Credential{Kind: newest.Kind, Created: r.Now}
	switch {
	case newest.Kind == "":
		return next, fmt.Errorf("%s has no secret to rotate: `bridge token new` makes one for a revoked caller", caller.Name)
	case r.Expires != nil:
		next.Expires = *r.Expires
	case newest.Expires.IsZero():
	case newest.Created.IsZero() || !newest.Created.Before(newest.Expires):
		return next, errors.New("the file does not say how long the old secret lasted: pass --expires")
	default:
		next.Expires = r.Now.Add(newest.Expires.Sub(newest.Created))
	}
	return next, nil
}

// Revoke removes every credential of a caller. Its tools, limits and comments stay.
func (d *Document) Revoke(name string) error {
	caller, err := d.Caller(name)
	if err != nil {
		return err
	}
	for i := range slices.Backward(caller.Credentials) {
		removeItem(d.body(name), "credentials", i)
	}
	return d.reread()
}

// reread brings the values in step with the tree, so that one edit can follow another.
func (d *Document) reread() error {
	d.callers, d.mistake = nil, nil
	clear(d.names)
	clear(d.ids)
	return d.readRoot(d.tree.Content[0])
}

// Caller finds a caller by its name in any case.
func (d *Document) Caller(name string) (Caller, error) {
	i := slices.IndexFunc(d.callers, func(c Caller) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return Caller{}, cmp.Or(d.mistake, fmt.Errorf("no caller is named %.60q: see `bridge token list`", redact(name)))
	}
	return d.callers[i], nil
}

func (d *Document) body(name string) *yaml.Node {
	return block(block(d.tree.Content[0], "callers", yaml.MappingNode), name, yaml.MappingNode)
}

// issue adds c to a caller's entry, with a new secret unless it is an account.
func issue(body *yaml.Node, c Credential) (secret string) {
	item := &yaml.Node{Kind: yaml.MappingNode}
	put(item, "created", timestamp(c.Created))
	if !c.Expires.IsZero() {
		put(item, "expires", timestamp(c.Expires))
	}
	if c.Kind == OAuth {
		subject := scalar(c.Subject)
		subject.Style = yaml.DoubleQuotedStyle // or its first half would be another account
		put(item, "oauth_issuer", scalar(c.Issuer))
		put(item, "oauth_subject", subject)
	} else {
		secret = newSecret(c.Kind)
		hash := Hash(secret)
		put(item, string(c.Kind)+"_sha256", scalar(hex.EncodeToString(hash[:])))
	}
	list := block(body, "credentials", yaml.SequenceNode)
	list.Content = append(list.Content, item)
	return secret
}

// restrictionsFirst orders an entry so that no first part of it grants more than
// the whole: limits come before credentials, and an expiry before its hash.
func restrictionsFirst(body *yaml.Node) {
	moveLast(body, "credentials")
	if _, list := entry(body, "credentials"); list != nil {
		for _, item := range list.Content {
			moveLast(item, "token_sha256", "path_sha256", "oauth_subject")
		}
	}
}
