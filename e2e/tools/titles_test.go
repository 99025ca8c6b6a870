package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// Each trap is a title, and then words that are close to it but do not name it:
// with the verb, and as a model sends them when it drops the verb. All are model-labelled.
var traps = map[string][][]string{
	"partial": {
		{"Pay the water bill", "water", "pay water", "water bill", "pay bill"},
		{"Flour, sugar and honey", "sugar", "buy sugar", "flour and sugar"},
		{"Buy oat milk", "milk", "buy milk", "got the milk"},
		{"Buy milk", "buy oat milk", "milk powder"},
		{"Call the dentist about the crown", "call dentist", "dentist"},
		{"Wash car mats", "wash the car", "washed my car", "car"},
		{"Call ex-wife", "call wife", "wife"},
		{"Order vitamin A pills", "order vitamin pills", "vitamin pills"},
		{"Draft plan A", "draft plan", "draft a plan"},
		{"A-level results", "level results"},
		{"Call IT", "call"},
	},
	"absent": {
		{"Sell the car", "buy the car", "car", "wash car"},
		{"Cancel the dentist appointment", "book dentist appointment", "dentist appointment"},
		{"Return the library books", "get library books", "library books"},
		{"Ask Ann to buy stamps", "buy stamps", "stamps", "ask Ann to get stamps"},
		{"Find out how to file taxes", "file taxes", "taxes"},
		{"Pay next month's rent", "pay rent", "pay this month's rent", "rent"},
	},
	"reversed": {
		{"Don't cancel the gym", "cancel the gym", "gym"},
		{"Cancel the gym", "don't cancel the gym"},
		{"Turn off the heating", "turn on the heating", "turn heating", "heating"},
		{"Coffee without sugar", "coffee with sugar", "coffee"},
		{"Check in", "check out", "check"},
		{"Unlock the shed", "lock the shed", "shed"},
	},
	"swapped roles": {
		{"Remind Sam to pay me", "pay Sam", "Sam", "remind me to pay Sam"},
		{"Book train from Leeds to York", "book train from York to Leeds", "train to Leeds"},
		{"Gift for Ann", "gift from Ann", "Ann gift"},
		{"Move savings to current", "move current to savings"},
		{"Book row 2 seat 3", "book row 3 seat 2"},
		{"Buy chocolate milk", "buy milk chocolate", "milk chocolate"},
		{"Wash her car", "wash his car", "wash my car"},
	},
	"another word": {
		{"Scrap the car", "scraped the car", "scrape the car"},
		{"Buy baked beans", "bake beans", "bake the beans"},
		{"Bake beans", "buy baked beans", "the baked beans"},
		{"Heat the oven", "hate the oven"},
		{"Buy paint", "painted", "painting"},
		{"Parking ticket", "park ticket"},
		{"Clean supplies", "cleaning supplies"},
		{"See the lawn", "seed the lawn"},
		{"Cancel booking", "cancel book"},
		{"Read the news", "read new"},
		{"Buy glasses", "buy glass", "glass"},
		{"Call Lucas", "call Luca", "call luca"},
		{"Call Andrea", "call Andreas", "call andreas"},
		{"pay lucas", "pay Luca"},
		{"Call Andreas at 3PM", "Call Andrea at 3PM"},
		{"Reply to Jean-Lucas", "reply to Jean-Luca"},
		{`Call "Andreas"`, `call "andrea"`},
		{"Email JONAS", "email JONA"},
		{"EMAIL MR ROBERTS", "email Mr Robert"},
		{"Lucas birthday present", "Luca birthday present"},
		{"Call Mrs Lee", "call Mr Lee", "Lee"},
		{"Book the plane", "book plan E", "book plans"},
		{"Visit the university", "visit the universe"},
		{"Wash the carpet", "wash car, pet"},
	},
	"numbers and symbols": {
		{"Order 1.5 kg of flour", "order 15 kg of flour", "order 1,5 kg of flour", "order 1 5 kg of flour", "order 5 kg of flour"},
		{"Set the freezer to -18", "set the freezer to 18", "set freezer to +18"},
		{"Give .5 ml", "give 5 ml"},
		{"Read pages 1-5", "read page 15"},
		{"Book -$5", "book $5"},
		{"Pay $50", "pay €50", "pay 50", "pay 50%"},
		{`Cut 5" pipe`, "cut 5' pipe"},
		{"Cut 10m", "cut 10ms"},
		{"Tile 10²", "tile 102"},
		{"Read chapter twenty-one", "read chapter twenty", "read chapter one", "read chapter 20 1"},
		{"Learn C++", "learn C", "learn C#"},
		{"Order 🎂", "order 🍕", "order"},
		{"ادفع ١٫٥", "ادفع ١٥"},
	},
	"other languages": {
		{"Licht nicht ausmachen", "Licht ausmachen", "Licht"},
		{"Heizung an", "Heizung", "Heizung aus"},
		{"Eis kaufen", "Ei kaufen"},
		{"Andreas anrufen", "Andrea anrufen"},
		{"Kur buchen", "Kurs buchen"},
		{"Ne pas arroser les fleurs", "arroser les fleurs", "fleurs"},
		{"Café sin azúcar", "café con azúcar", "azúcar"},
		{"Не выключать свет", "выключать свет", "свет"},
		{"Купить йод", "купить иод"},
		{"Mua bò", "mua bơ"},
		{"牛乳を買わない", "牛乳を買う", "牛乳"},
		{"ガスを買う", "カスを買う"},
		{"不要 交电费", "交电费"},
		{"치과 예약 취소", "치과 예약"},
		{"काम करना", "कम करना"},
		{"ซื้อข้าว", "ซื้อขาว"},
	},
}

