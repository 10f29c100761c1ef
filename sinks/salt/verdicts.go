package salt

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// A verdictTable holds the verdicts that a step has reached so far, as they are saved.
type verdictTable struct {
	Verdicts map[string]savedVerdict `json:"verdicts,omitempty"`
	// Lists holds each list of state ids once: a fleet's minions mostly report the same.
	Lists [][]string `json:"lists,omitempty"`

	refs map[string]listRef // finds a list by its key; made at first use
}

type savedVerdict struct {
	Status   verdict.Status `json:"status"`
	JID      string         `json:"jid,omitempty"`
	Retcode  int            `json:"retcode,omitempty"`
	Duration float64        `json:"duration,omitempty"`
	Changed  listRef        `json:"changed,omitempty"`
	Failed   listRef        `json:"failed,omitempty"`
	Why      string         `json:"why,omitempty"`
	Held     bool           `json:"held,omitempty"` // it was skipped for a silence, which is no failure
	Trimmed  bool           `json:"trimmed,omitempty"`
	Seq      uint64         `json:"seq,omitempty"`    // the event that holds the return
	Return   string         `json:"return,omitempty"` // or else its JSON
	// LinkedLists names the lists, of changed and failed, that are too long to be
	// saved. They are in the verdict of event Seq.
	LinkedLists []string `json:"linked_lists,omitempty"`
}

// reason falls back on what the status says by itself.
func (s savedVerdict) reason() string { return cmp.Or(s.Why, verdict.Verdict{Status: s.Status}.Why()) }

// links returns the links that complete a minion's verdict in the step's result.
func (s savedVerdict) links(minion string) []sinks.Link {
	if s.Seq == 0 {
		return nil
	}
	link := func(field string) sinks.Link {
		return sinks.Link{Path: []string{"minions", minion, field}, Seq: s.Seq, Field: field}
	}
	links := []sinks.Link{link("return")}
	for _, name := range s.LinkedLists {
		toList := link(name)
		toList.OfVerdict = true
		links = append(links, toList)
	}
	return links
}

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

// recordCopy saves a verdict whose return is in no stored event, with about limit bytes of that.
func (t *verdictTable) recordCopy(minion string, v verdict.Verdict, why string, returned []byte, limit int) {
	v.Return = fit(returned, limit)
	v.Trimmed = v.Trimmed || len(returned) > limit
	t.record(minion, v, why)
}

// recordLinked saves the verdict of the return in event seq.
func (t *verdictTable) recordLinked(report verdict.Report, seq uint64) {
	var ids verdict.StateIDs
	if report.IDs != nil {
		ids = *report.IDs
	}
	saved := t.pack(report.Verdict(ids), report.Why())
	if report.HasReturn {
		saved.Seq = seq
	}
	if len(ids.Changed) < report.ChangedCount {
		saved.LinkedLists = append(saved.LinkedLists, "changed")
	}
	if len(ids.Failed) < report.FailedCount {
		saved.LinkedLists = append(saved.LinkedLists, "failed")
	}
	t.Verdicts[report.Minion] = saved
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
		Trimmed:  v.Trimmed,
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
		Trimmed:  saved.Trimmed,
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
	if t.refs == nil {
		t.refs = map[string]listRef{}
		for i, list := range t.Lists {
			t.refs[keyOfList(list)] = listRef(i + 1)
		}
	}
	key := keyOfList(stateIDs)
	if t.refs[key] == emptyList {
		t.Lists = append(t.Lists, stateIDs)
		t.refs[key] = listRef(len(t.Lists))
	}
	return t.refs[key]
}

func keyOfList(stateIDs []string) string {
	text, _ := json.Marshal(stateIDs) // strings always encode
	digest := sha256.Sum256(text)
	return string(digest[:])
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
