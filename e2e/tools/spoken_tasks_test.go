package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/uuid"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// The operator's zone is one where it is about noon, so no run meets midnight.
var (
	zone = fmt.Sprintf("Etc/GMT%+d", time.Now().UTC().Hour()-12)
	now  = time.Now().In(testbed.Must(time.LoadLocation(zone)))
)

func day(ahead int) string { return now.AddDate(0, 0, ahead).Format(time.DateOnly) }

func weekday(ahead int) string { return now.AddDate(0, 0, ahead).Weekday().String() }

func inWords(ahead int) string { return now.AddDate(0, 0, ahead).Format("Monday 2 January") }

func id(title string) string { return uuid.NewSHA1(uuid.Nil, []byte(title)).String() }

const block = "## Verification\nAcceptance Criteria: as titled\nTest case: manual\nVerification updated: 2026-01-02"

const boilerNotes = "The engineer needs the model number, which is behind the lower flap. Last winter the pressure fell every " +
	"few days, and topping it up only hid the leak. Ask for the expansion vessel to be checked, and for a written report. The key code is 4471."

// named holds the tasks that the requests are about, and their look-alikes.
var named = []standin.Task{
	{Title: "Oil the garden gate", Labels: []string{"home", "diy"}},
	{Title: "Fix the fence", Description: "The panel beside the gate is loose.", Labels: []string{"home"}},
	{Title: "Paint the gate", Status: "completed"},
	{Title: "Feed the cat", Labels: []string{"Home"}},
	{Title: "Pay the electricity bill", Priority: "urgent", DueDate: day(-2), Labels: []string{"money"}},
	{Title: "Renew passport", Priority: "urgent", Description: "Due: " + day(3)},
	{Title: "Submit tax return", Priority: "high", DueDate: day(20), Labels: []string{"money"}},
	{Title: "Call the dentist", Priority: "high", Context: "@phone", Description: "Ask about the crown.\n\nDue: " + day(0) + " 15:00"},
	{Title: "Pay the dentist’s invoice", DueDate: day(1), Labels: []string{"money"}},
	{Title: "Ring the bank", Context: "Phone", Priority: "low"},
	{Title: "Cancel the old phone contract", Status: "completed", Priority: "urgent", DueDate: day(-9)},
	{Title: "Buy milk", Labels: []string{"groceries"}},
	{Title: "Buy milk powder", Labels: []string{"#Groceries"}},
	{Title: "Buy AA batteries", Labels: []string{"groceries"}, Context: "errands"},
	{Title: "Collect the children from school", Context: "@errands"},
	{Title: "Sharpen the kitchen knives"},
	{Title: "Book a table at Café Zoë"},
	{Title: "Update résumé"},
	{Title: "Send Jürgen the Hauptstraße keys"},
	{Title: "Reset the Wi-Fi router"},
	{Title: "E-mail the landlord"},
	{Title: "Service the boiler", Description: boilerNotes},
	{Title: "Plan Mia’s birthday party", Description: "Balloons, and a piñata if there is one.", Labels: []string{"family"}},
	{Title: "牛乳を買う"},
	{Title: "Купить молоко"},
	{Title: "Learn C++"},
	{Title: "Learn C#"},
	{Title: "Read chapter 2"},
	{Title: "Read chapter 12"},
	{Title: "Order 1.5 kg of flour"},
	{Title: "Turn off the water"},
	{Title: "Check in for the flight"},
	{Title: "Book train from Leeds to York"},
	{Title: "Draft plan B"},
	{Title: "Don't cancel the gym"},
	{Title: "Visit the university"},
	{Title: "Water the plants", Context: "upstairs"},
	{Title: "Water the plants", Context: "balcony", ID: id("the plants on the balcony")},
	{Title: "Hear back from the plumber", Status: "waiting_for", Context: "waiting"},
	{Title: "Take up the cello", Status: "someday_maybe", Context: "someday"},
	{Title: "Return library books", CreatedAt: day(-30) + "T09:00:00"}, // old enough to be pushed to the backlog
	{Title: "Walk the dog"},
	{Title: "Mow the lawn"},
	{Title: "Defrost the freezer"},
	{Title: "Post the parcel", Status: "completed"},
	{Title: "Sell the piano", Status: "deleted"},
}

var (
	verbs = []string{"Review", "Print", "Archive", "Proofread", "Share", "Summarise", "Translate", "Approve", "Outline", "Discuss", "Scan", "Revise", "Sign"}
	nouns = []string{"quarterly forecast", "hiring proposal", "supplier agreement", "roadmap slides", "onboarding guide", "warehouse audit",
		"customer survey", "press release", "travel policy", "security checklist", "meeting minutes", "insurance quote", "marketing brief",
		"expense report", "design mock-ups", "workshop agenda", "pension statement", "grant application", "style guide", "shift rota"}
)

// ordinary returns the nth of a run of office tasks, which share few words with the named ones.
func ordinary(n int) standin.Task {
	task := standin.Task{Title: verbs[n%len(verbs)] + " the " + nouns[n%len(nouns)], Context: []string{"inbox", "next", "inbox", "office"}[n%4]}
	if round := n / (len(verbs) * len(nouns)); round > 0 {
		task.Title += fmt.Sprint(" v", round+1)
	}
	if n%3 == 0 {
		task.Labels = []string{"work"}
	}
	if n%5 == 0 {
		task.Description = "Priya has the latest copy."
	}
	if n%11 == 0 {
		task.DueDate = day(40 + n%90)
	}
	return task
}

// tasks spreads the named tasks among ordinary ones, as the bridge would have stored them.
func tasks(ordinaries int) []standin.Task {
	all := make([]standin.Task, ordinaries)
	for n := range all {
		all[n] = ordinary(n)
	}
	for i, task := range named {
		all = slices.Insert(all, i+i*ordinaries/len(named), task)
	}
	for i := range all {
		task := &all[i]
		if task.ID == "" {
			task.ID = id(task.Title)
		}
		task.Description = strings.TrimSpace(task.Description + "\n\n" + block)
	}
	return all
}

func startRig(t testing.TB, seed []standin.Task) *testbed.Rig {
	t.Helper()
	return testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: seed}, Env: testbed.Env{"TZ": zone}, Unlimited: true})
}
