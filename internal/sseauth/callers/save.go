package callers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"
)

const (
	lockTimeout = 30 * time.Second

	newFile = "# Who may call the AIPI bridge. Edit it here or with `bridge token`; changes apply at once.\n" +
		"version: " + formatVersion + "\n"
)

// Create makes a file that has no caller yet, unless there is a file at path.
func Create(ctx context.Context, path string) error {
	return update(ctx, path, func(text []byte) ([]byte, error) {
		if len(text) == 0 {
			return []byte(newFile), nil
		}
		return text, nil
	})
}

// Edit lets change alter the caller with this name in the file at path, which
// it creates if need be. It returns that caller as saved.
func Edit(ctx context.Context, path, name string, change func(*Document) error) (saved Caller, err error) {
	err = update(ctx, path, func(text []byte) (edited []byte, err error) {
		edited, saved, err = rewrite(text, name, change)
		return edited, err
	})
	return saved, err
}

// update replaces the file's text. A reader sees the old file or the new one,
// and updates made at the same time all take effect.
func update(ctx context.Context, path string, change func([]byte) ([]byte, error)) (err error) {
	defer func() { err = inFile(path, err) }()
	target, err := filepath.EvalSymlinks(path) // so that a link stays a link
	if errors.Is(err, fs.ErrNotExist) {
		target, err = path, os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}

	// The lock is on the folder: the file is about to be replaced, and a lock
	// file that root made would shut out the bridge's own user.
	lock := flock.New(filepath.Dir(target), flock.SetFlag(os.O_RDONLY))
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("its folder cannot be locked against other commands: %w", err)
	}
	defer lock.Close()

	text, err := Read(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	edited, err := change(text)
	if err != nil || bytes.Equal(edited, text) {
		return err
	}
	return replace(target, edited)
}

func rewrite(text []byte, name string, change func(*Document) error) ([]byte, Caller, error) {
	text = normalize(text)
	if before, _, found := bytes.Cut(text, []byte("\uFFFD")); found {
		return nil, Caller{}, lineError{bytes.Count(before, []byte("\n")) + 1, "this is not UTF-8, and would be garbled: save the file as UTF-8"}
	}
	doc, err := parseDocument(text)
	if errors.Is(err, errEmpty) {
		doc, err = parseDocument(bytes.TrimSpace(fmt.Appendf(nil, "%s\n%s", text, newFile)))
	}
	others, valid := doc.allBut(name), doc.mistake == nil
	if err == nil {
		err = change(doc)
	}
	if err != nil {
		return nil, Caller{}, err
	}
	restrictionsFirst(doc.body(name))
	repair(&doc.tree)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&doc.tree), encoder.Close()); err != nil {
		return nil, Caller{}, err
	}
	if out.Len() > maxFileBytes {
		return nil, Caller{}, errTooLarge
	}

	// An alias can make a change to one caller reach another.
	after, err := parseDocument(out.Bytes())
	if err != nil || valid && after.mistake != nil || !reflect.DeepEqual(others, after.allBut(name)) {
		return nil, Caller{}, fmt.Errorf("%s cannot be changed without harm to the rest: write its entry in plain YAML, with no anchor, alias or braces", name)
	}
	saved, err := after.Caller(name)
	return out.Bytes(), saved, err
}

func (d *Document) allBut(name string) (others []Caller) {
	for _, c := range d.callers {
		if !strings.EqualFold(c.Name, name) {
			others = append(others, c)
		}
	}
	return others
}

// replace keeps the file's owner. After `sudo bridge token revoke`, a file of
// root's would be closed to the bridge, and the token would go on working.
func replace(path string, text []byte) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithStaticPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it only removes what a failure left
	if old, err := os.Stat(path); err == nil {
		owner := old.Sys().(*syscall.Stat_t)
		group := int(owner.Gid)
		if old.Mode().Perm()&0o040 == 0 {
			group = -1 // it grants nothing, and the owner may not be in it
		}
		if err := pending.Chown(int(owner.Uid), group); err != nil {
			return fmt.Errorf("its owner and group cannot be kept: run the command as its owner, or with sudo: %w", err)
		}
	}
	if _, err := pending.Write(text); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
