package watch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAChangeIsReportedOnceItHasComeToRest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	write := func(text string) {
		t.Helper()
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	poller := NewPoller(path)
	want := func(states ...State) {
		t.Helper()
		for i, state := range states {
			if got := poller.Poll(); got != state {
				t.Fatalf("poll %d gave %d, want %d", i+1, got, state)
			}
		}
	}

	want(Changed, Unchanged)
	write("half")
	want(Changing)
	write("half and half")
	want(Changing, Changed, Unchanged)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	want(Changing, Changed, Unchanged)
}
