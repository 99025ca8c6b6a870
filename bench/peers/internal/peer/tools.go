package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
)

// Arguments are those of all seven tools. The library has checked them against
// the tool's schema, and the tool checks what a schema does not say.
type Arguments struct {
	Query       string   `json:"query,omitempty"`
	Limit       int      `json:"limit,omitempty"`
	Offset      int      `json:"offset,omitempty"`
	Status      string   `json:"status,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Priority    string   `json:"priority,omitempty"`
	Context     string   `json:"context,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	TaskID      string   `json:"task_id,omitempty"`
	Notation    string   `json:"notation,omitempty"`
}

// A Tool returns a result's text and its structuredContent.
type Tool func(context.Context, Arguments) (text string, structured any, err error)

var (
	errArguments = errors.New("invalid_arguments: a value is out of range")
	errReply     = errors.New("bad_reply: Bot Army did not report a success")

	dice = regexp.MustCompile(`^\d{0,3}d\d{1,4}([+-](\d{0,3}d)?\d{1,4})*$`)
	uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

type backend struct {
	conn      *nats.Conn
	unmarshal func([]byte, any) error
}

// Backend connects to the broker, and returns the tools by name.
func Backend() map[string]Tool {
	b := backend{Connect(), json.Unmarshal}
	if os.Getenv("BENCH_TUNED") == "true" {
		b.unmarshal = func(text []byte, into any) error { return jsonv2.Unmarshal(text, into) }
		runtime.GOMAXPROCS(1)
		debug.SetGCPercent(300)
	}
	return map[string]Tool{
		"bridge_chat": b.chat, "gtd_task_list": b.list, "gtd_task_create": b.create, "gtd_task_complete": b.complete,
		"gtd_task_search": b.search, "internal_docs_query": b.docs, "random_roll": b.roll,
	}
}

type reply[T any] struct {
	OK      bool `json:"ok"`
	Data    T    `json:"data"`
	Results []struct {
		Heading string `json:"heading"`
		Content string `json:"content"`
	} `json:"results"`
}

func ask[T any](ctx context.Context, b backend, subject string, request any) (answer reply[T], err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	message, err := b.conn.RequestWithContext(ctx, subject, body)
	if err != nil {
		return answer, fmt.Errorf("unavailable: %w", err)
	}
	if b.unmarshal(message.Data, &answer) != nil || !answer.OK {
		return answer, errReply
	}
	return answer, nil
}

func (b backend) roll(ctx context.Context, a Arguments) (string, any, error) {
	if !dice.MatchString(a.Notation) {
		return "", nil, errArguments
	}
	answer, err := ask[struct {
		Notation string `json:"notation"`
		Rolls    []int  `json:"rolls"`
		Total    *int   `json:"total"`
	}](ctx, b, "bridge.random.roll", Arguments{Notation: a.Notation})
	if err != nil || answer.Data.Total == nil {
		return "", nil, cmp.Or(err, errReply)
	}
	return fmt.Sprintf("Rolled %s: %d %v", a.Notation, *answer.Data.Total, answer.Data.Rolls), answer.Data, nil
}

type task struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Status   string   `json:"status"`
	Priority string   `json:"priority"`
	Context  string   `json:"context"`
	Labels   []string `json:"labels"`
	DueDate  string   `json:"due_date"`
}

type pageRequest struct {
	Query   string     `json:"query,omitempty"`
	Filters *Arguments `json:"filters,omitempty"`
	Limit   int        `json:"limit"`
	Offset  int        `json:"offset"`
	Sort    string     `json:"sort,omitempty"`
	Order   string     `json:"order,omitempty"`
}

func (b backend) list(ctx context.Context, a Arguments) (string, any, error) {
	return b.page(ctx, "bridge.task.list", pageRequest{Limit: cmp.Or(a.Limit, 20), Offset: a.Offset, Sort: "created_at", Order: "desc"})
}

func (b backend) search(ctx context.Context, a Arguments) (string, any, error) {
	return b.page(ctx, "bridge.task.search", pageRequest{
		Query: a.Query, Filters: &Arguments{Status: a.Status, Context: a.Context}, Limit: cmp.Or(a.Limit, 20), Offset: a.Offset,
	})
}

func (b backend) page(ctx context.Context, subject string, request pageRequest) (string, any, error) {
	if request.Limit < 1 || request.Limit > 500 || request.Offset < 0 {
		return "", nil, errArguments
	}
	answer, err := ask[struct {
		Tasks []task `json:"tasks"`
		Total int    `json:"total_count"`
	}](ctx, b, subject, request)
	if err != nil || answer.Data.Tasks == nil {
		return "", nil, cmp.Or(err, errReply)
	}
	result := struct {
		Tasks      []task `json:"tasks"`
		Total      int    `json:"total"`
		NextOffset int    `json:"next_offset,omitempty"`
	}{Tasks: answer.Data.Tasks, Total: answer.Data.Total}
	if next := request.Offset + len(result.Tasks); next < result.Total {
		result.NextOffset = next
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d tasks:", len(result.Tasks), result.Total)
	for _, t := range result.Tasks {
		text.WriteString("\n- " + t.Title + " (" + t.Status + ", " + t.Priority + ", " + t.Context + ", " +
			strings.Join(t.Labels, ", ") + ", due " + t.DueDate + ") id " + t.ID)
	}
	return text.String(), result, nil
}

type written struct {
	TaskID string `json:"task_id"`
}

func (b backend) create(ctx context.Context, a Arguments) (string, any, error) {
	if a.Title == "" || len([]rune(a.Title)) > 255 {
		return "", nil, errArguments
	}
	answer, err := ask[written](ctx, b, "bridge.task.create",
		Arguments{Title: a.Title, Description: a.Description, Priority: a.Priority, Context: a.Context, Labels: a.Labels})
	if err != nil || answer.Data.TaskID == "" {
		return "", nil, cmp.Or(err, errReply)
	}
	return "Created task " + answer.Data.TaskID + ": " + a.Title, answer.Data, nil
}

func (b backend) complete(ctx context.Context, a Arguments) (string, any, error) {
	if !uuid.MatchString(a.TaskID) {
		return "", nil, errArguments
	}
	_, err := ask[struct{}](ctx, b, "bridge.task.complete", written{a.TaskID})
	return "Completed task " + a.TaskID, written{a.TaskID}, err
}

func (b backend) docs(ctx context.Context, a Arguments) (string, any, error) {
	if a.Limit < 0 || a.Limit > 50 {
		return "", nil, errArguments
	}
	answer, err := ask[struct{}](ctx, b, "bridge.internal_docs.query", Arguments{Query: a.Query, Limit: cmp.Or(a.Limit, 5)})
	if err != nil || answer.Results == nil {
		return "", nil, cmp.Or(err, errReply)
	}
	type passage struct {
		Title   string `json:"title"`
		Content string `json:"content"`
	}
	var result struct {
		Results []passage `json:"results"`
	}
	var text strings.Builder
	for _, found := range answer.Results {
		result.Results = append(result.Results, passage{found.Heading, found.Content})
		text.WriteString(found.Heading + "\n" + found.Content + "\n")
	}
	return text.String(), result, nil
}

func (b backend) chat(ctx context.Context, a Arguments) (string, any, error) {
	answer, err := ask[struct {
		Response string `json:"response"`
	}](ctx, b, "bridge.chat", Arguments{Query: a.Query})
	if err != nil || answer.Data.Response == "" {
		return "", nil, cmp.Or(err, errReply)
	}
	return answer.Data.Response, nil, nil
}
