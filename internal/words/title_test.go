package words

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTitle(t *testing.T) {
	for want, rows := range map[Fit][][2]string{
		Exact: {
			{"buy milk.", "Buy  Milk"}, {"the buy milk task", "Buy milk"}, {`the task called "buy milk"`, "Buy milk"}, {"“Buy milk”", "Buy milk"},
			{"to do", "To do"}, {"the onboarding task", "The onboarding task"}, {"???", "???"}, {"牛乳を買う", "牛乳を買う。"}, {"task to call Ann", "Call Ann"},
		},
		Whole: {
			{"gate oil", "Oil the garden gate"}, {"review task", "Review"}, {"the milk task", "Buy milk"}, {"my passport", "Renew passport"}, {"resume", "Résumé"},
			{"battery", "Buy batteries"}, {"dentist", "Pay the dentist's bill"}, {"wifi", "Fix the Wi-Fi"}, {"e-mail Ann", "Email Ann today"},
			{"chapter two", "Read chapter 2"}, {"c++", "Learn C++"}, {"oiled the gate", "Oil the gate"}, {"paying rent", "Pay the rent"},
			{"paid the rent", "Pay rent"}, {"I’ve just paid the rent", "Pay rent"}, {"did the dishes", "Do the dishes"},
			{"plan a", "Write plan A"}, {"plan A review", "Review plan A today"}, {"book a table", "Book table"}, {"email to Ann", "Email Ann"},
			{"flight to Paris", "Book flight from Rome to Paris"}, {"present for Ann", "Buy Ann's present"}, {"salt and pepper", "Buy salt & pepper"},
			{"do not cancel gym", "Don't cancel the gym"}, {"buy milk", "Buy milk, not cream"}, {"turn off heating", "Turn the heating off"},
			{"invoice 42", "Pay invoice No. 42"}, {"rebook flight", "Re-book flight"}, {"meeting on Friday", "Friday meeting"},
			{"oil THE gate", "Oil gate"}, {"Buy A Cake", "Buy cake"}, {"contract", "Re: contract"}, {"ex wife", "Call ex-wife"},
			{"call Ann", "Don't forget to call Ann"}, {"牛乳", "牛乳 2本"}, {"milk please", "Buy milk"}, {"Ann's present", "Buy a present for Ann"}, {"call Ann", "Remember to call Ann"},
		},
		Doubtful: {
			{"cancel gym", "Don't cancel gym"}, {"gym", "Never skip gym"}, {"coffee with sugar", "Coffee without sugar"}, {"urgent mail", "Non-urgent mail"},
			{"Rome to Paris", "Paris to Rome"}, {"row 2 seat 3", "Row 3 seat 2"}, {"forget keys", "Don't forget keys"},
			{"call wife", "Call ex-wife"}, {"lock door", "Un-lock door"}, {"rent paid", "Rent not paid"}, {"rent paid", "Rent hasn't been paid"},
		},
		Near: {
			{"dent", "Call dentist"}, {"dentsit", "Call dentist"}, {"buy oat milk", "Buy milk"}, {"cat", "Order catalogue"}, {"牛乳", "牛乳を買う"},
			{"the universe book", "University book"}, {"wash carpet", "Wash car, pet bowl"}, {"book plan e", "Book plane"}, {"book plane", "Book plan E"}, {"new", "Read news"}, {"news", "New shoes"}, {"the building", "Build a shed"}, {"book", "Cancel booking"},
			{"turn on heating", "Turn off heating"}, {"check in", "Check out"}, {"check in", "Check the oil"}, {"sign up", "Sign lease"},
			{"plan a", "Plan B"}, {"plan A", "Plan a party"}, {"plan A review", "Plan review"}, {"vitamin a pills", "Vitamin D pills"}, {"call IT", "Call Ann"},
			{"flight to Paris", "Flight from Paris"}, {"gift for Ann", "Gift from Ann"}, {"email from Ann", "Email Ann"},
			{"from savings to current", "Move from current to savings"},
			{"pay 1.5", "Pay 15"}, {"pay 15", "Pay 1.5"}, {"pay 5", "Pay 1.5"}, {"pay 15", "Pay 1 5"}, {"set 5", "Set -5"}, {"pay $5", "Pay €5"},
			{"room 4", "Room 4B"}, {"task 1", "Chapter 1"}, {"chapter twenty", "Chapter twenty-one"},
			{"chapter one", "Chapter twenty one"}, {"chapter twenty one", "Chapter 20 part 1"},
			{"learn c", "Learn C++"}, {"learn c++", "Learn C"}, {"learn c#", "Learn C++"},
			{"don't cancel gym", "Cancel gym"}, {"milk not cream", "Cream not milk"}, {"do dishes", "Buy dishes"}, {"send reminder", "Send invoice"},
			{"everything", "Pack everything"}, {"sold car", "Buy car"}, {"I haven't paid rent", "Pay rent"},
			{"call Mr Lee", "Call Mrs Lee"}, {"UPS parcel", "Pick up parcel"}, {"AT&T bill", "T-Mobile bill"}, {"his car", "Wash their car"},
			{"the first task", "First aid course"}, {"the", "Oil the gate"}, {"task", "Fix task runner"}, {"that", "Fix that"}, {"bye bye", "Say bye"}, {"2 by 2", "Buy 2 by 4"},
		},
		NoFit: {{"gate", "Buy milk"}, {"the gate", "Wash the car"}, {"*", "Buy milk"}, {"", ""}, {"???", "Buy milk"}},
	} {
		for _, row := range rows {
			if got, _ := NewQuery(row[0]).Title(row[1]); got != want {
				t.Errorf("%q for %q: fit %d, want %d", row[0], row[1], got, want)
			}
		}
	}
}

