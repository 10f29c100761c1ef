package repair

import (
	"context"
	"fmt"
	"sort"
	"strings"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/store/auditlog"
	"github.com/natron/natron/internal/store/eventlog"
)

// spans are sequence numbers, in order.
type spans []engine.Span

// with adds a span that lies past all the others.
func (s spans) with(next engine.Span) spans {
	if len(s) > 0 && s.last()+1 == next.First {
		s[len(s)-1].Last = next.Last
		return s
	}
	return append(s, next)
}

func (s spans) last() uint64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Last
}

func (s spans) contains(seq uint64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].Last >= seq })
	return i < len(s) && s[i].Contains(seq)
}

func (s spans) String() string {
	var parts []string
	for _, span := range s {
		if span.First == span.Last {
			parts = append(parts, fmt.Sprint(span.First))
		} else {
			parts = append(parts, fmt.Sprint(span.First, " to ", span.Last))
		}
	}
	return strings.Join(parts, ", ")
}

// findLosses reads every log but the journal, which has been replayed.
func (p *Plan) findLosses(ctx context.Context) error {
	for _, log := range p.store.Logs() {
		if log == p.store.Journal {
			continue
		}
		for m, err := range log.Survey(ctx) {
			if err != nil {
				return err
			}
			switch {
			case m.Missing || p.isDamagedEvent(log, m) || p.isDamagedAuditPage(log, m):
				p.lost[log] = p.lost[log].with(engine.Span{First: m.Seq, Last: m.Seq})
			case log == p.store.Kept:
				p.copies[m.Topic] = true
			}
		}
	}
	err := p.store.Kept.CheckCount(ctx)
	if damage := store.DamageIn(err); damage != nil {
		p.lostCopies = damage.What
		return nil
	}
	return err
}

func (p *Plan) hasLost(log *store.Log) bool {
	return len(p.lost[log]) > 0 || (log == p.store.Kept && p.lostCopies != "")
}

func (p *Plan) isDamagedEvent(log *store.Log, m store.Message) bool {
	_, isKeptEvent := store.KeptEventSeq(m.Topic)
	isEvent := log == p.store.Events && m.Topic != store.TopicLost
	if !isEvent && !isKeptEvent {
		return false
	}
	_, err := openEvent(m)
	return store.DamageIn(err) != nil
}

func (p *Plan) isDamagedAuditPage(log *store.Log, m store.Message) bool {
	if log != p.store.Audit || m.Topic == store.TopicLost {
		return false
	}
	_, err := auditlog.RecordsIn(m)
	return store.DamageIn(err) != nil
}

func openEvent(m store.Message) (event.Event, error) {
	stored, err := eventlog.Parse(m)
	if err != nil {
		return event.Event{}, err
	}
	return stored.Open()
}

// eachReadable calls visit with the messages of a log that are not lost.
func (p *Plan) eachReadable(ctx context.Context, log *store.Log, visit func(store.Message) error) error {
	for m, err := range log.Survey(ctx) {
		if err != nil {
			return err
		}
		if p.lost[log].contains(m.Seq) || m.Topic == store.TopicLost {
			continue
		}
		if m.Missing {
			return fmt.Errorf("message %d of the %s log was lost during the repair: check the disk, and run it again", m.Seq, log.Name)
		}
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) reportLosses() {
	s := p.store
	costs := map[*store.Log]string{
		s.Events:     "the lost events: those that had not been matched get no runs, and a run that needs one fails",
		s.History:    "the lost records of finished runs",
		s.Values:     "the lost results of steps: a run that needs one fails",
		s.Kept:       "the lost copies of old events, results and failed runs: a run that needs one fails",
		s.Audit:      "the lost entries of the audit record",
		s.Fleet:      "what is known of each minion, beyond what the stored events tell",
		s.Deliveries: "the lost ids of webhook deliveries: one that is delivered again makes a new event, and a session that was signed out may be good again",
	}
	for _, log := range s.Logs() {
		switch lost := p.lost[log]; {
		case log == s.Kept && p.lostCopies != "":
			p.Damage = append(p.Damage, p.lostCopies)
		case len(lost) > 0:
			p.Damage = append(p.Damage, fmt.Sprintf("these messages of the %s log are missing or cannot be read: %s", log.Name, lost))
		default:
			continue
		}
		p.giveUp("%s", costs[log])
	}
}
