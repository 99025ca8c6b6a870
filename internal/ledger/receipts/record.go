// Package receipts keeps the journal of writes: JSON lines, a file a month,
// each line signed and chained by hash to the one before it.
package receipts

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	formatVersion = 1

	// The signature is a line's last member, and covers every byte before it.
	signatureOpens = `,"sig":"`
)

// Event says what a receipt attests.
type Event string

// A write is Sending first, and then Done, NotDone or Unknown. Done may follow
// Unknown, and Told follows a late Done once a caller has heard of it.
const (
	Sending Event = "sending"
	Done    Event = "done"
	NotDone Event = "not_done"
	Unknown Event = "unknown"
	Told    Event = "told"
)

// Receipt is one step of one write.
type Receipt struct {
	Event         Event    `json:"event"`
	Caller        string   `json:"caller"`
	Tool          string   `json:"tool"`
	Digest        string   `json:"digest"`
	Aliases       []string `json:"aliases,omitempty"` // digests of other arguments that mean the same
	CorrelationID string   `json:"correlation_id,omitempty"`
	Completes     string   `json:"completes,omitempty"`
	TaskID        string   `json:"task_id,omitempty"`
	Reason        string   `json:"reason,omitempty"`
	Late          bool     `json:"late,omitzero"` // a Done that no caller has heard of
}

// record is a receipt in its place in the chain.
type record struct {
	Version int       `json:"v"`
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Receipt
	Prev string `json:"prev"`
}

// Head is the last record of a chain. Its hash vouches for all before it.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

func hashOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// sign returns the record's line, without a newline.
func (r *record) sign(key ed25519.PrivateKey) []byte {
	object, _ := json.Marshal(r, jsontext.AllowInvalidUTF8(true)) // strings, numbers and the present time always encode
	signed := object[:len(object)-1]
	return fmt.Appendf(nil, `%s%s%x"}`, signed, signatureOpens, ed25519.Sign(key, signed))
}

func signedBy(text []byte, key ed25519.PublicKey) bool {
	signed, rest, _ := bytes.Cut(text, []byte(signatureOpens))
	signature, _ := hex.DecodeString(string(rest)) // it stops at the closing quote
	// Only one spelling counts, so that a line has only one hash.
	return string(rest) == hex.EncodeToString(signature)+`"}` && ed25519.Verify(key, signed, signature)
}

var (
	// ErrNotReceipt is the error of a line that cannot be read as a record.
	ErrNotReceipt = errors.New("it is not a receipt")
	errSignature  = errors.New("its signature does not match: it was changed, or signed with another key")
)

func parse(path string, text []byte) line {
	l := line{path: path, text: trim(text)}
	err := json.Unmarshal(l.text, &l.record)
	if l.Version > formatVersion {
		l.err = fmt.Errorf("it has format version %d, which needs a newer bridge", l.Version)
	} else if err != nil || l.Version < 1 {
		l.err = ErrNotReceipt
	}
	return l
}

// trim removes what an editor or a copy between systems adds around a line.
func trim(text []byte) []byte { return bytes.Trim(text, "\ufeff\r\n") }
