package setup

import (
	"crypto/sha256"
	"encoding/hex"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A record holds a hash of what set-up last wrote or started, by name. With it, a
// later run can tell an edit from its own text, and restarts only what has changed.
type record map[string]string

func recordPath() string { return inConfigDir(".setup.json") }

// readRecord is empty if the file is lost, which costs one restart and no edit.
func readRecord() record {
	text, _ := os.ReadFile(recordPath())
	r := record{}
	if json.Unmarshal(text, &r) != nil || r == nil {
		return record{}
	}
	return r
}

func (r record) holds(name string, texts ...[]byte) bool { return r[name] == hash(texts) }

func (s *installer) remember(name string, texts ...[]byte) error {
	if s.DryRun || s.record.holds(name, texts...) {
		return nil
	}
	s.record[name] = hash(texts)
	text, err := json.Marshal(s.record, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return save(recordPath(), text, 0o600)
}

func hash(texts [][]byte) string {
	sum := sha256.New()
	for _, text := range texts {
		sum.Write(text)
	}
	return hex.EncodeToString(sum.Sum(nil))
}
