package tools_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const ordinaries = 260

// With -v, this prints every exchange.
func TestEachRequestTakesOneCall(t *testing.T) {
	t.Parallel()
	rig := startRig(t, tasks(ordinaries))
	for _, r := range requests {
		t.Run(r.said, func(t *testing.T) {
			before := rig.Army.Tasks()
			got := testbed.NewClient(t, rig.URL, testbed.Token).Call(r.tool, r.arguments)
			t.Logf("%s %s\n%s", r.tool, r.arguments, got.Text)
			r.want.checkResult(t, got)
			r.want.checkTasks(t, before, rig.Army.Tasks())
		})
	}
}

// These zones are 25 hours apart, so their dates always differ.
func TestTodayIsTheOperators(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TZ": name}})
		line := func() string {
			return "Due: " + time.Now().In(testbed.Must(time.LoadLocation(name))).Format(time.DateOnly)
		}
		before := line()
		rig.Call(create, `{"title":"Lock the shed","due_date":"today"}`).Want(t, "ok")
		if got := rig.Army.Tasks()[0].Description; !strings.Contains(got, before) && !strings.Contains(got, line()) {
			t.Errorf("in %s: %q, want %q", name, got, before)
		}
	}
}

// Each row is one word in its spellings. The rows look alike, but none means another.
var vocabulary = [][]string{
	{"cat", "cats"}, {"catalogue"}, {"car", "cars"}, {"card"}, {"café", "cafe"}, {"new"}, {"news"}, {"universe"}, {"university"},
	{"child", "children"}, {"c"}, {"c++"}, {"c#"}, {"1.5"}, {"off"}, {"out"}, {"milk"}, {"silk"},
}

// A phrase is words of the vocabulary, as someone spelled them.
type phrase struct {
	rows []int
	text string
}

func randomPhrase(random *rand.Rand, length int) phrase {
	p := phrase{rows: random.Perm(len(vocabulary))[:length]}
	var words []string
	for _, row := range p.rows {
		words = append(words, []string{"", "", "the "}[random.IntN(3)]+vocabulary[row][random.IntN(len(vocabulary[row]))])
	}
	p.text = strings.Join(words, " ")
	return p
}

// meant returns the id of the task that the words complete, or "". Tasks with the
// very title come before those with the same words. Of several, the oldest is
// meant only if all are twins.
func meant(said phrase, open []openTask) string {
	fits := slices.DeleteFunc(slices.Clone(open), func(task openTask) bool { return !slices.Equal(task.title.rows, said.rows) })
	inexact := func(task openTask) bool { return task.title.text != said.text }
	if exact := slices.DeleteFunc(slices.Clone(fits), inexact); len(exact) > 0 {
		fits = exact
	}
	differs := func(task openTask) bool { return task.title.text != fits[0].title.text }
	if len(fits) == 0 || slices.ContainsFunc(fits, differs) {
		return ""
	}
	return fits[0].id
}

type openTask struct {
	id    string
	title phrase
}

func TestATitleCompletesOnlyTheTaskWithTheSameWords(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	rig := startRig(t, nil)
	var open []openTask // oldest first
	titles := map[string]phrase{}
	asked, completed := map[string]bool{}, 0
	for n := 0; len(asked) < 300; {
		for ; len(open) < 120; n++ {
			title := randomPhrase(random, 1+random.IntN(2))
			task := standin.Task{ID: id(fmt.Sprint(n)), Title: title.text}
			task.CreatedAt = now.UTC().Add(time.Duration(n)*time.Second - time.Hour).Format("2006-01-02T15:04:05")
			if random.IntN(5) == 0 {
				task.Status = []string{"done", "archived", "completed", "deleted"}[random.IntN(4)]
			} else {
				open = append(open, openTask{task.ID, title})
			}
			titles[task.ID] = title
			rig.Army.Add(task)
		}
		said := randomPhrase(random, 1+random.IntN(2))
		meaningful := strings.ReplaceAll(said.text, "the ", "")
		if asked[meaningful] { // that would be a retry
			continue
		}
		asked[meaningful] = true

		want, before := meant(said, open), rig.Army.Tasks()
		result := rig.Call(complete, fmt.Sprintf(`{"title":%q}`, said.text))
		got := ""
		for _, task := range newlyCompleted(before, rig.Army.Tasks()) {
			got += task.ID
			completed++
		}
		// Other words for a task that was just completed are a retry, unless they are the very title of a different one.
		earlier := titles[result.Data.TaskID]
		ownTitle := titles[want].text == said.text && earlier.text != said.text
		if result.Data.Repeat && got == "" && slices.Equal(earlier.rows, said.rows) && !ownTitle {
			continue
		}
		if got != want || result.IsError != (want == "") {
			t.Fatalf("%q completed %q, want %q: %s", said.text, got, want, result.Text)
		}
		open = slices.DeleteFunc(open, func(task openTask) bool { return task.id == got })
	}
	if completed < 30 {
		t.Errorf("only %d requests completed a task, which proves too little", completed)
	}
}
