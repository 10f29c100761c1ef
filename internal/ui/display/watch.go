package display

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/natron/natron/reactor"
)

const barWidth = 24

// A Watcher writes how one run gets on: a line for each step that ends and, in
// between, what it is at. A terminal has that on one line, which is drawn again and again.
type Watcher struct {
	out      *Printer
	terminal *os.File // nil if the stream is none
	ended    map[string]bool
	last     string // what the run was at
}

// NewWatcher returns a Watcher that writes to w.
func NewWatcher(w io.Writer) *Watcher {
	watcher := &Watcher{out: New(w), ended: map[string]bool{}}
	if CanRedraw(w) {
		watcher.terminal, _ = w.(*os.File)
	}
	return watcher
}

// Show writes what is new in run.
func (w *Watcher) Show(run reactor.Run) {
	w.Clear()
	for _, s := range run.Steps {
		if hasEnded(s) && !w.ended[s.ID] {
			w.ended[s.ID] = true
			w.line(fmt.Sprintf("%s (%s)  %s  %s", Safe(s.ID), s.Kind, w.out.Status(s.Status), endNotes(s)))
		}
	}
	if run.Over() {
		return
	}
	note := FirstLine(cmp.Or(Note(run), run.Status))
	switch {
	case w.terminal != nil:
		w.draw(run, Safe(note))
	case note != w.last:
		w.line(Safe(note))
	}
	w.last = note
}

func endNotes(s reactor.Step) string {
	if s.Kind == "each" && s.Progress != nil && s.Progress.Total > 0 {
		return stepNotes(s) + ": " + Tally(s.Progress.Counts)
	}
	return stepNotes(s)
}

func (w *Watcher) line(text string) {
	w.out.Linef("%s  %s", w.out.Dim(time.Now().Format(time.TimeOnly)), text)
}

// Clear takes the line that is drawn again and again off a terminal.
func (w *Watcher) Clear() {
	if w.terminal != nil {
		fmt.Fprint(w.out, "\r\x1b[K")
	}
}

// draw keeps within the terminal's width, since a line that wraps cannot be cleared.
func (w *Watcher) draw(run reactor.Run, note string) {
	width, _, err := term.GetSize(int(w.terminal.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	if !run.Started.IsZero() {
		note = Took(run.Started, time.Time{}) + "  " + note
	}
	room := width - 1
	bar := ""
	if rollout := rolloutAt(run.Steps); rollout != nil && room > 3*barWidth {
		bar = "[" + w.bar(rollout) + "] "
		room -= barWidth + len("[] ")
	}
	fmt.Fprint(w.out, bar, Clip(note, max(room, 1)))
}

// rolloutAt returns the each that is under way among steps, or in a flow that they call.
func rolloutAt(steps []reactor.Step) *reactor.Progress {
	for _, s := range steps {
		switch {
		case hasEnded(s) || s.Progress == nil:
		case s.Kind == "each" && s.Progress.Total > 0:
			return s.Progress
		default:
			return rolloutAt(calledSteps(s))
		}
	}
	return nil
}

func hasEnded(s reactor.Step) bool { return reactor.Run{Status: s.Status}.Over() }

// bar gives each status that occurs at least one mark, so that one failure among thousands shows.
func (w *Watcher) bar(p *reactor.Progress) string {
	var bar strings.Builder
	shares := Shares(p.Counts)
	spare := barWidth - len(shares)
	counted := 0
	drawn := 0
	for _, share := range shares {
		counted += share.Count
		extra := spare*counted/p.Total - drawn
		drawn += extra
		bar.WriteString(w.out.paint(colours[share.Status], strings.Repeat(marks[share.Status], 1+extra)))
	}
	return bar.String()
}
