package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"aipibridge/internal/config"
	"aipibridge/internal/ledger/receipts"
)

type receiptsCmd struct {
	List   receiptsListCmd   `cmd:"" help:"Show the writes in the journal, how each ended and, from a running bridge, its task's title."`
	Verify receiptsVerifyCmd `cmd:"" help:"Check every signature and link in the journal of writes, offline."`
}

// journalFolder says where the journal is.
type journalFolder struct {
	Dir      string `arg:"" optional:"" placeholder:"DIR" help:"The journal's folder, or a copy of it. Default: the state folder."`
	StateDir string `env:"AIPI_BRIDGE_MCP_STATE_DIR" placeholder:"DIR" help:"The state folder, as for serve."`
}

func (f journalFolder) path() string { return cmp.Or(f.Dir, f.StateDir, config.DefaultStateDir()) }

type receiptsVerifyCmd struct {
	Folder  journalFolder `embed:""`
	Key     string        `placeholder:"FILE" help:"A copy of the public key that was kept elsewhere. Default: receipts.pub in the folder."`
	Head    string        `placeholder:"HASH" help:"A head printed earlier, which the chain must still hold."`
	Partial bool          `help:"Accept a journal whose oldest months have been archived."`
}

var headPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (c *receiptsVerifyCmd) Run() error {
	head := strings.ToLower(strings.TrimSpace(c.Head))
	if head != "" && !headPattern.MatchString(head) {
		return errors.New("--head must be the 64 hexadecimal digits that an earlier run printed")
	}
	dir := c.Folder.path()
	key, err := receipts.ReadPublicKey(cmp.Or(c.Key, filepath.Join(dir, receipts.PublicKeyFile)))
	if err != nil {
		return fmt.Errorf("%w: name the folder that holds the journal, or pass its public key with --key", err)
	}
	report, err := receipts.Verify(dir, receipts.Expect{Key: key, Head: head, Partial: c.Partial})
	if err != nil {
		return err
	}
	if report.First == 0 {
		fmt.Printf("%s holds no records\n", dir)
	} else {
		fmt.Printf("ok: records %d to %d are signed and chained\nhead: %s\n", report.First, report.Head.Seq, report.Head.Hash)
	}
	if report.Torn {
		fmt.Println("note: the last line is unfinished, as a crash leaves it; the next start sets it aside")
	}
	for _, name := range receipts.SetAside(dir) {
		fmt.Printf("note: damage was set aside as %s\n", name)
	}
	return nil
}
