package access

import (
	"reflect"
	"testing"
	"time"
)

func TestEveryLimitHasItsRow(t *testing.T) {
	var filled Limits
	for i, limit := range EachLimit {
		limit.Set(&filled, int64(i+1))
	}
	for field, value := range reflect.ValueOf(filled).Fields() {
		if value.IsZero() {
			t.Errorf("%s has no row in EachLimit", field.Name)
		}
	}
	for i, limit := range EachLimit {
		if limit.Get(filled) != int64(i+1) {
			t.Errorf("%s shares its field with another row", limit.Key)
		}
	}
}

func TestLimitsFallBackOneByOne(t *testing.T) {
	got := Limits{Writes: 7, Timeout: time.Minute}.Or(Limits{Rate: 1, Writes: 2, Calls: 3, Sessions: 4, ResultBytes: 5, Timeout: 6})
	if want := (Limits{Rate: 1, Writes: 7, Calls: 3, Sessions: 4, ResultBytes: 5, Timeout: time.Minute}); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}
