package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func fileWith(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "settings.env")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readFile(path)
}

func TestTheFileIsReadAsPeopleSaveIt(t *testing.T) {
	const name, want = Prefix + "STATE_DIR", "/a b/$c#d"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("STATE_DIR=/a b/$c#d\r\n")
	for _, text := range []string{
		name + "=/a b/$c#d", "\ufeff" + name + "=/a b/$c#d\r\n", "# one\rSTATE_DIR=/a b/$c#d\r", utf16,
		`export STATE_DIR='/a b/$c#d'`, `  state_dir = "/a b/\$c#d"  # here`, `STATE_DIR=/a\ b/\$c#d # it's "here"`,
		"STATE_DIR\u00a0=\u00a0“/a b/$c#d”\u200b", "```sh\nSTATE_DIR=/a b/$c#d\t\n```\n", "# caf\xe9\nSTATE_DIR=/old\nSTATE_DIR=/a b/$c#d\n",
	} {
		if f, err := fileWith(t, text); err != nil || f.Get(name) != want {
			t.Errorf("%q gives %q, %v", text, f.Get(name), err)
		}
	}
	for _, text := range []string{"", "STATE_DIR=", "STATE_DIR= # none", `STATE_DIR=""`, "#STATE_DIR=/a"} {
		if f, err := fileWith(t, text); err != nil || len(f.values()) > 0 {
			t.Errorf("%q gives %q, %v", text, f.values(), err)
		}
	}
}

func TestAMistakeInTheFileIsNamedByItsLineAndNeverQuoted(t *testing.T) {
	for _, line := range []string{"hunter2", "hunter2=", "TOKEN: hunter2", `TOKEN="hunter2`, `TOKEN='hunter2' x`, "TOKEN=hunter2\xe9", "TOKEN=hunter2\x00", "TOKENS=hunter2"} {
		f, err := fileWith(t, "PORT=1\n"+line+"\nHOST=::1\n")
		if err == nil || !strings.Contains(err.Error(), "line 2: ") || strings.Contains(err.Error(), "hunter2") || len(f.values()) != 2 {
			t.Errorf("%q gives %q, %v", line, f.values(), err)
		}
	}
}

func TestAFileThatOthersCanChangeIsNotRead(t *testing.T) {
	f, _ := fileWith(t, "PORT=1\n")
	if err := os.Chmod(f.Path, 0o606); err != nil {
		t.Fatal(err)
	}
	if f, err := readFile(f.Path); err == nil || len(f.values()) > 0 {
		t.Errorf("%q, %v", f.values(), err)
	}
}

func TestAnyValueThatIsSetIsReadBackAndTheRestStays(t *testing.T) {
	const before, after = "# mine\r\n", " # why\r\n\r\nport = 1"
	awkward := rapid.StringOfN(rapid.SampledFrom([]rune("a 'é\"\\$#=`“”%\t")), 1, 12, -1)
	for seed := range 500 {
		value, f, again := awkward.Example(seed), new(File), new(File)
		_ = f.parse(before + "NATS_PASSWORD=old" + after)
		_, err := f.Set("NATS_PASSWORD", value)
		text := string(f.Bytes())
		if err != nil || again.parse(text) != nil || again.Get("NATS_PASSWORD") != value || !strings.HasPrefix(text, before) || !strings.HasSuffix(text, after) {
			t.Fatalf("%q is saved as %q, and read as %q", value, text, again.Get("NATS_PASSWORD"))
		}
	}
}

func TestALoginInTheEnvironmentReplacesTheFilesWhole(t *testing.T) {
	for name := range variables() {
		t.Setenv(name, "")
	}
	f, _ := fileWith(t, "NATS_USER=bridge\nNATS_PASSWORD='a #b'\n")
	t.Setenv("NATS_TOKEN", "from-the-shell")
	if f.Apply(nil); os.Getenv("NATS_USER")+os.Getenv("NATS_PASSWORD") != "" {
		t.Error("two logins are set")
	}
	err := f.Alone(func(*Settings) error {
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
