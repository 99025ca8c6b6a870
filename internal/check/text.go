package check

import (
	"fmt"
	"strings"
	"unicode"
)

// hidden stands where a credential was.
const hidden = "..."

// safe makes text that a server had a hand in fit to print. Servers and proxies
// echo URLs and headers in their errors, so credentials are taken out too.
func (c *Client) safe(text string) string {
	for _, secret := range []string{c.token, c.target.secret} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, hidden)
		}
	}
	return printable(text)
}

// safeLine also keeps the text short and on one line, so that it cannot pass for
// other lines of a report.
func (c *Client) safeLine(text string) string {
	const longest = 600
	line := []rune(strings.Join(strings.Fields(c.safe(text)), " "))
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}

// printable spells out the characters that move a terminal's cursor, change its
// state or reorder what it shows. The spelling is JSON's, so JSON stays valid.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
