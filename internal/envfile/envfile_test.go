package envfile_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/hookwell/hookwell/internal/envfile"
)

func TestShellAndReadSeeWhatWasWritten(t *testing.T) {
	for _, value := range []string{"", "postgres://u:p@h/d?a=1&b=2", `password='it''s' $HOME "\" !`, "two\nlines", `'\''`} {
		dir := t.TempDir()
		if err := envfile.Write(dir, map[string]string{"A": value, "B": "last"}); err != nil {
			t.Fatal(err)
		}
		if got, err := envfile.Read(dir); err != nil || got["A"] != value || got["B"] != "last" {
			t.Errorf("wrote %q, read %q (%v)", value, got, err)
		}
		if got, err := exec.Command("sh", "-c", `. "$0" && printenv A`, envfile.Path(dir)).Output(); err != nil || string(got) != value+"\n" {
			t.Errorf("wrote %q, a shell's child saw %q (%v)", value, got, err)
		}
		if info, err := os.Stat(envfile.Path(dir)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the file is %v (%v), want mode 0600", info, err)
		}
	}
}

func TestAMissingFileHoldsNothing(t *testing.T) {
	if got, err := envfile.Read(t.TempDir()); err != nil || len(got) != 0 {
		t.Errorf("got %q (%v)", got, err)
	}
}
