package receipts

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// Expect says what a journal must be.
type Expect struct {
	Key     ed25519.PublicKey
	Head    string // a hash that the chain must still hold; "" for none
	Partial bool   // its oldest records may be missing
}

// Report describes a journal that is sound.
type Report struct {
	First uint64 // the number of its oldest record
	Head  Head
	Torn  bool // it ends in an unfinished line, as a crash leaves it
}

// Verify checks every signature and link in a folder, and names the first record that is bad.
func Verify(dir string, expect Expect) (report Report, err error) {
	paths, err := monthFiles(dir)
	if err != nil {
		return report, err
	}
	headFound := expect.Head == ""
	for l := range readFiles(slices.All(paths), readForward) {
		if l.unfinished && errors.Is(l.err, ErrNotReceipt) && l.path == slices.Max(paths) {
			report.Torn = true
			break
		}
		if report.First == 0 && expect.Partial {
			report.Head = Head{l.Seq - 1, l.Prev}
		}
		if err := l.follows(report.Head, expect.Key); err != nil {
			return report, fmt.Errorf("bad record at %s line %d: %w", l.path, l.number, err)
		}
		report.First = cmp.Or(report.First, l.Seq)
		report.Head = Head{l.Seq, hashOf(l.text)}
		headFound = headFound || expect.Head == report.Head.Hash || expect.Head == l.Prev
	}
	if !headFound {
		err = fmt.Errorf("no record has the hash %s: the journal, which ends at record %d, was cut short or replaced", expect.Head, report.Head.Seq)
	}
	return report, err
}

// follows says why the line is not the record that comes after the head.
func (l *line) follows(head Head, key ed25519.PublicKey) error {
	switch {
	case l.err != nil:
		return l.err
	case !signedBy(l.text, key):
		return errSignature
	case head.Seq == 0 && l.Seq != 1:
		return fmt.Errorf("the journal begins at record %d, so earlier ones are missing (pass --partial if they were archived)", l.Seq)
	case l.Seq != head.Seq+1:
		return fmt.Errorf("it is record %d where %d belongs: records were removed, repeated or reordered", l.Seq, head.Seq+1)
	case l.Prev != head.Hash:
		return errors.New("it follows another record than the one before it: two journals were spliced")
	}
	return nil
}

// SetAside names the files in which the bridge has kept damage that it found.
func SetAside(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "*.damaged-*") // it fails only on a bad pattern
	return names
}
