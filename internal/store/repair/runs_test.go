package repair

import (
	"testing"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/mask"
)

func TestARepairedRunShowsNoMaskedValueInItsTag(t *testing.T) {
	emitted := event.WithCopies(event.Event{Seq: 7, Tag: "app/rotated/hunter2"}, mask.Copies{"hunter2"})
	run := &engine.Run{Events: []engine.Ref{{Seq: emitted.Seq}}}
	describeEvent(run, emitted)
	if want := "app/rotated/" + mask.Hidden; run.Tag != want {
		t.Errorf("the run's tag is %q, want %q", run.Tag, want)
	}
}
