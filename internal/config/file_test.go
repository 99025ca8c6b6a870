package config

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"aipibridge/internal/access"

	"pgregory.net/rapid"
)

func fileWith(t *testing.T, text string) (*File, error) {
	saved, err := access.ReadFile(secretFile(t, text, 0o600))
	f := new(File)
	return f, cmp.Or(err, f.parse(saved.Text))
}

func TestTheFileIsReadAsPeopleSaveIt(t *testing.T) {
	const name, want = Prefix + "STATE_DIR", "/a b/$c#d"
	for _, text := range []string{
		name + "=/a b/$c#d", "\ufeff" + name + "=/a b/$c#d\r\n", "# one\rSTATE_DIR=/a b/$c#d\r",
		`export STATE_DIR='/a b/$c#d'`, `  state_dir = "/a b/$c#d"  # ask me@home`, `STATE_DIR=/a b/$c#d #it's "here"`,
		"STATE_DIR\u00a0=\u00a0/a b/$c#d\u200b", "```sh\nSTATE_DIR=/a b/$c#d\t\n```\n", "# caf\xe9\nSTATE_DIR=/old\nSTATE_DIR=/a b/$c#d\n",
	} {
		if f, err := fileWith(t, text); err != nil || f.Get(name) != want {
			t.Errorf("%q gives %q, %v", text, f.Get(name), err)
		}
	}
	for _, text := range []string{"", "STATE_DIR=", "STATE_DIR= #none", `STATE_DIR=""`, "#STATE_DIR=/a"} {
		if f, err := fileWith(t, text); err != nil || f.Get(name) != "" {
			t.Errorf("%q gives %q, %v", text, f.Get(name), err)
		}
	}
}

func TestAMistakeInTheFileIsNamedByItsLineAndNeverQuoted(t *testing.T) {
	for _, line := range []string{
		"hunter2", "hunter2=", "HUNTER2==", "TOKEN: hunter2", `TOKEN="hunter2`, `TOKEN='hunter2' x`, "TOKEN=“hunter2”", `TOKEN="hunter2\$"`, `TOKEN=hunter2\$`,
		"TOKEN=hunter2\xe9", "TOKEN=hunter2\x00", "TOKENS=hunter2", "TOKEN=hunter2 # me@home",
	} {
		f, err := fileWith(t, "PORT=1\n"+line+"\nHOST=::1\n")
		if err == nil || !strings.Contains(err.Error(), "line 2: ") || strings.Contains(strings.ToLower(err.Error()), "hunter2") || f.Get(Prefix+"HOST") != "::1" {
			t.Errorf("%q gives %v", line, err)
		}
	}
}

func TestAnyValueThatIsSetIsReadBackAndTheRestStays(t *testing.T) {
	const before, after = "# mine\n", " # why\n\nport = 1"
	awkward := rapid.StringOfN(rapid.SampledFrom([]rune("a 'é\"\\$#=`“’%@\t")), 1, 12, -1)
	for seed := range 500 {
		value := awkward.Example(seed)
		f, _ := fileWith(t, before+"NATS_PASSWORD=old"+after)
		setErr := f.Set("NATS_PASSWORD", value)
		text := string(f.Bytes())
		again, err := fileWith(t, text)
		if setErr != nil || err != nil || again.Get("NATS_PASSWORD") != value || !strings.HasPrefix(text, before) || !strings.HasSuffix(text, after) {
			t.Fatalf("%q is saved as %q, and read as %q", value, text, again.Get("NATS_PASSWORD"))
		}
	}
}

func TestAValueCannotAddALineAndAnEmptyOneRemovesItsOwn(t *testing.T) {
	f, _ := fileWith(t, "NATS_USER=a\nPORT=1\nNATS_USER=b\n")
	if err := f.Set("NATS_USER", ""); err != nil || string(f.Bytes()) != "PORT=1\n" {
		t.Errorf("%q, %v", f.Bytes(), err)
	}
	if err := f.Set("NATS_USER", "a\nPORT=2"); err == nil {
		t.Errorf("saved as %q", f.Bytes())
	}
}

func TestALoginInTheEnvironmentReplacesTheFilesWhole(t *testing.T) {
	for name := range variables() {
		t.Setenv(name, "")
	}
	f, _ := fileWith(t, "NATS_USER=bridge\nNATS_PASSWORD='a #b'\n")
	t.Setenv("NATS_TOKEN", "from-the-shell")
	f.Apply(nil)
	if os.Getenv("NATS_USER")+os.Getenv("NATS_PASSWORD") != "" {
		t.Error("two logins are set")
	}
	err := f.AsService(func(*Settings) error {
		login, err := ReadNATSLogin()
		if login != (NATSLogin{User: "bridge", Password: "a #b"}) {
			t.Errorf("alone, the file gives %+v", login)
		}
		return err
	})
	if err != nil || os.Getenv("NATS_TOKEN") != "from-the-shell" || os.Getenv("NATS_USER") != "" {
		t.Errorf("the environment is not as it was: %v", err)
	}
}

func TestThePackagesFileHasOnlyLinesThatSystemdReads(t *testing.T) {
	for line, read := range map[string]bool{
		Prefix + "WRITE_LIMIT=1": true, " NATS_URL = nats://localhost": true, "# WRITE_LIMIT=1": true,
		"WRITE_LIMIT=1": false, "nats_url=nats://localhost": false, "export " + Prefix + "WRITE_LIMIT=1": false,
	} {
		if err := (&File{Path: PackageSettings}).parse(line); read != (err == nil) {
			t.Errorf("%q gives %v", line, err)
		}
	}
}
