package words

import (
	"fmt"
	"strings"
	"testing"
)

func repeated(text string, size int) string { return strings.Repeat(text, size/len(text)) }

func BenchmarkSearch(b *testing.B) {
	var distinct strings.Builder
	for i := 0; distinct.Len() < 64<<10; i++ {
		fmt.Fprintf(&distinct, "ga%xing ", i)
	}
	for _, row := range []struct{ name, query, description string }{
		{"no description", "garden gate", ""},
		{"English", "garden gate", repeated("Ask whether they’re going to deliver the gravel before Friday. ", 4000)},
		{"English, irregular", "bought two tyres", repeated("Ask whether they’re going to deliver the gravel before Friday. ", 4000)},
		{"English, found", "deliver friday", repeated("Ask whether they’re going to deliver the gravel before Friday. ", 4000)},
		{"Russian", "садовые ворота", repeated("Спросить, привезут ли гравий до пятницы. ", 8000)},
		{"Japanese", "庭の門", repeated("金曜日までに砂利が届くかどうかを聞く。", 12000)},
		{"64 KB of distinct words", repeated("gating ", 255), distinct.String()},
		{"64 KB of one letter", repeated("a ", 255) + "z", repeated("a ", 64<<10)},
		{"64 KB of one word", "gate", repeated("gating", 64<<10)},
		{"64 KB of marks", "か", repeated("が", 64<<10)},
	} {
		b.Run(row.name, func(b *testing.B) {
			q, text := NewQuery(row.query), Text{Title: "Order gravel for the drive", Context: "inbox", Description: row.description}
			b.ReportAllocs()
			for b.Loop() {
				q.Search(text)
			}
		})
	}
}

func BenchmarkTitle(b *testing.B) {
	q := NewQuery("garden gate")
	for _, title := range []string{"Review the hiring proposal", "Order gravel for the garden", "Oil the garden gate"} {
		b.Run(title, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				q.Title(title)
			}
		})
	}
}

func BenchmarkNewQuery(b *testing.B) {
	for _, text := range []string{"oil the garden gate", repeated("ab ", 255)} {
		b.Run(fmt.Sprint(len(text), " bytes"), func(b *testing.B) {
			for b.Loop() {
				NewQuery(text)
			}
		})
	}
}

func BenchmarkNormalize(b *testing.B) {
	text := repeated("\u0301\u0323", 64<<10)
	for b.Loop() {
		Normalize(text)
	}
}

func BenchmarkTag(b *testing.B) {
	for b.Loop() {
		Tag("errand")
	}
}
