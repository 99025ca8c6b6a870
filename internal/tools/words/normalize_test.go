package words

import (
	"testing"

	"pgregory.net/rapid"
)

// wantClasses checks that key is equal within each class, and differs between them.
func wantClasses(t *testing.T, key func(string) string, classes [][]string) {
	t.Helper()
	seen := map[string]string{}
	for _, class := range classes {
		want := key(class[0])
		if other, taken := seen[want]; taken {
			t.Errorf("%q and %q are both %q", other, class[0], want)
		}
		seen[want] = class[0]
		for _, text := range class[1:] {
			if got := key(text); got != want {
				t.Errorf("%q is %q, but %q is %q", text, got, class[0], want)
			}
		}
	}
}

func TestNormalizeMergesOnlyWhatMeansTheSame(t *testing.T) {
	classes := [][]string{
		{"Buy milk", "buy milk.", " BUY\u00a0 MILK !\n", "Buy milk…", "Ｂｕｙ　ｍｉｌｋ。", "\ufeffBuy mi\u00adlk", "Buy milk?!"},
		{"Buy: milk, eggs", "Buy : milk ,eggs"}, {"1, 5"}, {"1,5"}, {"Buy milk 2"}, {"Buy no milk"}, {"Milk buy"}, {"Buy milks"}, {"Buy the milk"},
		{`Call Ann's "vet" - now`, "Call Ann’s “vet” – now"},
		{"Résumé", "Re\u0301sume\u0301", "RÉSUMÉ"}, {"Resume"},
		{"Straße", "STRASSE"}, {"Fix office", "Fix oﬃce"}, {"ΟΔΟΣ", "οδος"}, {"İzmir", "izmir"}, {"ızmir"},
		{"10²"}, {"102"}, {"1.5"}, {"15"}, {"1 5"}, {"-5", "−5"}, {"5"}, {"5%"}, {"$5"}, {"€5"}, {".5"},
		{"C"}, {"C++"}, {"C#"}, {"now here"}, {"nowhere"},
		{"ガス", "ｶﾞｽ", "カ\u3099ス"}, {"カス"}, {"❤", "❤\ufe0f"}, {"💔"}, {"?"}, {"!"},
	}
	wantClasses(t, Normalize, classes)
}

func TestACompletesKeyIsItsMeaningfulWords(t *testing.T) {
	wantClasses(t, func(s string) string { return NewQuery(s).Key() }, [][]string{
		{"milk", "The milk.", "Buy milk", "bought some milk"}, {"oat milk"}, {"no milk"}, {"milks"},
		{"bò"}, {"bơ"}, {"C"}, {"C++"}, {"plan"}, {"plan a"}, {"1.5"}, {"15"}, {"❤"}, {"💔"}, {"?"}, {"!"},
	})
}

func TestTagIgnoresHowALabelIsWritten(t *testing.T) {
	wantClasses(t, Tag, [][]string{
		{"home", "@Home", "#HOME", " @ home ", "homes"}, {"grocery", "Groceries", "grocery list", "#groceries-list", "my grocery lists"}, {"GP"}, {"GPS"},
		{"cookie", "cookies"}, {"holiday", "holidays"}, {"box", "boxes"}, {"class", "classes"}, {"child", "children"},
		{"new"}, {"news"}, {"plan"}, {"planes"}, {"list"}, {"check"}, {"checklist"},
		{"deep work", "deep-work", "Deep_Work", "#DeepWork"},
		{"café", "CAFE"}, {"c"}, {"C#", "#c#"}, {"c++"},
		{"1.5"}, {"15"}, {"1-5"}, {"家"}, {"🏠", "#🏠"}, {"!"}, {"!!"}, {""},
	})
}

func TestAnyTextFindsAndCompletesItself(t *testing.T) {
	for seed := range 1000 {
		text := rapid.String().Example(seed)
		q := NewQuery(text)
		if !q.Search(Text{Title: text}).Match() {
			t.Errorf("%q does not find itself", text)
		}
		if !q.Title(text).Match() && q.Key() != "" {
			t.Errorf("%q does not complete itself", text)
		}
		if q.Substring() == "" {
			t.Errorf("%q has no substring", text)
		}
	}
}
