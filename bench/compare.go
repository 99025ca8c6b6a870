package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"aipibridge/bench/internal/army"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/load"
	"aipibridge/bench/internal/server"
)

type compareCmd struct {
	Rows       *regexp.Regexp `default:"." help:"Run the rows whose names match: cpu-{small,list}-{sse,mcp,stdio}, latency-{small,list}-{sse,mcp}, connect-{sse,mcp}, idle, hold, relay-{cpu,latency}-{small,list}."`
	Servers    []string       `default:"bridge,go-sdk,mcp-go,node,floor" enum:"bridge,go-sdk,mcp-go,node,floor" help:"Servers to measure."`
	Rounds     int            `default:"5" help:"Turns that each server takes in a row. The median is shown."`
	Duration   time.Duration  `default:"600ms" help:"Length of one turn."`
	Sessions   int            `default:"32" help:"Sessions that call at once."`
	SmallRate  int            `default:"1000" help:"Dice rolls offered a second, for latency."`
	ListRate   int            `default:"300" help:"Lists offered a second, for latency."`
	Idle       int            `default:"5000" help:"Streams open in the row idle."`
	Hold       int            `default:"15000" help:"Streams open in the row hold."`
	TunedPeers bool           `help:"Give the Go peers what they can borrow from the bridge: its JSON library for Bot Army's replies, one core, and GOGC=300."`
}

func (c *compareCmd) Validate() error {
	if min(c.Rounds, c.Sessions, c.SmallRate, c.ListRate, c.Idle, c.Hold) < 1 || c.Duration <= 0 {
		return errors.New("counts, rates and --duration must be above zero")
	}
	if len(c.chosen(c.rows()))+len(c.chosen(c.relayRows())) == 0 {
		return fmt.Errorf("no row matches %q: see compare --help", c.Rows)
	}
	return nil
}

func (c *compareCmd) chosen(rows []row) []row {
	return slices.DeleteFunc(rows, func(r row) bool { return !c.Rows.MatchString(r.name) })
}

func (c *compareCmd) Run(ctx context.Context, r *rig) error {
	printConditions(fmt.Sprintf("%d sessions (one on stdio); medians of %d rounds of %v.", c.Sessions, c.Rounds, c.Duration))
	if err := c.againstPeers(ctx, r); err != nil {
		return err
	}
	if !slices.Contains(c.Servers, server.Bridge) {
		return nil
	}
	return c.throughRelay(ctx, r)
}

func (c *compareCmd) againstPeers(ctx context.Context, r *rig) error {
	rows := c.chosen(c.rows())
	if len(rows) == 0 {
		return nil
	}
	if err := c.preparePeers(ctx, r); err != nil {
		return err
	}
	printHead("Against the peers", slices.Concat([]string{"Figure"}, c.Servers, []string{"Bridge / better Go peer (range)", "Goal"})...)
	for _, row := range rows {
		setups := map[string]setup{}
		for _, name := range c.Servers {
			if name != server.Floor || row.transport != client.Stdio {
				setups[name] = setup{server: name, transport: row.transport}
			}
		}
		results, err := c.takeTurns(ctx, r, row, c.Servers, setups)
		if err != nil {
			return err
		}
		for i, figure := range row.figures {
			ratio, text := results[i].ratio(server.Bridge, results[i].better(figure, server.GoSDK, server.MCPGo))
			printRow(slices.Concat([]string{figure.label}, results[i].medians(c.Servers), []string{text, figure.verdict(ratio)})...)
		}
	}
	return nil
}

func (c *compareCmd) throughRelay(ctx context.Context, r *rig) error {
	const alone, direct, relayed = "No cluster", "Replica, direct", "Relayed"
	names := []string{alone, direct, relayed}
	setups := map[string]setup{}
	for replicas, name := range names {
		setups[name] = setup{server.Bridge, client.SSE, replicas}
	}
	for n, row := range c.chosen(c.relayRows()) {
		if n == 0 {
			printHead("A relayed call", slices.Concat([]string{"Figure"}, names, []string{"Relayed / no cluster (range)"})...)
		}
		results, err := c.takeTurns(ctx, r, row, names, setups)
		if err != nil {
			return err
		}
		for i, figure := range row.figures {
			_, ratio := results[i].ratio(relayed, alone)
			printRow(slices.Concat([]string{figure.label}, results[i].medians(names), []string{ratio})...)
		}
	}
	return nil
}

