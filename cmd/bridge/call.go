package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/setup"
)

type callCmd struct {
	Words   []string      `arg:"" sep:"none" name:"[url] tool name=value" help:"A bridge's URL, unless it is this machine's; a tool, such as gtd_task_list; and its arguments. Repeat a name to make a list."`
	JSON    bool          `help:"Print the whole MCP result as JSON."`
	Timeout time.Duration `default:"1m" help:"Time to wait for the result."`
	config.Token
}

// split takes the first word for a URL if no tool could be named so, or a tool follows.
func (c *callCmd) split() (url string, rest []string) {
	words := c.Words
	looksLikeURL := strings.ContainsAny(words[0], ".:/") && !strings.Contains(words[0], "=")
	toolFollows := len(words) > 1 && access.Named(words[0]) == 0 && access.Named(words[1]) != 0
	if looksLikeURL || toolFollows {
		return words[0], words[1:]
	}
	return "", c.Words
}

func (c *callCmd) Run(ctx context.Context, file *config.File) error {
	url, words := c.split()
	if len(words) == 0 || strings.ContainsAny(words[0], "=/") {
		return errors.New("name a tool before its arguments: " + strings.Join(access.All.Names(), ", "))
	}
	if len(words) < len(c.Words) && strings.TrimSpace(url) == "" {
		return errors.New("the URL is empty: give it a value, or leave it out")
	}
	plan, err := setup.FindBridge(file, c.Token, check.Options{URL: url, Timeout: c.Timeout})
	if err != nil {
		return err
	}
	result, err := plan.Bridge.Call(ctx, words)
	var printErr error
	if c.JSON && result.JSON != "" {
		_, printErr = fmt.Println(result.JSON)
	} else if err == nil {
		_, printErr = fmt.Println(result.Text)
	}
	return cmp.Or(err, printErr)
}
