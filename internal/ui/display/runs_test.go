package display

import (
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/reactor"
)

func TestOnlyAStepThatEndsAtItsWakeSaysUntil(t *testing.T) {
	wake := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for kind, want := range map[string]string{"sleep": "until ", "wait": "until ", "runner": "next check at ", "salt": "next check at "} {
		if notes := stepNotes(reactor.Step{Kind: kind, Status: "waiting", Wake: wake}); !strings.Contains(notes, want+Time(wake)) {
			t.Errorf("a %s step has %q, want %q", kind, notes, want)
		}
	}
}
