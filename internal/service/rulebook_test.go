package service

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAReloadReadsTheMastersConfigAgain(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	reactorMap := "reactor:\n  - salt/minion/*/start: [" + filepath.Join(dir, "start.sls") + "]\n"
	write("natron.yaml", "salt: {config: master, reactor: reactor.conf}")
	write("reactor.conf", reactorMap)
	write("start.sls", "")
	write("master", reactorMap)
	p := Open(filepath.Join(dir, "natron.yaml"), slog.New(slog.DiscardHandler))

	write("master", "") // the conflict is mended
	if book := p.loadRules(); len(book.conflicts) != 1 {
		t.Errorf("the first load has the conflicts %q, want the one that Open read", book.conflicts.Strings())
	}
	if book := p.reloadRules(p.config); len(book.conflicts) > 0 || len(book.mistakes) > 0 {
		t.Errorf("a reload has the conflicts %q and the mistakes %q", book.conflicts.Strings(), book.mistakes.Strings())
	}
}
