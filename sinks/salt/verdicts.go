package salt

import (
	"slices"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
)

// A verdictTable holds the verdicts that a step has reached so far, as they are saved.
type verdictTable struct {
	Verdicts map[string]savedVerdict `json:"verdicts,omitempty"`
	// Lists holds each list of state ids once: a fleet's minions mostly report the same.
	Lists [][]string `json:"lists,omitempty"`
}

type savedVerdict struct {
	Status   verdict.Status `json:"status"`
	JID      string         `json:"jid,omitempty"`
	Retcode  int            `json:"retcode,omitempty"`
	Duration float64        `json:"duration,omitempty"`
	Changed  listRef        `json:"changed,omitempty"`
	Failed   listRef        `json:"failed,omitempty"`
	Why      string         `json:"why,omitempty"`
	Seq      uint64         `json:"seq,omitempty"`    // the event that holds the return
	Return   string         `json:"return,omitempty"` // or else its JSON
}

// isLinked reports whether the return is in a stored event.
func (s savedVerdict) isLinked() bool { return s.Seq != 0 }

// A listRef names one of a verdictTable's Lists, counted from 1.
type listRef int

const emptyList listRef = 0

// record saves a minion's verdict, with a copy of its return if it has one.
func (t *verdictTable) record(minion string, v verdict.Verdict, why string) {
	saved := t.pack(v, why)
	if v.Return != nil {
		text, _ := value.Encode(v.Return) // it came from JSON
		saved.Return = string(text)
	}
	t.Verdicts[minion] = saved
}

// recordLinked saves a minion's verdict, whose return is in event seq.
func (t *verdictTable) recordLinked(minion string, v verdict.Verdict, why string, seq uint64) {
	saved := t.pack(v, why)
	saved.Seq = seq
	t.Verdicts[minion] = saved
}

// pack leaves the return out.
func (t *verdictTable) pack(v verdict.Verdict, why string) savedVerdict {
	return savedVerdict{
		Status:   v.Status,
		JID:      v.JID,
		Retcode:  v.Retcode,
		Duration: v.Duration,
		Changed:  t.intern(v.Changed),
		Failed:   t.intern(v.Failed),
		Why:      why,
	}
}

func (t *verdictTable) unpack(saved savedVerdict) verdict.Verdict {
	v := verdict.Verdict{
		Status:   saved.Status,
		JID:      saved.JID,
		Retcode:  saved.Retcode,
		Duration: saved.Duration,
		Changed:  t.list(saved.Changed),
		Failed:   t.list(saved.Failed),
	}
	if saved.Return != "" {
		v.Return, _ = value.Decode([]byte(saved.Return)) // record wrote it
	}
	return v
}

func (t *verdictTable) intern(stateIDs []string) listRef {
	if len(stateIDs) == 0 {
		return emptyList
	}
	for i, list := range t.Lists {
		if slices.Equal(list, stateIDs) {
			return listRef(i + 1)
		}
	}
	t.Lists = append(t.Lists, stateIDs)
	return listRef(len(t.Lists))
}

func (t *verdictTable) list(ref listRef) []string {
	if ref == emptyList {
		return nil
	}
	return t.Lists[ref-1]
}

// minionsWith returns the minions that have status, sorted.
func (t *verdictTable) minionsWith(status verdict.Status) []string {
	var minions []string
	for minion, saved := range t.Verdicts {
		if saved.Status == status {
			minions = append(minions, minion)
		}
	}
	slices.Sort(minions)
	return minions
}
