package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"go.yaml.in/yaml/v3"

	"aipibridge/internal/monitor"
	"aipibridge/internal/setup"
	"aipibridge/internal/sseauth/callers"
)

type tokenListCmd struct{ credentialFlags }

// Run lists whoever a bridge would serve, and then fails if anything is wrong.
func (c *tokenListCmd) Run(ctx context.Context) error {
	status, statusErr := fetchStatus(ctx)
	single, place, mistake := c.findSingle(status)
	var named []callers.Caller
	if c.CallersFile != "" {
		var err error
		named, err = callers.Load(c.CallersFile)
		mistake = errors.Join(mistake, err)
	} else if single == nil {
		return cmp.Or(mistake, errNoCallersFile)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tCREDENTIAL\tSTATE\tCREATED\tEXPIRES\tTOOLS\tLIMITS\tLAST USED")
	for _, caller := range append(single, named...) {
		printRows(table, caller, status)
	}
	err := table.Flush()
	if single != nil {
		noteSingleToken(place)
	}
	if statusErr != nil {
		note("note: only a running bridge knows the last uses, and none could be asked: %v", statusErr)
	}
	return errors.Join(err, mistake)
}

func printRows(table io.Writer, caller callers.Caller, status monitor.Status) {
	given := strings.Join(callers.ToolWords(caller.Tools), ",") + "\t" + ownLimits(caller)
	if len(caller.Credentials) == 0 {
		fmt.Fprintf(table, "%s\t-\trevoked\t-\t-\t%s\t-\n", caller.Name, given)
	}
	for _, credential := range caller.Credentials {
		kind := string(credential.Kind)
		if credential.Kind == callers.OAuth {
			kind = fmt.Sprintf("oauth %q", credential.Subject)
		}
		state := "active"
		if credential.Expired(time.Now()) {
			state = "expired"
		}
		used := "unknown"
		if last, found := setup.LastUse(status, caller.Name, credential); found {
			used = moment(last, "not since "+moment(status.Started, ""))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			caller.Name, kind, state, moment(credential.Created, "-"), moment(credential.Expires, "never"), given, used)
	}
}

// ownLimits lists what the caller has in place of the bridge's settings, under the file's names.
func ownLimits(caller callers.Caller) string {
	var own []string
	var limits yaml.Node
	_ = limits.Encode(caller.Overrides) // numbers always encode
	for pair := range slices.Chunk(limits.Content, 2) {
		own = append(own, pair[0].Value+"="+pair[1].Value)
	}
	if caller.TextOnly {
		own = append(own, "text_only")
	}
	return cmp.Or(strings.Join(own, ","), "default")
}

func moment(t time.Time, ifZero string) string {
	if t.IsZero() {
		return ifZero
	}
	return t.UTC().Format(time.RFC3339)
}