// preparePeers builds them, hands them the bridge's catalogue, and proves that
// each does the job that it is about to be timed on.
func (c *compareCmd) preparePeers(ctx context.Context, r *rig) error {
	ctx, cancel := bounded(ctx, 5*time.Minute)
	defer cancel()
	r.workshop.Set("BENCH_TUNED_PEERS", strconv.FormatBool(c.TunedPeers))
	peers := slices.DeleteFunc(slices.Clone(c.Servers), func(name string) bool { return name == server.Bridge })
	if len(peers) == 0 {
		return nil
	}
	for _, name := range append([]string{server.Bridge}, peers...) {
		progress("preparing %s", name)
		err := r.workshop.Build(ctx, name)
		if err == nil && name != server.Floor {
			err = examine(ctx, r, name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func examine(ctx context.Context, r *rig, name string) error {
	d, err := r.deploy(ctx, setup{server: name, transport: client.SSE})
	if err != nil {
		return err
	}
	defer d.stop()
	stranger := d.target
	stranger.Token += "x"
	if visit(ctx, stranger, (*client.Session).Ping) == nil {
		return errors.New("it accepts a wrong token")
	}
	jobs := army.Usual()
	r.army.Expect(jobs...)
	return visit(ctx, d.target, func(session *client.Session) error {
		for _, job := range jobs {
			if err := session.Call(job); err != nil {
				return err
			}
		}
		// Only the schema says that a question is required.
		unasked := *jobs[0]
		unasked.Arguments = func(int64) []byte { return []byte("{}") }
		if session.Call(&unasked) == nil {
			return errors.New("it does not validate arguments")
		}
		catalogue, err := session.ListTools()
		if err != nil || name != server.Bridge {
			return err
		}
		return r.share("BENCH_CATALOGUE", catalogue)
	})
}

// takeTurns runs one row, and returns a result for each of its figures.
func (c *compareCmd) takeTurns(ctx context.Context, r *rig, row row, names []string, setups map[string]setup) ([]result, error) {
	progress("measuring %s", row.name)
	ctx, cancel := bounded(ctx, c.Duration*time.Duration((c.Rounds+4)*len(names)))
	defer cancel()
	r.army.Expect(row.job)
	var order []string
	runners := map[string]*runner{}
	for _, name := range names {
		s, takesPart := setups[name]
		if !takesPart {
			continue
		}
		runner, err := row.begin(ctx, r, s)
		if err == nil {
			defer runner.end()
			if row.maxRounds == 0 {
				_, err = runner.round(c.warmUp(s.server))
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", row.name, name, err)
		}
		order, runners[name] = append(order, name), runner
	}
	results := make([]result, len(row.figures))
	for i := range results {
		results[i] = result{}
	}
	for range min(c.Rounds, cmp.Or(row.maxRounds, c.Rounds)) {
		for _, name := range order {
			values, err := runners[name].round(c.Duration)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", row.name, name, err)
			}
			for i, value := range values {
				results[i][name] = append(results[i][name], value)
			}
		}
		slices.Reverse(order) // so that a drift in the machine favours nobody
	}
	return results, nil
}

func (c *compareCmd) warmUp(name string) time.Duration {
	if name == server.Node {
		return 3 * c.Duration // it compiles as it runs
	}
	return c.Duration / 2
}

// A result holds one figure's value in each round, by server.
type result map[string][]float64

func median(values []float64) float64 { return load.Percentile(values, 50) }

func (r result) medians(names []string) []string {
	cells := make([]string, len(names))
	for i, name := range names {
		if r[name] != nil {
			cells[i] = number(median(r[name]))
		}
	}
	return cells
}

// better names the best of those that were measured, or none.
func (r result) better(f figure, names ...string) (best string) {
	for _, name := range names {
		if r[name] != nil && (best == "" || median(r[name]) > median(r[best]) == f.moreIsBetter) {
			best = name
		}
	}
	return best
}

// ratio divides the medians. Its text adds the least and the greatest ratio of a single round.
func (r result) ratio(over, under string) (float64, string) {
	if r[over] == nil || r[under] == nil {
		return 0, ""
	}
	var rounds []float64
	for i, value := range r[over] {
		rounds = append(rounds, value/r[under][i])
	}
	ratio := median(r[over]) / median(r[under])
	return ratio, fmt.Sprintf("%.2f (%.2f to %.2f)", ratio, slices.Min(rounds), slices.Max(rounds))
}

func (f figure) verdict(ratio float64) string {
	switch {
	case f.goal == 0 || ratio == 0:
		return ""
	case ratio <= f.goal:
		return fmt.Sprintf("%.2f: met", f.goal)
	}
	return fmt.Sprintf("%.2f: **missed**", f.goal)
}
