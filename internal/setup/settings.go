package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"aipibridge/internal/app"
	"aipibridge/internal/check"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

const (
	natsURLVariable     = "NATS_URL"
	callersFileVariable = config.Prefix + "CALLERS_FILE"
	publicURLVariable   = config.Prefix + "PUBLIC_URL"
	stateDirVariable    = config.Prefix + "STATE_DIR"
	tokenVariable       = config.Prefix + "TOKEN"

	exampleDomain = "NAME.ngrok-free.app"
)

// writeSettings saves nothing that a bridge would not start with.
func (s *installer) writeSettings(ctx context.Context) error {
	wanted, err := s.wantedSettings()
	if err != nil {
		return err
	}
	var changed []string
	set := func(name, value string) error {
		differs, err := s.file.Set(name, value)
		if differs {
			changed = append(changed, strings.TrimPrefix(name, config.Prefix))
		}
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if err := set(name, wanted[name]); err != nil {
			return err
		}
	}
	if err := s.file.Alone(s.adopt); err != nil {
		return err
	}

	if s.file.Get(stateDirVariable) == "" && !s.file.Exists {
		err = set(stateDirVariable, s.settings.StateDir)
	}
	if s.settings.CallersFile == "" {
		s.settings.CallersFile = inConfigDir("callers.yaml")
		err = cmp.Or(err, set(callersFileVariable, s.settings.CallersFile))
	}
	if err := cmp.Or(err, s.createData()); err != nil {
		return err
	}
	if !s.DryRun {
		if err := s.file.Alone(app.Check); err != nil {
			return err
		}
	}
	if s.singleToken != "" {
		if err := cmp.Or(s.moveSingleToken(ctx, s.singleToken), set(tokenVariable, ""), set(tokenVariable+"_FILE", "")); err != nil {
			return err
		}
	}
	if changed == nil {
		s.say("Kept %s", s.file.Path)
		return nil
	}
	return s.write(s.file.Path, s.file.Bytes(), 0o600, " ("+strings.Join(changed, ", ")+")")
}

func (s *installer) adopt(settings *config.Settings) (err error) {
	if s.settings = settings; settings.Port == 0 {
		return errors.New("PORT is 0, but other commands and the tunnel must find the bridge: choose a port")
	}
	s.singleToken, err = settings.Token.Read()
	return err
}

// createData makes the state folder and the callers file, where they are missing.
func (s *installer) createData() error {
	if !s.DryRun {
		if err := os.MkdirAll(s.settings.StateDir, 0o700); err != nil {
			return fmt.Errorf("STATE_DIR: %w", err)
		}
	}
	if exists(s.settings.CallersFile) {
		return nil
	}
	return s.change("Wrote", "write", s.settings.CallersFile, func() error {
		return save(s.settings.CallersFile, []byte(callers.EmptyFile), 0o600)
	})
}

// wantedSettings are those that were asked for. A first run also takes this
// terminal's variables, so that the service is the bridge that ran here by hand.
func (s *installer) wantedSettings() (map[string]string, error) {
	wanted, inShell := map[string]string{}, s.file.ShellVariables()
	if s.NATSURL != "" {
		wanted[natsURLVariable] = strings.TrimSpace(s.NATSURL)
		delete(inShell, natsURLVariable)
	}
	if !s.file.Exists {
		s.file.AddComment("# Settings of the AIPI bridge. `" + programName + " serve --help` lists them all.")
		s.file.AddComment("# After an edit, run `" + programName + " setup` to check them and restart the service.")
		maps.Copy(wanted, inShell)
		wanted[natsURLVariable] = cmp.Or(wanted[natsURLVariable], "nats://localhost:4222")
	} else if len(inShell) > 0 {
		s.say("This terminal sets %s, which the service does not see. For that, edit %s",
			strings.Join(slices.Sorted(maps.Keys(inShell)), ", "), s.file.Path)
	}
	if s.Domain == "" {
		return wanted, nil
	}
	domain, err := parseDomain(s.Domain)
	// A path under the same domain is an edit, and stays.
	if old, _ := url.Parse(cmp.Or(wanted[publicURLVariable], s.file.Get(publicURLVariable))); old == nil || old.Scheme != "https" || old.Host != domain {
		wanted[publicURLVariable] = "https://" + domain
	}
	return wanted, err
}

var domainPattern = regexp.MustCompile(`^(?:https?://)?((?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]+)\.?(?:/sse|/mcp)?/?$`)

// parseDomain also takes the URL that ngrok's dashboard copies. Its error does not
// quote the text, which may be the authtoken pasted by mistake.
func parseDomain(typed string) (string, error) {
	match := domainPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(typed)))
	if match == nil {
		return "", errors.New("--domain must be a whole name such as " + exampleDomain + ", with no port or path: yours is at " + check.NgrokDomains)
	}
	return match[1], nil
}
