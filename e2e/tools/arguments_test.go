package tools_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const composedBlock = `REF## Verification\nAcceptance Criteria: as titled\nTest case: manual\nVerification updated: DATE`

var (
	updatedLine = regexp.MustCompile(`updated: \d{4}-\d\d-\d\d`)
	refLine     = regexp.MustCompile(`Ref: [0-9a-f-]{36}\\n\\n`)
)

func TestArgumentsAreTakenAsModelsSendThem(t *testing.T) {
	t.Parallel()
	const newest, plain = `"sort":"created_at","order":"desc"}`, `{"title":"T","description":"` + composedBlock + `"`
	widest := strings.Repeat("門", 255)
	rig := startWithCallers(t, standin.Options{Tasks: []standin.Task{{ID: taskID, Title: "Oil the gate"}}})
	for _, row := range []struct{ tool, arguments, request string }{
		{list, `{}`, `{"limit":20,"offset":0,` + newest},
		{list, `{"limit":null,"offset":""}`, `{"limit":20,"offset":0,` + newest},
		{list, `{"limit":"10","offset":" 3 "}`, `{"limit":10,"offset":3,` + newest},
		{list, `{"limit":1e1,"offset":2.0}`, `{"limit":10,"offset":2,` + newest},
		{list, `{"limit":["10"],"offset":false}`, `{"limit":10,"offset":0,` + newest},
		{list, `{"limit":0,"offset":0,"priority":"any","label":"null","context":"None","due_by":"N/A"}`, `{"limit":20,"offset":0,` + newest},
		{list, `{"limit":"0","offset":{},"priority":[],"label":[""],"context":0,"due_by":"undefined"}`, `{"limit":20,"offset":0,` + newest},
		{list, `{"toolCallId":"call_1","sort":"title","Limit":3}`, `{"limit":20,"offset":0,` + newest},
		{search, `{"query":"gate","limit":"10","status":null}`, `{"query":"gat","filters":{"status":"completed"},"limit":50,"offset":0}`},
		{search, `{"query":" * ","status":"","context":" "}`, `{"query":"*","filters":{"status":"completed"},"limit":50,"offset":0}`},
		{search, `{"query":2027,"status":"Next Action","context":"next"}`,
			`{"query":"2027","filters":{"status":"next_action"},"limit":50,"offset":0}`},
		{search, `{"query":"a","status":"WAITING_FOR","filters":{"tenant_id":"x"}}`, `{"query":"a","filters":{"status":"waiting_for"},"limit":50,"offset":0}`},
		{docs, `{"query":["backups"],"limit":0}`, `{"query":"backups","limit":5}`},
		{docs, `{"query":"backups"}`, `{"query":"backups","limit":5}`},
		{docs, `{"query":"backups","limit":"50"}`, `{"query":"backups","limit":50}`},
		{chat, `{"query":" hello ","job_id":"job-1"}`, `{"query":"hello"}`},
		{roll, `{"notation":"2D6 + 1"}`, `{"notation":"2d6+1"}`},
		{roll, `{"notation":"2D% + d%"}`, `{"notation":"2d100+d100"}`},
		{roll, `{"notation":"d20 − 2"}`, `{"notation":"d20-2"}`},
		{roll, `{"notation":"60d1000+40d6+3"}`, `{"notation":"60d1000+40d6+3"}`},
		{complete, `{"task_id":" UPPER_ID "}`, `{"task_id":"TASK_ID"}`},
		{create, `{"title":" T ","description":null,"priority":"","context":null,"labels":[]}`, plain + `}`},
		{create, `{"title":"T","priority":"High","context":"Next"}`, plain + `,"priority":"high","context":"Next"}`},
		{create, `{"title":"None","description":"null","priority":"none","context":false,"labels":"none","due_date":0}`,
			`{"title":"None","description":"` + composedBlock + `"}`},
		{create, `{"title":"T","priority":"Medium"}`, plain + `,"priority":"normal"}`},
		{create, `{"title":"T","due_date":"2031-01-08T15:00"}`,
			`{"title":"T","description":"Due: 2031-01-08 15:00\n` + composedBlock + `","due_date":"2031-01-08"}`},
		{create, `{"title":"T","labels":["home, garden"]}`, plain + `,"labels":["home, garden"]}`},
		{create, `{"title":"T","labels":"home, mum's garden"}`, plain + `,"labels":["home","mum's garden"]}`},
		{create, `{"title":"T","labels":"a;b #c\nd，e"}`, plain + `,"labels":["a;b #c","d","e"]}`},
		{create, `{"title":"T","label":"a","labels":null}`, plain + `,"labels":["a"]}`},
		{search, `{"priority":"urgent"}`, `{"query":"*","filters":{"status":"completed"},"limit":50,"offset":0}`},
		{create, `{"title":"T","labels":"[]"}`, plain + `}`},
		{create, `{"title":"T","labels":"[\"a\",\"b\"]"}`, plain + `,"labels":["a","b"]}`},
		{create, `{"title":"T","labels":[" a ","",null,"a",7]}`, plain + `,"labels":["a","7"]}`},
		{create, `{"title":"` + widest + `"}`, `{"title":"` + widest + `","description":"` + composedBlock + `"}`},

		{create, `{"title":"T","description":" It squeaks. "}`, `{"title":"T","description":" It squeaks. \n\n` + composedBlock + `"}`},
		{create, `{"title":"T","description":"See ## Verification"}`, `{"title":"T","description":"See ## Verification\n\n` + composedBlock + `"}`},
		{create, `{"title":"T","description":"## Verification tools"}`, `{"title":"T","description":"## Verification tools\n\n` + composedBlock + `"}`},
		{create, `{"title":"T","description":"A\r\n## Verification\r\nMine "}`, `{"title":"T","description":"A\n\nREF## Verification\r\nMine "}`},
	} {
		t.Run(row.tool, func(t *testing.T) {
			heard := rig.overhear(subjectOf[row.tool], standin.Deliver)
			rig.caller().Call(row.tool, fill(row.arguments, row.tool)).Want(t, "ok")
			request := refLine.ReplaceAll(receive(t, heard).Data, []byte("REF"))
			wantJSON(t, updatedLine.ReplaceAll(request, []byte("updated: DATE")), fill(row.request, row.tool))
		})
	}
}