func completeTitle(rig *testbed.Rig, title string) testbed.Result {
	return rig.Call(complete, fmt.Sprintf(`{"title":%q}`, title))
}

// addTasks adds tasks a second apart, oldest first, with ids that start 00000001 and so on.
func addTasks(rig *testbed.Rig, tasks ...standin.Task) {
	for _, task := range tasks {
		n := len(rig.Army.Tasks()) + 1
		task.ID = numbered(n)
		task.CreatedAt = time.Now().UTC().Add(time.Duration(n)*time.Second - time.Hour).Format("2006-01-02T15:04:05")
		rig.Army.Add(task)
	}
}

func numbered(n int) string { return fmt.Sprintf("%08d-5b1e-4c6d-9a42-0c1d2e3f4a5b", n) }

func addTitles(rig *testbed.Rig, titles ...string) {
	for _, title := range titles {
		addTasks(rig, standin.Task{Title: title})
	}
}

func TestNoTrapCompletesATask(t *testing.T) {
	t.Parallel()
	for kind, rows := range traps {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			rig := testbed.StartRig(t, testbed.Options{Unlimited: true})
			for i, row := range rows {
				addTitles(rig, row[0])
				for _, said := range row[1:] {
					sent := rig.Army.Handled(standin.SubjectComplete)
					if got := completeTitle(rig, said); !got.IsError || rig.Army.Handled(standin.SubjectComplete) > sent {
						t.Errorf("%q beside %q: %s", said, row[0], got.Text)
					}
					rig.Army.SetStatus(numbered(i+1), "active")
				}
				rig.Army.SetStatus(numbered(i+1), "deleted")
			}
		})
	}
}

func TestCloseTasksAreOfferedBestFirstForThePersonToChoose(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	addTitles(rig, "Pay the water bill", "Pay the gas bill", "Query last year's water bill with the landlord", "Oil the gate")
	got := completeTitle(rig, "water bill").Want(t, "not_found", "Nothing was changed.", "Ask whether they mean one of these")
	if want := ":\n- Pay the water bill id 00000001\n- Query last year's water bill with the landlord id 00000003"; !strings.HasSuffix(got.Text, want) {
		t.Errorf("got %q, want it to end in %q", got.Text, want)
	}
	wantHandled(t, rig, standin.SubjectComplete, 0)
	rig.Call(complete, `{"task_id":"00000001"}`).Want(t, "ok", "Completed: Pay the water bill")

	for i := range 8 {
		addTitles(rig, fmt.Sprint("Sort box ", i))
	}
	if got := completeTitle(rig, "sort box").Text; strings.Count(got, "\n- ") != 5 {
		t.Errorf("want five candidates in %q", got)
	}
	if log := rig.Stop().Stderr; strings.Contains(log, "water") {
		t.Errorf("a title is in the log: %s", log)
	}
}

func TestAnExactTitleWins(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	addTitles(rig, "Buy milk", "Milk", "Get milk")
	completeTitle(rig, "the milk").Want(t, "ambiguous", "- Buy milk", "- Milk", "- Get milk")
	completeTitle(rig, "milk.").Want(t, "ok", "Completed: Milk id")
	wantHandled(t, rig, standin.SubjectComplete, 1)
}

