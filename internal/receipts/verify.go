package receipts

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
func Verify(dir string, expect Expect) (Report, error) {
	files, err := monthFiles(dir)
	if err != nil {
		return Report{}, err
	}
	v := verifier{expect: expect, headFound: expect.Head == ""}
	for i, path := range files {
		if err := v.file(path, i == len(files)-1); err != nil {
			return Report{}, err
		}
	}
	if !v.headFound {
		return Report{}, fmt.Errorf("no record has the hash %s: the journal, which ends at record %d, was cut short or replaced", expect.Head, v.Head.Seq)
	}
	return v.Report, nil
}

// SetAside names the files in which the bridge has kept damage that it found.
func SetAside(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "*"+damagedSuffix+"*") // it fails only on a bad pattern
	return names
}

type verifier struct {
	Report
	expect    Expect
	headFound bool
}

func (v *verifier) file(path string, newest bool) error {
	number := 0
	for raw, err := range linesForward(path) {
		number++
		switch line := trim(raw); {
		case err != nil, len(line) == 0:
		case newest && !bytes.HasSuffix(raw, []byte("\n")) && torn(line):
			v.Torn = true
		default:
			err = v.record(line)
		}
		if err != nil {
			return fmt.Errorf("bad record at %s line %d: %w", path, number, err)
		}
	}
	return nil
}

func (v *verifier) record(line []byte) error {
	r, err := parse(line)
	first := v.First == 0
	switch {
	case err != nil:
		return err
	case !signedBy(line, v.expect.Key):
		return errSignature
	case first && v.expect.Partial:
	case first && r.Seq != 1:
		return fmt.Errorf("the journal begins at record %d, so earlier ones are missing (pass --partial if they were archived)", r.Seq)
	case r.Seq != v.Head.Seq+1:
		return fmt.Errorf("it is record %d where %d belongs: records were removed, repeated or reordered", r.Seq, v.Head.Seq+1)
	case r.Prev != v.Head.Hash:
		return errors.New("it follows another record than the one before it: two journals were spliced")
	}
	if first {
		v.First = r.Seq
	}
	v.Head = Head{r.Seq, hashOf(line)}
	v.headFound = v.headFound || v.expect.Head == v.Head.Hash || v.expect.Head == r.Prev
	return nil
}
