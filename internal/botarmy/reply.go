package botarmy

import (
	"errors"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// A reply is Bot Army's envelope around a subject's own fields. Production has put
// one envelope inside another, so a reply's data is a reply too.
type reply[Fields any] struct {
	verdict
	Fields Fields           `json:",embed"`
	Data   contents[Fields] `json:"data"`
}

// contents are an object, or for some responders a bare text or array.
type contents[Fields any] struct {
	object *reply[Fields]
	other  jsontext.Value
}

const deepestEnvelope = 4

func (c *contents[Fields]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	switch {
	case d.PeekKind() != '{':
		return json.UnmarshalDecode(d, &c.other)
	case d.StackDepth() > deepestEnvelope:
		return errors.New("too many envelopes")
	}
	return json.UnmarshalDecode(d, &c.object)
}

// One badly encoded character does not spoil a reply: it becomes U+FFFD.
var lenientText = jsontext.AllowInvalidUTF8(true)

// decode fails unless the body is well formed and no envelope in it refuses or has a
// status other than those accepted. That alone is not success, which needs evidence.
func decode[Fields any](body []byte, subject string, accepted status) (*reply[Fields], *outcome.Failure) {
	r := new(reply[Fields])
	if json.Unmarshal(body, r, lenientText) != nil {
		return nil, outcome.Fail(outcome.BadReply, "Bot Army's reply is empty or malformed")
	}
	return r, r.check(subject, accepted)
}

func (r *reply[Fields]) check(subject string, accepted status) *outcome.Failure {
	for layer := range r.layers() {
		if failed := layer.verdict.check(subject, accepted); failed != nil {
			return failed
		}
	}
	return nil
}

// layers yields the envelopes from the outside in.
func (r *reply[Fields]) layers() iter.Seq[*reply[Fields]] {
	return func(yield func(*reply[Fields]) bool) {
		for layer := r; layer != nil; layer = layer.Data.object {
			if !yield(layer) {
				return
			}
		}
	}
}

// core returns the innermost envelope, whose data is the responder's own.
func (r *reply[Fields]) core() *reply[Fields] {
	for r.Data.object != nil && r.Data.object.saysOK() && r.Data.object.hasData() {
		r = r.Data.object
	}
	return r
}

func (r *reply[Fields]) hasData() bool { return r.Data.object != nil || r.Data.other != nil }

// data returns the fields under "data" of a reply that says ok, or nil.
func (r *reply[Fields]) data() *Fields {
	if object := r.core().Data.object; object != nil && r.saysOK() {
		return &object.Fields
	}
	return nil
}

// noEvidence is for a reply that neither refuses nor holds what success needs.
func noEvidence(needed string) *outcome.Failure {
	return outcome.Fail(outcome.BadReply, "Bot Army's reply does not hold "+needed)
}
