package roster

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/salt/verdict"
)

// Bounds on what a record keeps of a highstate.
const (
	MaxStates   = 20
	maxFailures = 10
	maxJID      = 64 // bytes
)

func (r *Roster) applyHighstate(m *record, e event.Event, judged event.Judged) error {
	ids, err := judged.IDs()
	if err != nil {
		return err
	}
	r.changes.noteRecord(m.ID)
	h := &Highstate{
		Status:       outcomeOf(judged.Highstate.Status),
		Time:         e.Time,
		JID:          strings.ToValidUTF8(judged.JID[:min(len(judged.JID), maxJID)], ""),
		Changed:      firstStates(ids.Changed, e),
		Failed:       firstStates(ids.Failed, e),
		ChangedCount: judged.ChangedCount,
		FailedCount:  judged.FailedCount,
		Event:        e.Seq,
	}
	found := judged.Highstate
	if found.IsTest {
		m.noteTestResult(e, h, found)
		r.noteDrift(m, e, h, found.IsPartial)
		return nil
	}
	r.count(e.Time, func(d *Day) { d.add(h.Status) })
	mayHideFailure := found.Status == verdict.Busy || found.IsPartial && h.Status != Failed
	if !mayHideFailure || !m.isFailing() {
		m.Highstate = h
	}
	switch {
	case h.Status == Failed:
		r.fail(m, e, found)
	case found.Status.Good() && !found.IsPartial:
		r.pass(m, e)
	}
	return nil
}

func outcomeOf(status verdict.Status) Outcome {
	switch status {
	case verdict.OK:
		return OK
	case verdict.Changed:
		return Changed
	case verdict.Failed:
		return Failed
	default:
		return OutcomeUnknown
	}
}

func firstStates(ids []string, of event.Event) []string {
	shown := []string{}
	for _, id := range ids[:min(len(ids), MaxStates)] {
		id = event.CopiesOf(of).Text(id)
		shown = append(shown, verdict.Names([]string{id}, 0)) // masked and shortened
	}
	return shown
}

func (m *record) noteTestResult(e event.Event, run *Highstate, found *verdict.Highstate) {
	switch {
	case run.Status == Failed:
		m.FailedTest = &FailedTest{Time: run.Time, JID: run.JID, Count: run.FailedCount, Event: run.Event}
		if failures := nextFailures(nil, found, e); len(failures) > 0 {
			m.FailedTest.State = failures[0].State
			m.FailedTest.Cause = failures[0].Cause
		}
	case found.Status.Good() && !found.IsPartial:
		m.FailedTest = nil
	}
}

// noteDrift clears the drift only if every state is seen to be as it should.
func (r *Roster) noteDrift(m *record, e event.Event, run *Highstate, isPartial bool) {
	if isPartial && m.Drift != nil {
		return
	}
	if run.Status == OK {
		m.Drift = nil
	}
	if run.ChangedCount == 0 {
		return
	}
	isNew := m.Drift == nil
	m.Drift = &Drift{Time: run.Time, States: run.Changed, Count: run.ChangedCount, Event: run.Event}
	if isNew {
		r.count(e.Time, func(d *Day) { d.Drifted++ })
		r.announce(KindDrifted, e, noticeData{JID: run.JID, States: run.Changed, Count: run.ChangedCount})
	}
}

func (r *Roster) fail(m *record, e event.Event, found *verdict.Highstate) {
	m.Failures = nextFailures(m.Failures, found, e)
	if m.isFailing() {
		return
	}
	m.FailingSince = e.Time
	h := m.Highstate
	r.announce(KindFailing, e, noticeData{JID: h.JID, States: h.Failed, Count: h.FailedCount, Failures: m.Failures})
}

func (r *Roster) pass(m *record, e event.Event) {
	if m.isFailing() {
		r.announce(KindRecovered, e, noticeData{JID: m.Highstate.JID, Since: m.FailingSince})
	}
	m.FailingSince = time.Time{}
	m.Failures = nil
	m.FailedTest = nil
	m.Drift = nil
}

// nextFailures keeps the time at which each failure began, for those that go on.
// A partial run ends none, since it may have left their states out.
func nextFailures(earlier []Failure, run *verdict.Highstate, e event.Event) []Failure {
	copies := event.CopiesOf(e)
	var failures []Failure
	for _, found := range run.Failures {
		failure := Failure{State: copies.Text(found.State), Cause: copies.Text(found.Cause), Since: e.Time}
		failure.Group = groupOf(failure, e.Minion)
		isSame := func(other Failure) bool { return other.Group == failure.Group }
		if i := slices.IndexFunc(earlier, isSame); i >= 0 {
			failure.Since = earlier[i].Since
		}
		if !slices.ContainsFunc(failures, isSame) {
			failures = append(failures, failure)
		}
	}
	for _, old := range earlier {
		isOfState := func(other Failure) bool { return other.State == old.State }
		if run.IsPartial && len(failures) < maxFailures && !slices.ContainsFunc(failures, isOfState) {
			failures = append(failures, old)
		}
	}
	return failures
}

// passingDetail matches what is likely to be a time, a process id or the like.
var passingDetail = regexp.MustCompile(`\d+(:\d\d)+(\.\d+)?|\d{4,}(-\d\d-\d\d)?|tmp[._]?\w{6,}`)

// minTellingID is the length from which an id is unlikely to be in a cause by chance.
const minTellingID = 3

func groupOf(f Failure, minion string) string {
	cause := f.Cause
	if len(minion) >= minTellingID {
		cause = strings.ReplaceAll(cause, minion, "\x00")
	}
	return event.DeriveID(f.State, passingDetail.ReplaceAllLiteralString(cause, "\x00"))
}
