package backend

import (
	"fmt"
	"strconv"
	"strings"

	"aipibridge/internal/standin"
)

// A Vocabulary is the words that a job's text is made of.
type Vocabulary []string

// Texts from both have about the same length in bytes.
var (
	ASCII    = Vocabulary(strings.Fields("oil the garden gate and order new hinges before winter then call about a spare key"))
	NonASCII = Vocabulary(strings.Fields("给 花园 的门 上油 Türangeln bestellen до зимы κλειδί 鍵を 頼む 🔑 café مفتاح"))
)

// text returns at least size bytes of whole words. The seed picks the first.
func (v Vocabulary) text(seed, size int) string {
	var text strings.Builder
	for i := seed; text.Len() <= size; i++ {
		text.WriteString(v[i%len(v)] + " ")
	}
	return strings.TrimSpace(text.String())
}

// Roll throws this many dice.
func Roll(dice int) *Job {
	want := fields{Notation: fmt.Sprintf("%dd6", dice)}
	for i := range dice {
		want.Rolls = append(want.Rolls, 6-i%6)
		want.Total += 6 - i%6
	}
	answer := success(fmt.Sprintf(`{"notation":%q,"rolls":%s,"modifier":0,"total":%d}`, want.Notation, encode(want.Rolls), want.Total))
	job := steady("random_roll", fmt.Sprintf(`{"notation":%q}`, want.Notation),
		Expectation{want, []string{strconv.Itoa(want.Total)}}, map[string]reply{standin.SubjectRoll: always(answer)})
	job.raw = answer
	return job
}

// Docs finds this many passages.
func Docs(count int, words Vocabulary) *Job {
	var found []string
	var want Expectation
	for i := range count {
		p := passage{words.text(i, 16), words.text(i+1, 450)}
		found = append(found, fmt.Sprintf(`{"id":%q,"heading":%s,"content":%s,"summary":null}`, uuidOf(p.Title), encode(p.Title), encode(p.Content)))
		want.Fields.Results = append(want.Fields.Results, p)
		want.phrases = append(want.phrases, p.Title, p.Content)
	}
	answer := fmt.Appendf(nil, `{"ok":true,"count":%d,"results":[%s]}`, count, strings.Join(found, ","))
	question := words.text(0, 20)
	job := steady("internal_docs_query", "", want, map[string]reply{standin.SubjectDocs: always(answer)})
	job.Arguments = func(n int64) []byte { return fmt.Appendf(nil, `{"query":"%s %d","limit":%d}`, question, n, count) }
	return job
}

// Chat is answered at once, with this many bytes.
func Chat(size int, words Vocabulary) *Job {
	answer, question := words.text(0, size), words.text(1, 30)
	job := steady("bridge_chat", "", Expectation{phrases: []string{answer}},
		map[string]reply{standin.SubjectChat: always(success(`{"response":` + string(encode(answer)) + `}`))})
	job.Arguments = func(n int64) []byte { return fmt.Appendf(nil, `{"query":"%s %d"}`, question, n) }
	return job
}

// Usual returns a job of everyday size for each tool, in the order of the catalogue.
func Usual() []*Job {
	return []*Job{Chat(500, ASCII), List(20, ASCII), Create(200, ASCII, ""), CompleteByID(), Search(30, ASCII), Docs(5, ASCII), Roll(2)}
}
