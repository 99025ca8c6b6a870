package security

import (
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestAStrayArgumentIsNamedOnlyIfItIsAWord(t *testing.T) {
	t.Parallel()
	for argument, shown := range map[string]bool{"chekc": true, testbed.Token: false, "TOKEN=hunter2": false, "nats://u:hunter2@b": false} {
		out := testbed.Run(t, nil, "serve", argument)
		if out.Code != 1 || !strings.Contains(out.Stderr, "unexpected argument") || strings.Contains(out.Stderr, argument) != shown {
			t.Errorf("%s: %+v", argument, out)
		}
	}
}