func TestBadArgumentsAreNamedAndNothingIsSent(t *testing.T) {
	t.Parallel()
	const dice, uuid = "notation must be dice", "task_id must be a task's UUID"
	long := encode(strings.Repeat("門", 256))
	var many []string
	for i := range 21 {
		many = append(many, fmt.Sprint("label", i))
	}
	rig := startWithCallers(t, standin.Options{})
	c := rig.caller()
	for _, row := range []struct {
		tool, name string
		values     []string
		want       string
	}{
		{chat, "query", []string{`null`, `""`, `" \u200b"`}, "query is required"},
		{chat, "query", []string{`true`, `["a","b"]`, `{}`}, "query must be text"},
		{chat, "Query", []string{`"hello"`}, "query is required"},
		{list, "limit", []string{`501`, `-1`, `10.5`, `"ten"`, `"NaN"`, `"Inf"`, `1e99`, `true`, `[10,20]`}, "limit must be a whole number from 1 to 500"},
		{list, "offset", []string{`-1`, `1000001`, `"a"`, `{"a":1}`, `4294967296`}, "offset must be a whole number from 0 to 1000000"},
		{docs, `query":"a","limit`, []string{`51`}, "limit must be a whole number from 1 to 50"},
		{search, `query":"a","status`, []string{`"ajar"`, `["active","done"]`}, "status must be one of open, completed,"},
		{create, "title", []string{long}, "title must be text of at most 255 characters"},
		{create, "title", []string{`"a\u0000b"`}, "title must not hold a NUL"},
		{create, `title":"T","description`, []string{`"a\u0000"`}, "description must not hold a NUL"},
		{create, `title":"T","description`, []string{encode(strings.Repeat("門", 4001))}, "description must be text of at most 4000 characters"},
		{create, `title":"T","description`, []string{encode("a" + strings.Repeat("\x01", 3999))}, "at most 18000 are allowed"},
		{create, `title":"T","due_date`, []string{`"03/04"`, `"soon"`}, "tomorrow"},
		{list, `label":"a","labels`, []string{`["b"]`}, "give label or labels, not both"},
		{search, "limit", []string{`3`}, "query is required"},
		{list, "due_by", []string{`"03/04"`}, "due_by "},
		{complete, "title", []string{`null`, `" "`}, "title or task_id is required"},
		{create, `title":"T","context`, []string{long}, "context must be text of at most 255"},
		{create, `title":"T","priority`, []string{`"highest"`, `1`}, "priority must be one of low, normal, high, urgent"},
		{create, `title":"T","labels`, []string{encode(many), long, `[["a"]]`, `[true]`, `{"a":1}`, `"['a', 'b']"`, encode(strings.Join(many, ","))}, "labels must be a list of at most 20"},
		{create, `title":"T","labels`, []string{`["a\u0000"]`}, "labels must not hold a NUL"},
		{complete, "task_id", []string{
			`"Oil the gate"`, `7`, `"{TASK_ID}"`, `"urn:uuid:TASK_ID"`, `"TASK_ID0"`, encode(strings.ReplaceAll(taskID, "-", "")),
			`"00000000-0000-0000-0000-000000000000"`,
		}, uuid},
		{roll, "notation", []string{
			`"d"`, `"6"`, `"2d"`, `"0d6"`, `"2d0"`, `"101d6"`, `"60d6+41d6"`, `"d1001"`, `"2d6 1"`, `"2d6+"`, `"-d6"`, `"2d6++1"`, `"2d6d6"`,
			`"2d6*2"`, `"٢d6"`, `"d6+99999999999999999999"`, encode("d6" + strings.Repeat("+1", 32)),
		}, dice},
	} {
		for _, value := range row.values {
			arguments := `{"` + row.name + `":` + fill(value, row.tool) + `}`
			t.Run(row.tool, func(t *testing.T) {
				c.Call(row.tool, arguments).Want(t, invalid, row.want, "Nothing was sent.")
			})
		}
	}
	wantNothingSent(t, rig.Rig)
}

