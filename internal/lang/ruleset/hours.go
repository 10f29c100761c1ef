package ruleset

import (
	"strings"
	"time"

	"github.com/natron/natron/internal/cron"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// openHours are a rule's window: it opens on a schedule, and stays open for a while.
type openHours struct {
	opens   cron.Schedule
	length  time.Duration // 0 if the rule has no window
	written Hours
}

// Hours are a rule's window as it is written.
type Hours struct{ Cron, For, TZ string }

// Hours returns the rule's window. It is zero if there is none.
func (r *Rule) Hours() Hours { return r.hours.written }

func readHours(n yamlfile.Node) openHours {
	f := n.Fields("cron", "for", "tz")
	n.Require(f, "cron", "for")
	if strings.HasPrefix(strings.TrimSpace(f["cron"].Text()), "@every") {
		f["cron"].Errorf(`a window opens at set times, as in "0 2 * * 6", and not @every so often`)
	}
	return openHours{
		opens:   readCron(f),
		length:  f["for"].Duration(),
		written: Hours{Cron: f["cron"].Text(), For: f["for"].Text(), TZ: f["tz"].Text()},
	}
}

// HasWindow reports whether the rule's runs may start only at some times.
func (r *Rule) HasWindow() bool { return r.hours.length > 0 }

// ClosedUntil returns when the rule's window next opens, if it is closed at t.
func (r *Rule) ClosedUntil(t time.Time) (opens time.Time, isClosed bool) {
	if !r.HasWindow() {
		return time.Time{}, false
	}
	opens = r.hours.opens.Next(t.Add(-r.hours.length))
	if opens.IsZero() { // no date fits for years, and it is asked again in one
		return t.AddDate(1, 0, 0), true
	}
	return opens, opens.After(t)
}
