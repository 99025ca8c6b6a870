package spoken_test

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

// fitting returns the ids of the open tasks that fit: those with the very title,
// or else those with all the words.
func fitting(said phrase, open map[string]phrase) []string {
	var exact, whole []string
	for id, title := range open {
		if title.text == said.text {
			exact = append(exact, id)
		}
		if !slices.ContainsFunc(said.rows, func(row int) bool { return !slices.Contains(title.rows, row) }) {
			whole = append(whole, id)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return whole
}

func TestATitleCompletesOnlyTheOneTaskThatFits(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	rig := startRig(t, nil)
	open, asked := map[string]phrase{}, map[string]bool{}
	var byFits [3]int // how often none, one and several fitted
	for n := 0; len(asked) < 400; {
		for ; len(open) < 30; n++ {
			title := randomPhrase(random, 1+random.IntN(4))
			task := standin.Task{ID: id(fmt.Sprint(n)), Title: title.text, Description: randomPhrase(random, 3).text}
			if random.IntN(5) == 0 {
				task.Status = []string{"done", "archived", "completed", "deleted"}[random.IntN(4)]
			} else {
				open[task.ID] = title
			}
			rig.Army.Add(task)
		}
		said := randomPhrase(random, 1+random.IntN(3))
		if asked[said.text] { // that would be a retry
			continue
		}
		asked[said.text] = true

		want, before := fitting(said, open), rig.Army.Tasks()
		byFits[min(len(want), 2)]++
		if len(want) > 1 {
			want = nil
		}
		result := rig.Call(complete, fmt.Sprintf(`{"title":%q}`, said.text))
		var got []string
		for _, task := range newlyCompleted(before, rig.Army.Tasks()) {
			got = append(got, task.ID)
			delete(open, task.ID)
		}
		if !slices.Equal(got, want) || result.IsError != (want == nil) {
			t.Fatalf("%q completed %q, want %q: %s", said.text, got, want, result.Text)
		}
	}
	if slices.Min(byFits[:]) < 30 {
		t.Errorf("none, one and several tasks fitted %v times, which proves too little", byFits)
	}
}
