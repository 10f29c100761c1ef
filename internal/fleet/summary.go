package fleet

import (
	"cmp"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/index"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// maxName is the bytes from which a summary cuts a name short.
const maxName = 512

// SummaryFor returns the summary of an event, if that is a minion's or announces a job to it.
func SummaryFor(minion string, stored event.Stored) (s index.Summary, concernsIt bool, err error) {
	if stored.Envelope.Minion == minion {
		s, err = summaryOfOwn(stored)
		return s, err == nil, err
	}
	a, isAnnouncement, err := roster.AnnouncementIn(stored)
	if !isAnnouncement || !a.Names(minion) {
		return index.Summary{}, false, err
	}
	return summaryOfAnnouncement(a, stored.Envelope), true, nil
}

func plainSummary(e event.Event) index.Summary {
	s := index.Summary{Seq: e.Seq, Time: e.Time, Minion: e.Minion, Name: shortened(event.ShownTag(e))}
	if e.Cause != nil {
		s.Run = shortened(e.Cause.Run)
	}
	return s
}

func shortened(text string) string { return value.Shorten(text, maxName) }

// summaryOfOwn is for an event that has a minion.
func summaryOfOwn(stored event.Stored) (index.Summary, error) {
	s := plainSummary(stored.Envelope)
	judged, isReturn, err := roster.ReturnIn(stored)
	if !isReturn {
		return s, err
	}
	s.Kind = index.Return
	s.Name = cmp.Or(judged.Fun, s.Name)
	s.JID = shortened(judged.JID)
	s.Status, s.Detail = outcomeOf(judged.Judgement)
	s.Detail = event.CopiesOf(stored.Envelope).Text(s.Detail)
	if judged.Fun != "test.ping" {
		return s, nil
	}
	e, err := stored.Open()
	if wire.IsPingReturn(e.Data) {
		s.Kind = index.PingReturn
	}
	return s, err
}

func outcomeOf(j verdict.Judgement) (status, detail string) {
	status = string(j.Status)
	detail = cmp.Or(j.Why(), j.Head)
	switch h := j.Highstate; {
	case h != nil && h.Status == verdict.Unknown:
		return string(verdict.Unknown), "the return does not tell how every state went"
	case j.WouldChange:
		return status, "test run: would change " + detail
	case h != nil && h.IsTest:
		return status, "test run: " + detail
	}
	return status, detail
}

func summaryOfAnnouncement(a roster.Announcement, e event.Event) index.Summary {
	s := plainSummary(e)
	s.Kind = index.Announcement
	s.Name = cmp.Or(shortened(a.Fun()), s.Name)
	s.JID = a.JID
	return s
}
