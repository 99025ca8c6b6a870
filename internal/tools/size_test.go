package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"aipibridge/internal/access"
	"aipibridge/internal/standin"
)

// bulkyText draws up to this many characters, of kinds that grow differently when encoded.
func bulkyText(most int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		character := rapid.SampledFrom([]string{"a", "é", "門", "🔑", `"`, "\x01", "\n", "\u2028"}).Draw(t, "character")
		return "x" + strings.Repeat(character, rapid.OneOf(rapid.IntRange(0, most-1), rapid.Just(most-1)).Draw(t, "length"))
	})
}

func drawCaller(t *rapid.T, r *rig) caller {
	c := r.caller(room(rapid.OneOf(rapid.Just(access.MinResultBytes), rapid.IntRange(access.MinResultBytes, 9000)).Draw(t, "room")))
	c.grant.TextOnly = rapid.Bool().Draw(t, "text only")
	c.overhead = rapid.SampledFrom([]int{60, 480}).Draw(t, "overhead") // the most is a long id and the newest revision
	return c
}

// callWithinLimit adds unknown arguments, whose names take room too.
func (c caller) callWithinLimit(t *rapid.T, tool, arguments string) result {
	t.Helper()
	for i, name := range rapid.SliceOfN(bulkyText(50), 0, 7).Draw(t, "unknown") {
		arguments = "{" + encode(fmt.Sprint(i, name)) + ":1," + arguments[1:]
	}
	got := c.call(tool, arguments)
	if limit := c.grant.Meter.Limits().ResultBytes; len(got.encoded)+c.overhead > limit || got.outcome == "no_result" {
		t.Fatalf("%d bytes, with room for %d: %v", len(got.encoded), limit, got)
	}
	if strings.ContainsRune(got.text, '\uFFFD') {
		t.Fatalf("a character is torn: %v", got)
	}
	return got
}

func TestNoResultExceedsTheSizeLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	for name, property := range map[string]func(*rapid.T, caller){
		"chat": func(t *rapid.T, c caller) {
			answer := bulkyText(12000).Draw(t, "answer")
			r.answer(chat, `{"response":`+encode(answer)+`}`)
			got := c.callWithinLimit(t, chat, usualArguments[chat]).want(t, "ok")
			if kept, _, wasCut := strings.Cut(got.text, "… [cut]"); !strings.HasPrefix(got.text, answer) && (!wasCut || kept == "" || !strings.HasPrefix(answer, kept)) {
				t.Fatalf("neither the answer nor its marked start: %v", got)
			}
		},
		"docs": func(t *rapid.T, c caller) {
			var results []string
			for _, content := range rapid.SliceOfN(bulkyText(3000), 1, 8).Draw(t, "passages") {
				results = append(results, `{"heading":`+encode(bulkyText(200).Draw(t, "heading"))+`,"content":`+encode(content)+`}`)
			}
			r.answer(docs, `{"ok":true,"results":[`+strings.Join(results, ",")+`]}`)
			got := c.callWithinLimit(t, docs, usualArguments[docs]).want(t, "ok", "\n\n1. x")
			if missing := min(len(results), 5) - strings.Count(got.text, ". x"); missing != 0 {
				got.want(t, "ok", fmt.Sprintf("The other %d did not fit", missing))
			}
		},
		"dice": func(t *rapid.T, c caller) {
			r.answer(roll, `{"ok":true,"data":{"total":7,"rolls":`+encode(slices.Repeat([]int{1000}, rapid.IntRange(0, 2000).Draw(t, "rolls")))+`}}`)
			c.callWithinLimit(t, roll, `{"notation":"d6`+strings.Repeat("+1", 31)+`"}`).want(t, "ok", ": 7.")
		},
		"create, and its repeat": func(t *rapid.T, c caller) {
			r.answer(create, `{"ok":true,"data":{"task_id":"`+otherID+`"}}`)
			arguments := `{"due_date":"2077-09-29 15:00","labels":` + encode([]string{bulkyText(255).Draw(t, "label")}) + `,"title":` + encode(bulkyText(255).Draw(t, "title")) + `}`
			c.callWithinLimit(t, create, arguments).want(t, "ok", otherID[:8])
			c.callWithinLimit(t, create, arguments).want(t, "ok", otherID[:8], "is a repeat")
		},
		"the longest failures": func(t *rapid.T, c caller) {
			r.answer(complete, `{"ok":false,"error":":database_unavailable","code":"validation_error"}`)
			c.callWithinLimit(t, complete, usualArguments[complete]).want(t, unknown)
			c.callWithinLimit(t, complete, usualArguments[complete]).want(t, unknown, "not sent again before")
			c.callWithinLimit(t, search, `{"query":"a","status":"ajar"}`).want(t, invalid, "deleted")
		},
		"a task with every caveat": func(t *rapid.T, c caller) {
			text := bulkyText(2000).Draw(t, "text")
			stored := encode(task{taskID, text, text, text, text, text, []string{text, text}, text})
			r.answer(list, `{"ok":true,"data":{"total_count":9,"offset":0,"tasks":[7,`+stored+`]}}`)
			c.callWithinLimit(t, search, `{"query":"*"}`).want(t, "ok", taskID[:8], "ignored the paging", "1 task could not be read")
			c.callWithinLimit(t, complete, `{"title":"x"}`).want(t, ambiguous, "could not be read to its end")
		},
		"the labels in use, for a period": func(t *rapid.T, c caller) {
			stored := numberedTasks(7)
			for i := range stored {
				stored[i].Labels = []string{fmt.Sprint("gate ", i, bulkyText(250).Draw(t, "label"))}
			}
			r.army.Intercept(standin.SubjectList, pager{}.serve(stored))
			c.callWithinLimit(t, list, `{"label":"gate","due_on":"next week","due_by":"next month"}`).want(t, "ok", "Today is", "Labels of open tasks")
		},
		"candidates": func(t *rapid.T, c caller) {
			stored := numberedTasks(7)
			for i := range stored {
				stored[i].Title, stored[i].Labels = "gate "+bulkyText(250).Draw(t, "title"), []string{bulkyText(255).Draw(t, "label")}
			}
			r.army.Intercept(standin.SubjectList, pager{}.serve(stored))
			c.callWithinLimit(t, complete, `{"title":"gate"}`).want(t, notFound, " id 0000000")
		},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) { property(t, drawCaller(t, r)) }))
	}
}

func TestWhatFitsIsNotCut(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	stored := numberedTasks(500)
	stored[0].Title = strings.Repeat("🔑", 255)
	r.army.Intercept(standin.SubjectList, pager{}.serve(stored))
	whole := r.caller(room(access.MaxResultBytes)).call(list, `{"limit":500}`).want(t, "ok", "500 tasks:", stored[0].Title+" id ")
	size := len(whole.encoded) + r.caller().overhead
	r.caller(room(size)).call(list, `{"limit":500}`).want(t, "ok", whole.text)
	r.caller(room(size-1)).call(list, `{"limit":500}`).want(t, "ok", "Tasks 1 to 499 of 500:", "offset 499.")
}
