package fleet

import (
	"bytes"
	"encoding/json"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/fleet/index"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/history"
	"github.com/natron/natron/internal/value"
)

// This file says what the index holds of an event, and of a run.

func addEvent(b *index.Batch, stored event.Stored) error {
	e := stored.Envelope
	if e.Minion != "" {
		summary, err := summaryOfOwn(stored)
		summary.Minion = shortened(e.Minion)
		b.AddSummary(summary)
		b.Add(index.Events, index.MinionTerm(e.Minion), e.Seq)
		return err
	}
	a, isAnnouncement, err := roster.AnnouncementIn(stored)
	if !isAnnouncement {
		return err
	}
	b.AddSummary(summaryOfAnnouncement(a, e))
	b.AddJob(e.Seq, a.JID)
	for id := range a.Minions {
		b.Add(index.Events, index.TargetTerm(id), e.Seq)
	}
	return nil
}

func addRuns(b *index.Batch, page store.Message) error {
	filed, err := history.FiledIn(page)
	for _, f := range filed {
		addRun(b, f)
	}
	return err
}

// addRun picks its few fields out of the record, at a fraction of the cost of decoding that.
func addRun(b *index.Batch, f history.Filed) {
	position := uint64(f.Position)
	var minion, key string
	for name, text := range value.Members(f.Record) {
		switch string(name) {
		case "minion":
			minion = value.String(text)
		case "key":
			key = ruleset.Key(value.String(text)).Shown()
		case "revision":
			b.AddRevision(position, f.ID().String())
		case "steps":
			for _, jid := range jobsOfSteps(text) {
				b.AddRunJob(position, jid)
			}
		}
	}
	if minion != "" {
		b.Add(index.History, index.MinionTerm(minion), position)
	}
	if key != "" && key != minion {
		b.Add(index.History, index.KeyTerm(key), position)
	}
}

func jobsOfSteps(text []byte) []string {
	if !bytes.Contains(text, []byte(`"jobs":`)) {
		return nil
	}
	var steps []struct{ Jobs []string }
	_ = json.Unmarshal(text, &steps) // a record that is damaged has no jobs
	var jobs []string
	for _, step := range steps {
		jobs = append(jobs, step.Jobs...)
	}
	return jobs
}
