package words

import (
	"testing"
)

func kind(s Score) string {
	switch {
	case s.Match():
		return "match"
	case s > 0:
		return "near"
	}
	return "nothing"
}

func TestSearch(t *testing.T) {
	for want, rows := range map[string][][2]string{
		"match": {
			{"oil gate", "Oil the garden gate"}, {"gate, oil!", "Oil the garden gate"}, {"*", "Anything"}, {"All my tasks", "Oil gate"},
			{"what do I need to buy", "Buy milk"}, {"bought milk", "Buy milk"},
			{"anything about the gate", "Oil gate"}, {"my gate tasks", "Oil gate"}, {"the gate task", "Oil gate"},
			{"cafe", "Book the Café"}, {"CAFÉ", "cafe\u0301"}, {"strasse", "Straße 5"}, {"istanbul", "İSTANBUL"}, {"isik", "Işık"},
			{"lodz", "Łódź"}, {"soren", "Søren"}, {"οδος", "ΟΔΌΣ"}, {"елка", "Ёлка"}, {"office", "ｏﬃｃｅ"}, {"שלום", "שָׁלוֹם"},
			{"email", "Send e-mail"}, {"e-mail", "Send email"}, {"emails", "Send e‑mail"}, {"wi fi", "Fix WiFi"}, {"wifi", "Fix Wi-Fi"},
			{"usa", "Visit the U.S.A."}, {"obrien", "Call O’Brien"},
			{"dentist", "The dentist’s bill"}, {"dentist's", "Call dentist"}, {"dentists", "The dentist's bill"}, {"eau", "Boire l'eau"},
			{"c++", "Learn C++."}, {"c#", "Learn C#"}, {"c sharp", "Learn C#"}, {"c plus plus", "Learn C++17"}, {"pepper", "salt+pepper"},
			{"two tyres", "Buy 2 tyres"}, {"2", "Chapter two"}, {"twenty one", "Chapter 21"}, {"21", "Chapter twenty-one"}, {"third", "3rd floor"},
			{"1000", "Pay 1,000"}, {"1,000", "Pay 1000"}, {"2500000", "Raise $2,500,000"}, {"50 dollars", "Pay $50"}, {"42", "Fix #42"}, {"1042", "INV-1042"},
			{"batteries", "Buy a battery"}, {"battery", "Buy batteries"}, {"child", "Fetch children"}, {"mice", "Catch mouse"},
			{"knives", "Sharpen knife"}, {"movies", "Rent a movie"}, {"cookie", "Bake cookies"}, {"boxes", "Pack box"},
			{"painting", "Paint the shed"}, {"baked", "Baking day"}, {"run", "Go running"}, {"dent", "Call dentist"},
			{"牛乳", "明日牛乳を買う"}, {"iphone", "新しいiPhoneを買う"}, {"ガス", "ｶﾞｽ代"}, {"นม", "ซื้อนมสด"}, {"우유", "우유를 사다"}, {"दूध", "दूध लाना"},
			{"🎂", "Order🎂"}, {"acme", "Acme™ order"}, {"the who", "See The Who"}, {"to do", "Things to do"}, {"it", "Call IT"}, {"???", "???"},
			{"dont cancel", "Don’t cancel"},
		},
		"near": {
			{"oil door", "Oil the gate"}, {"dentsit", "Call dentist"}, {"dentst", "Call dentist"}, {"brush", "Buy toothbrush"},
			{"learn c++", "Learn C#"}, {"pay 15", "Pay 150"}, {"pay 15", "Pay 1.5"}, {"pay 15", "Pay 1-5"}, {"pay 15", "Pay 1,5"}, {"news", "New shoes"},
			{"plan a", "Plan B"}, {"plan b", "Plan birthday"}, {"call IT", "Call Ann"}, {"check in", "Check oil"},
			{"カス", "ガス"}, {"牛乳を買う", "牛乳買う"}, {"치과에서", "치과 예약"}, {"交電費", "交电费"}, {"交電費", "明天去交电费"}, {"молока", "Купить молоко"}, {"الحليب", "حليب"},
		},
		"nothing": {
			{"submarine", "Summarise"}, {"cat", "Plan the vacation"}, {"the gate", "Wash the car"}, {"the", "Oil gate"}, {"???", "Oil gate"},
			{"102", "10²"}, {"meat", "Call my mate"}, {"hate", "Heat the oven"},
		},
	} {
		for _, row := range rows {
			if got := kind(NewQuery(row[0]).Search(Text{Title: row[1]})); got != want {
				t.Errorf("%q in %q: %s, want %s", row[0], row[1], got, want)
			}
			// A description matches as a title does, unless the query has no words.
			if got := NewQuery(row[0]).Search(Text{Description: row[1]}).Match(); got != (want == "match") && row[0] != "???" {
				t.Errorf("%q in the description %q: %t, want %s", row[0], row[1], got, want)
			}
		}
	}
	if NewQuery("काम").Search(Text{Title: "कम"}).Match() {
		t.Error("a vowel sign was taken for an accent")
	}
}

func FuzzThePrefilterHidesNoMatch(f *testing.F) {
	f.Add("e-mail 1,000 C++", "É-MAIL 1000")
	f.Add("twenty one b c d e f g h j k l m n p q r s t u v w x y z went bought", "21")
	f.Add("ガス $", "ｶﾞｽ")
	f.Fuzz(func(t *testing.T, query, description string) {
		q, text := NewQuery(query), Text{Description: description}
		filtered := q.Search(text)
		q.prefilter.passesAll = true
		if whole := q.Search(text); filtered != whole {
			t.Fatalf("the score is %d, and %d without the prefilter", filtered, whole)
		}
	})
}

func TestSearchOrder(t *testing.T) {
	q := NewQuery("cat food")
	bestFirst := []Text{
		{Title: "Buy food for the cats"},
		{Title: "Food catalogue"},
		{Title: "Buy food", Labels: []string{"shop", "#cat"}},
		{Title: "Buy food", Description: "For the cat."},
		{Title: "Shop", Context: "@cat", Description: "Food."},
		{Title: "Shop", Description: "Cat food."},
		{Title: "Shop", Description: "Food catalogue."},
		{Title: "Buy food"},
		{Title: "Shop", Description: "Food."},
		{Title: "Buy fod"},
		{Title: "Shop", Description: "Fod."},
	}
	for i, text := range bestFirst[1:] {
		if better, worse := q.Search(bestFirst[i]), q.Search(text); better <= worse || worse.Match() != (i < 6) {
			t.Errorf("%v scores %d, and %v %d", bestFirst[i], better, text, worse)
		}
	}
	if q.Search(Text{Title: "Cat food"}) != q.Search(bestFirst[0]) {
		t.Error("titles with the same words must tie, so that the open task can come first")
	}
}

func TestSubstringIsInEveryLikelyMatch(t *testing.T) {
	for query, want := range map[string]string{
		"oil the Gates": "gat", "batteries": "batter", "baking": "bak", "knife": "kni",
		"café": "café", "école": "écol", "Купить молоко": "купить", "牛乳": "牛乳", "ガス": "ガス", "c++": "c++", "the": "the", " * ": "*", "???": "???",
		"the dentist's task": "dentist",
	} {
		if got := NewQuery(query).Substring(); got != want {
			t.Errorf("%q: %q, want %q", query, got, want)
		}
	}
}