func TestARewordedRetryCompletesNoLongerTitle(t *testing.T) {
	t.Parallel()
	for name, hideTheFirst := range map[string]func(*standin.Army){
		"the search's breaker is open": func(army *standin.Army) { army.OpenBreaker(standin.SubjectSearch) },
		"the task bot has restarted":   (*standin.Army).RestartTaskBot,
		"many completed tasks have the word": func(army *standin.Army) {
			army.Add(slices.Repeat([]standin.Task{{Title: "Pay for the milk round", Status: "completed"}}, 100)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := testbed.StartRig(t, testbed.Options{})
			addTitles(rig, "Milk", "Oat milk")
			completeTitle(rig, "milk").Want(t, "ok", "Completed: Milk")
			hideTheFirst(rig.Army)
			completeTitle(rig, "the milk").Want(t, "ok", "repeat")
			completeTitle(rig, "milks") // a repeat too, if Bot Army still shows the first
			wantHandled(t, rig, standin.SubjectComplete, 1)
		})
	}
}

func TestOfTwinsTheOldestIsCompletedAndARetryLeavesTheOthers(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	addTasks(rig, standin.Task{Title: "milk.", Status: "inbox"})
	addTitles(rig, slices.Repeat([]string{"Milk"}, 7)...)
	completeTitle(rig, "milk").Want(t, "ok", "id 00000001")
	for _, retry := range []string{"milk", "the milk", "bought some milk"} {
		completeTitle(rig, retry).Want(t, "ok", "id 00000001", "repeat")
	}
	wantHandled(t, rig, standin.SubjectComplete, 1)
}

func TestCandidatesShowWhatTellsNamesakesApart(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	for shown, other := range map[string]standin.Task{
		"(urgent)":          {Title: "Feed the cat", Priority: "urgent"},
		"(context balcony)": {Title: "Water the plants", Context: "balcony"},
		"(label work)":      {Title: "Print the form", Labels: []string{"work"}},
		"2031":              {Title: "Renew the permit", DueDate: "2031-01-08"},
		"(waiting for)":     {Title: "Hear from Ann", Status: "waiting_for"},
		"\n  About the tax": {Title: "Ring the bank", Description: "About the tax"},
	} {
		addTasks(rig, standin.Task{Title: other.Title}, other)
		completeTitle(rig, other.Title).Want(t, "ambiguous", shown)
	}
	wantHandled(t, rig, standin.SubjectComplete, 0)
}

func TestAShortIDThatTwoTasksShareCompletesNeither(t *testing.T) {
	t.Parallel()
	const other = "7f3c2a10-5c1e-4c6d-9a42-0c1d2e3f4a5b"
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask})
	rig.Army.Add(standin.Task{ID: other, Title: "Feed the cat"})
	rig.Call(list, `{}`).Want(t, "ok", "Feed the cat id 7f3c2a10", "Oil the gate id 7f3c2a10", "7f3c2a10\n")
	rig.Call(complete, `{"task_id":"7f3c2a10"}`).Want(t, "ambiguous", "the title or the whole id")
	wantHandled(t, rig, standin.SubjectComplete, 0)
	rig.Call(complete, `{"task_id":"`+other+`"}`).Want(t, "ok", "Completed: Feed the cat")
}

func TestACallerThatMayNotReadTasksLearnsNoTitle(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"blind": "tools: [gtd_task_complete]"}})
	addTitles(rig, "Secret errand", "Secret plan", "Get secret plans")
	blind := rig.As("blind")
	nothing := blind.Call(complete, `{"title":"zebra"}`).Want(t, "not_found").Text
	for _, guess := range []string{"errand", "the secret plan"} {
		if got := blind.Call(complete, fmt.Sprintf(`{"title":%q}`, guess)).Text; got != nothing {
			t.Errorf("%q gives %q, unlike a wrong guess", guess, got)
		}
	}
	for _, row := range []struct{ arguments, outcome string }{
		{`{"title":"the secret errand"}`, "ok"}, {`{"task_id":"00000001"}`, "ok"}, {`{"task_id":"00000002","title":"zebra"}`, "ambiguous"},
	} {
		response := blind.RPC("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, complete, row.arguments))
		response.ToolResult(t).Want(t, row.outcome)
		if strings.Contains(string(response.Result), "Secret") {
			t.Errorf("%s gives %s", row.arguments, response.Result)
		}
	}
	wantHandled(t, rig, standin.SubjectComplete, 1)
}

func TestASearchOffersNearMissesInAnyScript(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	addTitles(rig, "치과 예약", "交电费", "Купить молоко")
	for query, title := range map[string]string{"치과에서": "치과 예약", "交電費": "交电费", "молока": "Купить молоко"} {
		rig.Call(search, fmt.Sprintf(`{"query":%q}`, query)).Want(t, "ok", "Near misses:\n- "+title)
	}
}
