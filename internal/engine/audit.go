package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/audit"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
)

// The auditOutbox holds the entries for changes until the audit log has them. Each
// is committed with its change, and they are struck off in order.
type auditOutbox struct {
	records []audit.Record
	// mark is a sequence number of the audit log. No message up to it has an entry
	// that is in records, or that will be.
	mark uint64
}

// Audited says how far the audit log has got. It is stored.
type Audited struct {
	// Count is how many entries have been struck off since the last commit.
	Count int    `json:"count,omitempty"`
	Mark  uint64 `json:"mark,omitempty"` // 0 if it has not moved
}

func (o *auditOutbox) advance(by Audited) {
	o.records = o.records[min(by.Count, len(o.records)):]
	if len(o.records) == 0 {
		o.records = nil
	}
	o.mark = max(o.mark, by.Mark)
}

// Unaudited returns the entries that have yet to be struck off, in order, and the
// sequence number past which the audit log may have some of them already.
func (e *Engine) Unaudited() (records []audit.Record, mark uint64) {
	return slices.Clip(e.unaudited.records), e.unaudited.mark
}

// StrikeAudited notes that the audit log has the oldest so many entries.
func (e *Engine) StrikeAudited(done Audited) {
	e.unaudited.advance(done)
	e.changes.audited.Count += done.Count
	e.changes.audited.Mark = max(e.changes.audited.Mark, done.Mark)
}

// audit records a command that has taken effect.
func (e *Engine) audit(cmd Command, target, detail string) {
	e.addRecord(e.auditRecord(cmd, target, detail))
}

func (e *Engine) auditRecord(cmd Command, target, detail string) audit.Record {
	entry := cmd.By.Did(cmd.Action, target)
	entry.Time = e.cfg.Now()
	entry.Reason = cmd.Reason
	entry.Detail = detail
	return audit.Record{ID: event.NewID(), Entry: entry.Cleaned(e.cfg.Clean)}
}

func (e *Engine) auditEvent(ev event.Event) {
	if record, isByHand := AuditRecordOf(ev, e.cfg.Clean); isByHand {
		record.Time = e.corrections.TimeOf(ev)
		e.addRecord(record)
	}
}

// AuditRecordOf returns the entry for an event that a person has sent. Its id is the
// same each time, since after a restore the audit log may have it before it is made.
func AuditRecordOf(ev event.Event, clean func(string) string) (record audit.Record, isByHand bool) {
	sender := event.SenderOf(ev)
	if sender == nil {
		return record, false
	}
	entry := sender.Did(audit.Send, ev.Tag)
	if ev.Source == event.SourceManual {
		entry.Action = audit.Start
		entry.Target = strings.TrimPrefix(ev.Tag, ruleset.ManualPrefix)
		entry.Detail = string(ev.Masked().Data)
	}
	entry = entry.Cleaned(clean)
	entry.Detail = strings.TrimSuffix("event "+ev.ID+": "+entry.Detail, ": ")
	entry.Time = ev.Time
	return audit.Record{ID: event.DeriveID(ev.ID, strconv.FormatUint(ev.Seq, 10)), Entry: entry}, true
}

func (e *Engine) addRecord(record audit.Record) {
	e.unaudited.records = append(e.unaudited.records, record)
	e.effects.Audit = append(e.effects.Audit, record)
	e.changes.size += auditRecordSize(record)
}
