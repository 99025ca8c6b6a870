package words

import "testing"

// Each row is what was said, and a title. The traps are in e2e/tools.
func TestWhatMakesNoDifferenceToATitle(t *testing.T) {
	for _, row := range [][2]string{
		{"buy milk.", "Buy  Milk"}, {"“Buy milk”", "Buy milk"}, {"???", "???"}, {"牛乳を買う", "牛乳を買う。"}, {"ガス代", "ｶﾞｽ代"},
		{"update resume", "Update résumé"}, {"update résumé", "Update resume"}, {"купить елку", "Купить ёлку"}, {"οδος 5", "ΟΔΌΣ 5"},
		{"fix wifi", "Fix the Wi-Fi"}, {"fix wi fi", "Fix Wi-Fi"}, {"e-mail Ann", "Email Ann"}, {"dont cancel gym", "Don’t cancel the gym"},
		{"pay dentist bill", "Pay the dentist's bill"}, {"flour sugar and honey", "Flour, sugar & honey"}, {"fix 42", "Fix #42"},
		{"battery", "Buy batteries"}, {"pack boxes", "Pack a box"}, {"fetch the child", "Fetch children"}, {"sharpen knife", "Sharpen knives"},
		{"read chapter two", "Read chapter 2"}, {"read chapter 21", "Read chapter twenty-one"}, {"paint third floor", "Paint the 3rd floor"},
		{"صفحة 15", "صفحة ١٥"}, {"learn c sharp", "Learn C#"}, {"tip 15 percent", "Tip 15%"}, {"drafted plan a", "Draft plan A"},
		{"renew my passport", "Renew passport"}, {"book a table", "Book table"}, {"the milk", "Get some milk"},
		{"oiled the gate", "Oil the gate"}, {"paid the rent", "Pay rent"}, {"did the dishes", "Do the dishes"}, {"emptied bins", "Empty the bin"},
		{"mopped floor", "Mop floor"}, {"scraped car", "Scrape the car"}, {"watered plants", "Water plants"}, {"fed cat", "Feed the cat"},
		{"had lunch with Jo", "Have lunch with Jo"}, {"froze the soup", "Freeze soup"}, {"clean the window", "Clean the windows"}, {"mango", "Buy mangoes"},
		{"ticket for Rome", "Tickets for Rome"},
		{"bought milk", "Milk"}, {"got the milk", "Buy milk"}, {"bought milk", "Get milk"},
	} {
		if !NewQuery(row[0]).Title(row[1]).Match() {
			t.Errorf("%q does not complete %q", row[0], row[1])
		}
	}
}

func TestCandidatesOrder(t *testing.T) {
	q := NewQuery("call dentist")
	bestFirst := []string{"Call dentist", "Call the dentist", "Call dentist on Friday", "Do not call the dentist", "Call dentistry school", "Call dentst", "Call Ann", "Wash up"}
	for i, title := range bestFirst[1:] {
		if better, worse := q.Title(bestFirst[i]), q.Title(title); better <= worse {
			t.Errorf("%q scores %d, and %q %d", bestFirst[i], better, title, worse)
		}
	}
}

func TestOnlyCloseCandidatesRivalTheBest(t *testing.T) {
	q := NewQuery("turn on the water")
	best := q.Title("Turn off the water")
	for title, want := range map[string]bool{"Turn the hot water down": true, "Water the plants": false, "Return books": false} {
		if score := q.Title(title); score.Rivals(best) != want {
			t.Errorf("%q scores %d beside %d", title, score, best)
		}
	}
}