func TestCandidatesOrder(t *testing.T) {
	q := NewQuery("call dentist")
	bestFirst := []string{"Call dentist", "Call the dentist", "Call the dentist on Friday", "Do not call the dentist", "Call dentistry school", "Call dentst", "Call Ann", "Wash up"}
	for i, title := range bestFirst[1:] {
		_, better := q.Title(bestFirst[i])
		if _, worse := q.Title(title); better <= worse {
			t.Errorf("%q scores %d, and %q %d", bestFirst[i], better, title, worse)
		}
	}
}

func TestOnlyCloseCandidatesRivalTheBest(t *testing.T) {
	q := NewQuery("turn on the water")
	_, best := q.Title("Turn off the water")
	for title, want := range map[string]bool{"Turn the hot water down": true, "Water the plants": false, "Return books": false} {
		if _, score := q.Title(title); score.Rivals(best) != want {
			t.Errorf("%q scores %d beside %d", title, score, best)
		}
	}
}

// Each row is one word in all its spellings. The rows look alike, but none means another.
var vocabulary = [][]string{
	{"cat", "Cats", "cat's"}, {"catalogue", "CATALOGUES"}, {"car", "cars"}, {"card", "cards"}, {"café", "cafe", "CAFÉS"},
	{"new"}, {"news"}, {"universe"}, {"university", "universities"}, {"child", "children"}, {"email", "e‑mail"},
	{"c"}, {"C++"}, {"C#"}, {"b"}, {"15", "fifteen"}, {"1.5"}, {"150"}, {"off"}, {"out"}, {"up"}, {"ガス"}, {"カス"},
}

func TestATitleFitsOnlyWhenItHasEveryWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	say := func(rows []int) string {
		var text strings.Builder
		for _, row := range rows {
			text.WriteString([]string{"", "", "the ", "my "}[random.IntN(4)])
			text.WriteString(vocabulary[row][random.IntN(len(vocabulary[row]))])
			text.WriteString([]string{" ", "  ", ", "}[random.IntN(3)])
		}
		return text.String()
	}
	fits := 0
	for range 300 {
		asked := random.Perm(len(vocabulary))[:1+random.IntN(3)]
		query := say(asked)
		q := NewQuery(query)
		for range 100 {
			held := random.Perm(len(vocabulary))[:1+random.IntN(12)]
			title := say(held)
			hasAll := !slices.ContainsFunc(asked, func(row int) bool { return !slices.Contains(held, row) })
			numbers := len(slices.DeleteFunc(slices.Clone(asked), func(row int) bool { return !isDigit(vocabulary[row][0][0]) }))
			fit, _ := q.Title(title)
			if fit >= Whole && !hasAll || fit < Whole && hasAll && numbers < 2 { // numbers must also keep their order
				t.Fatalf("%q for %q: fit %d", query, title, fit)
			}
			if fit >= Whole {
				fits++
				if !q.Search(Text{Title: title}).Match() {
					t.Fatalf("%q completes %q, but does not find it", query, title)
				}
			}
		}
	}
	if fits < 1000 {
		t.Errorf("only %d titles fitted", fits)
	}
}
