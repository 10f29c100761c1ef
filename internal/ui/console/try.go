package console

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/control"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/eventfile"
	"github.com/natron/natron/internal/value"
)

const (
	maxTried = 20
	// tryTime is mostly for the master, which may have to render a reactor file.
	tryTime = 20 * time.Second
)

type tryView struct {
	Text     string
	Plans    []trial
	Problems []string
}

// A trial is a plan with the event as it was pasted.
type trial struct {
	control.Trial
	Event event.Event
}

// HasMasks reports whether the rules saw masks in place of values.
func (t trial) HasMasks() bool { return !t.IsStored && ruleset.NewEvent(t.Event).HasHidden() }

// OtherID returns the id in the data, if a real event would have that as its minion and this one has not.
func (t trial) OtherID() string {
	sent, _ := event.New(t.Event.Source, t.Event.Tag, t.Event.Data) // it was just read
	if t.IsStored || sent.Minion == t.Event.Minion {
		return ""
	}
	return sent.Minion
}

func (c *console) showTry(v visit, view tryView) error {
	return c.render(v, page{Name: "try", Section: "try", Title: "Try an event", Body: view})
}

func (c *console) tryForm(v visit) error {
	if !v.Form.Has("event") {
		return c.showTry(v, tryView{})
	}
	e, err := v.caller.Event(v.Context(), sequence(v.text("event")))
	if err != nil {
		return asPageError(err)
	}
	text, err := control.CopyOf(e)
	if err != nil {
		return err
	}
	copied, err := value.DecodeOrdered(text)
	if err != nil {
		return err
	}
	return c.showTry(v, tryView{Text: indented(copied)})
}

func (c *console) try(v visit) error {
	ctx, cancel := context.WithTimeout(v.Context(), tryTime)
	defer cancel()
	view := tryView{Text: v.PostFormValue("text")}
	for e, err := range eventfile.ReadCopies(strings.NewReader(view.Text), "pasted") {
		if len(view.Plans)+len(view.Problems) == maxTried {
			view.Problems = append(view.Problems, fmt.Sprintf("Only the first %d events were tried. natron plan takes any number.", maxTried))
			break
		}
		if err != nil {
			view.Problems = append(view.Problems, strings.Replace(err.Error(), "pasted:", "Line ", 1))
			continue
		}
		made, err := v.caller.Try(ctx, e)
		if err != nil {
			return err
		}
		view.Plans = append(view.Plans, trial{Trial: made, Event: e})
	}
	if view.Plans == nil && view.Problems == nil {
		view.Problems = []string{"Paste an event first."}
	}
	return c.showTry(v, view)
}
