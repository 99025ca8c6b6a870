package tools_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A sizedCaller has a limit on its results, and makes random texts to fill them.
type sizedCaller struct {
	*testbed.Client
	limit    int
	textOnly bool
	random   *rand.Rand
}

// startWithSizeLimits returns callers with the smallest limit, and with others up to a little over the default.
func startWithSizeLimits(t *testing.T) (*callersRig, []sizedCaller) {
	random := rand.New(rand.NewPCG(1, 2))
	callers := make([]sizedCaller, 24)
	entries := map[string]string{}
	for i := range callers {
		c := sizedCaller{limit: pick(random, 1024, 1024+random.IntN(8000)), textOnly: i%2 == 0, random: rand.New(rand.NewPCG(3, uint64(i)))}
		entries[fmt.Sprint("sized", i)] = fmt.Sprintf("tools: all, max_result_bytes: %d, text_only: %t", c.limit, c.textOnly)
		callers[i] = c
	}
	rig := testbed.StartRig(t, testbed.Options{Callers: entries, Unlimited: true})
	for i := range callers {
		callers[i].Client = rig.As(fmt.Sprint("sized", i))
	}
	return &callersRig{Rig: rig}, callers
}

// bulkyText returns up to this many characters, of kinds that grow differently when encoded.
func (c sizedCaller) bulkyText(most int) string {
	character := pick(c.random, "a", "é", "門", "🔑", `"`, "\x01", "\n", "\u2028")
	return "x" + strings.Repeat(character, pick(c.random, c.random.IntN(most), most-1))
}

// callWithinLimit adds unknown arguments and a long request id, which take room too.
func (c sizedCaller) callWithinLimit(t *testing.T, tool, arguments string) rawResult {
	t.Helper()
	for i := range c.random.IntN(8) {
		arguments = "{" + encode(fmt.Sprint(i, c.bulkyText(50))) + ":1," + arguments[1:]
	}
	request := strings.Replace(testbed.CallRequest(1, tool, arguments), `"id":1`, `"id":"`+strings.Repeat("i", pick(c.random, 1, 256))+`"`, 1)
	got := rawResultOf(t, testbed.ParseMessage(t, c.Do(http.MethodPost, "/mcp", request).Body))
	if len(got.raw) > c.limit {
		t.Fatalf("%d bytes, with room for %d: %v", len(got.raw), c.limit, got)
	}
	if strings.ContainsRune(got.Text, '\uFFFD') {
		t.Fatalf("a character is torn: %v", got)
	}
	if c.textOnly && got.data != nil {
		t.Fatalf("a caller with text_only got %v", got)
	}
	return got
}

func TestAResultIsCutToTheSizeLimitAndKeepsWhatMatters(t *testing.T) {
	t.Parallel()
	rig, callers := startWithSizeLimits(t)
	for name, property := range map[string]func(*testing.T, sizedCaller){
		"chat": func(t *testing.T, c sizedCaller) {
			answer := c.bulkyText(12000)
			rig.answer(chat, `{"response":`+encode(answer)+`}`)
			got := c.callWithinLimit(t, chat, usualArguments[chat]).Want(t, "ok")
			if kept, _, wasCut := strings.Cut(got.Text, "… [cut]"); !strings.HasPrefix(got.Text, answer) && (!wasCut || kept == "" || !strings.HasPrefix(answer, kept)) {
				t.Fatalf("neither the answer nor its marked start: %v", got)
			}
		},
		"docs": func(t *testing.T, c sizedCaller) {
			var results []string
			for range 1 + c.random.IntN(8) {
				results = append(results, `{"heading":`+encode(c.bulkyText(200))+`,"content":`+encode(c.bulkyText(3000))+`}`)
			}
			rig.answer(docs, `{"ok":true,"results":[`+strings.Join(results, ",")+`]}`)
			got := c.callWithinLimit(t, docs, usualArguments[docs]).Want(t, "ok", "\n\n1. x")
			if missing := min(len(results), 5) - strings.Count(got.Text, ". x"); missing != 0 {
				got.Want(t, "ok", fmt.Sprintf("The other %d did not fit", missing))
			}
		},
		"dice": func(t *testing.T, c sizedCaller) {
			rig.answer(roll, `{"ok":true,"data":{"total":7,"rolls":`+encode(slices.Repeat([]int{1000}, c.random.IntN(2000)))+`}}`)
			c.callWithinLimit(t, roll, `{"notation":"d6`+strings.Repeat("+1", 31)+`"}`).Want(t, "ok", ": 7.")
		},
		"create, and its repeat": func(t *testing.T, c sizedCaller) {
			rig.answer(create, `{"ok":true,"data":{"task_id":"`+otherID+`"}}`)
			arguments := `{"due_date":"2077-09-29 15:00","labels":` + encode([]string{c.bulkyText(255)}) + `,"title":` + encode(c.bulkyText(255)) + `}`
			c.callWithinLimit(t, create, arguments).Want(t, "ok", otherID[:8])
			c.callWithinLimit(t, create, arguments).Want(t, "ok", otherID[:8], "is a repeat")
		},
		"the longest refusal": func(t *testing.T, c sizedCaller) {
			c.callWithinLimit(t, search, `{"query":"a","status":"ajar"}`).Want(t, invalid, "deleted")
		},
		"a task with every caveat": func(t *testing.T, c sizedCaller) {
			text := c.bulkyText(2000)
			stored := encode(storedTask{taskID, text, text, text, text, text, []string{text, text}, text})
			rig.answer(list, `{"ok":true,"data":{"total_count":9,"offset":0,"tasks":[7,`+stored+`]}}`)
			c.callWithinLimit(t, search, `{"query":"*"}`).Want(t, "ok", taskID[:8], "ignored the paging", "1 task could not be read")
			c.callWithinLimit(t, complete, `{"title":"x"}`).Want(t, ambiguous, "could not be read to its end")
		},
		"the labels in use, for a period": func(t *testing.T, c sizedCaller) {
			stored := numberedTasks(7)
			for i := range stored {
				stored[i].Labels = []string{fmt.Sprint("gate ", i, c.bulkyText(250))}
			}
			rig.Army.Intercept(standin.SubjectList, pager{}.serve(stored))
			c.callWithinLimit(t, list, `{"label":"gate","due_on":"next week","due_by":"next month"}`).Want(t, "ok", "Today is", "Labels of open tasks")
		},
		"candidates": func(t *testing.T, c sizedCaller) {
			stored := numberedTasks(7)
			for i := range stored {
				stored[i].Title, stored[i].Labels = "gate "+c.bulkyText(250), []string{c.bulkyText(255)}
			}
			rig.Army.Intercept(standin.SubjectList, pager{}.serve(stored))
			c.callWithinLimit(t, complete, `{"title":"gate"}`).Want(t, notFound, " id 0000000")
		},
	} {
		t.Run(name, func(t *testing.T) {
			for i, c := range callers {
				c.random = rand.New(rand.NewPCG(uint64(len(name)), uint64(i))) // the same whatever ran before
				property(t, c)
			}
		})
	}
}