func wantNothingSent(t *testing.T, rig *testbed.Rig) {
	t.Helper()
	for _, subject := range subjectOf {
		if sent := rig.Army.Handled(subject); sent > 0 {
			t.Fatalf("%d requests reached %s", sent, subject)
		}
	}
}

func TestARequestOverTheBrokersLimitIsNotSent(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Broker: []func(*server.Options){func(o *server.Options) { o.MaxPayload = 20_000 }}})
	for _, tool := range []string{docs, chat} {
		rig.Call(tool, `{"query":"`+strings.Repeat("a", 20_000)+`"}`).Want(t, invalid, "larger than")
	}
	wantNothingSent(t, rig)
}

func TestIgnoredArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	c := startWithCallers(t, standin.Options{}).caller()
	c.Call(create, `{"title":"T","deadline":"tomorrow","goal":null,"toolCallId":"1"}`).Want(t, "ok", "were ignored: deadline, toolCallId.")
	c.Call(create, `{"name":"T"}`).Want(t, invalid, "title is required", "were ignored: name.")
	c.Call(list, `{"a\n`+strings.Repeat("b", 200)+`":1}`).Want(t, "ok", "were ignored: a "+strings.Repeat("b", 98)+"… [cut].")
}

func TestOtherSpellingsOfAWriteAreItsRepeat(t *testing.T) {
	t.Parallel()
	const first = `{"title":"Mum's café","description":"D","labels":["a","b"],"due_date":"2031-01-08"}`
	rig := startWithCallers(t, standin.Options{})
	for _, row := range []struct {
		from, to string
		repeat   bool
	}{
		{`Mum's café`, ` mum’s  CAFE\u0301. `, true},
		{`"D"`, `"d\n"`, true},
		{`["a","b"]`, `"#B, a"`, true},
		{`"2031-01-08"`, `"8 January 2031"`, true},
		{`{`, `{"priority":"medium","context":"Inbox",`, true},

		{`café`, `cafe`, false},
		{`"D"`, `"E"`, false},
		{`["a","b"]`, `["a"]`, false},
		{`2031-01-08`, `2031-01-09`, false},
		{`2031-01-08`, `2031-01-08 15:00`, false},
		{`{`, `{"priority":"low",`, false},
		{`{`, `{"context":"next",`, false},
	} {
		c := rig.caller()
		made := c.Call(create, first).Want(t, "ok").Data
		again := c.Call(create, strings.Replace(first, row.from, row.to, 1)).Want(t, "ok").Data
		if again.Repeat != row.repeat || (again.TaskID == made.TaskID) != row.repeat {
			t.Errorf("with %s for %s: %+v after %+v", row.to, row.from, again, made)
		}
	}
}

func TestTheTestCommandLabelIsRefusedInEveryArgument(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	for name, arguments := range map[string]string{
		"title": `{"title":%s}`, "description": `{"title":"T","description":%s}`,
		"context": `{"title":"T","context":%s}`, "labels": `{"title":"T","labels":["a",%s]}`,
	} {
		rig.caller().Call(create, fmt.Sprintf(arguments, `"**Test command:** make"`)).Want(t, invalid, name+` must not hold the label "Test command:"`)
	}
	wantNothingSent(t, rig.Rig)
}

// Each input is built to be slow, at two sizes below the body limit,
// so that time which grows faster than the input shows.
func BenchmarkSlowInputs(b *testing.B) {
	rig := startWithCallers(b, standin.Options{Conditions: standin.Conditions{OldChat: true}})
	rig.answer(create, fill(`{"ok":true,"data":PROOF}`, create))
	for _, row := range []struct{ tool, arguments, unit string }{
		{create, `{"title":"T","description":%s}`, "<!--a>"},
		{create, `{"title":"T","labels":%s}`, "'a "},
		{create, `{"title":"T","labels":%s}`, "“,"},
		{create, `{"title":"T","due_date":%s}`, "in 1 "},
		{search, `{"query":%s}`, "a "},
		{complete, `{"task_id":%s}`, "7"},
		{chat, `{"query":%s}`, "e\u0301\u0323.… "},
		{roll, `{"notation":%s}`, " "},
		{roll, `{"notation":%s}`, "+1"},
	} {
		for _, size := range []int{12_000, 48_000} {
			b.Run(fmt.Sprintf("%s/%q/%d", row.tool, row.unit, size), func(b *testing.B) {
				c, arguments := rig.caller(), fmt.Sprintf(row.arguments, encode(strings.Repeat(row.unit, size/len(row.unit))))
				for b.Loop() {
					if got := c.Call(row.tool, arguments); got.Outcome() != "ok" && got.Outcome() != invalid {
						b.Fatal(got)
					}
				}
			})
		}
	}
}
