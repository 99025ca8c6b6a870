package check

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// controls move a terminal's cursor, change its state or reorder what it shows.
// They are the control characters but for tab and newline, and Unicode's own.
var controls = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\x{61c}\x{200e}\x{200f}\x{2028}-\x{202e}\x{2066}-\x{2069}]`)

// safe makes text that a server had a hand in fit to print. The credential is taken
// out, since servers echo URLs and headers in their errors. Controls are spelled out
// as JSON does, so that JSON stays valid.
func (c *Client) safe(text string) string {
	if credential := cmp.Or(c.secret, c.Token); credential != "" {
		text = strings.ReplaceAll(text, credential, "...")
	}
	return controls.ReplaceAllStringFunc(strings.ToValidUTF8(text, "\ufffd"), func(control string) string {
		return fmt.Sprintf(`\u%04x`, []rune(control)[0])
	})
}

// safeLine also keeps the text short and on one line, so that it cannot pass for
// other lines of a report.
func (c *Client) safeLine(text string) string {
	return fmt.Sprintf("%.900s", strings.Join(strings.Fields(c.safe(text)), " "))
}