func TestTheLongestFailureFitsTheSmallestLimit(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"MAX_RESULT_BYTES": "1024", "TIMEOUT": briefTimeout}})
	rig.Army.Intercept(standin.SubjectComplete, standin.Replace(`{"ok":false,"error":":database_unavailable","code":"validation_error"}`))
	c := sizedCaller{Client: rig.Client(testbed.Token), limit: 1024, random: rand.New(rand.NewPCG(1, 2))}
	c.callWithinLimit(t, complete, usualArguments[complete]).Want(t, unknown)
	c.callWithinLimit(t, complete, usualArguments[complete]).Want(t, unknown, "not sent again before")
}

func TestFollowingTheOffsetLosesNoTaskWhateverTheSizeLimit(t *testing.T) {
	t.Parallel()
	rig, callers := startWithSizeLimits(t)
	for _, c := range slices.Concat(callers, callers) {
		stored := numberedTasks(c.random.IntN(13))
		short := func() string { return pick(c.random, "active", c.bulkyText(300)) }
		for i := range stored {
			stored[i] = storedTask{
				ID: stored[i].ID, Title: c.bulkyText(255), Description: c.bulkyText(400), Status: short(), Priority: short(), Context: short(),
				DueDate: "2027-03-01", Labels: []string{short(), short(), short(), short()}[:c.random.IntN(5)],
			}
		}
		responder := pager{ownLimit: pick(c.random, 0, 0, 4, 50), ignoresOffset: pick(c.random, true, false), noTotal: pick(c.random, true, false)}
		rig.Army.Intercept(standin.SubjectList, responder.serve(stored))

		seen, last := c.readAllPages(t, pick(c.random, list, search), 1+c.random.IntN(15))
		if responder.ignoresOffset && strings.Contains(last.Text, "may be incomplete") {
			stored = stored[:min(len(stored), max(len(seen), responder.ownLimit))]
		}
		if !slices.Equal(seen, idsOf(stored)) {
			t.Fatalf("saw %d of %d tasks, the last in %v", len(seen), len(stored), last)
		}
	}
}

// readAllPages follows the offsets that the text gives, and returns the ids that it lists.
func (c sizedCaller) readAllPages(t *testing.T, tool string, limit int) (seen []string, got rawResult) {
	for {
		got = c.callWithinLimit(t, tool, pageArguments(tool, limit, len(seen))).Want(t, "ok")
		var listed []string
		for line := range strings.SplitSeq(got.Text, "\n") {
			if strings.HasPrefix(line, "- ") {
				listed = append(listed, line[len(line)-8:]+numbered(0)[8:])
			}
		}
		disagree := got.data != nil && !slices.Equal(idsOf(decode[taskPage](t, got.data).Tasks), listed)
		if len(listed) > limit || disagree {
			t.Fatalf("at offset %d: %v", len(seen), got)
		}
		seen = append(seen, listed...)
		offset := nextOffset(got.Text)
		if offset == 0 {
			return seen, got
		}
		if offset != len(seen) || listed == nil {
			t.Fatalf("after %d tasks: %v", len(seen), got)
		}
	}
}

func idsOf(tasks []storedTask) (ids []string) {
	for _, t := range tasks {
		ids = append(ids, t.ID)
	}
	return ids
}

func TestWhatFitsIsNotCut(t *testing.T) {
	t.Parallel()
	stored := numberedTasks(500)
	stored[0].Title = strings.Repeat("🔑", 255)
	listWithin := func(limit int) rawResult {
		rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"MAX_RESULT_BYTES": fmt.Sprint(limit)}})
		rig.Army.Intercept(standin.SubjectList, pager{}.serve(stored))
		return toolCaller{rig.Client(testbed.Token), t}.Call(list, `{"limit":500}`)
	}
	whole := listWithin(262144).Want(t, "ok", "500 tasks:", stored[0].Title+" id ")
	listWithin(len(whole.raw)).Want(t, "ok", whole.Text)
	listWithin(len(whole.raw)-1).Want(t, "ok", "Tasks 1 to 499 of 500:", "offset 499.")
}
