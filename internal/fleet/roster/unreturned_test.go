package roster

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/testrig/saltevent"
)

const (
	earlierJID = "20260302120000000001"
	sentJID    = "20260302120000000002"
	laterJID   = "20260302120000000003"
)

func announcement(fun string, args ...any) event.Event {
	return saltevent.New("salt/job/"+sentJID+"/new", map[string]any{"fun": fun, "arg": args, "minions": []string{"web1", "web2", "stranger"}})
}

func returnOf(job saltevent.Job, jid string) event.Event {
	job.JID = jid
	return job.From("web1")
}

func cached(job saltevent.Job, jid string) event.Event {
	e := returnOf(job, jid)
	e.Source = event.SourceNatron
	e.Tag = event.CachedReturnTag(jid, "web1")
	return e
}

func TestAHighstateIsUnreturnedUntilAReturnTells(t *testing.T) {
	sent := announcement("state.apply")
	forged := saltevent.New(sent.Tag, map[string]any{"cmd": "_minion_event", "fun": "state.apply", "minions": []string{"web1"}})
	for name, c := range map[string]struct {
		events       []event.Event
		isUnreturned bool
		outcome      Outcome
	}{
		"sent":                   {[]event.Event{sent}, true, OK},
		"a test run":             {[]event.Event{announcement("state.apply", map[string]any{"__kwarg__": true, "test": true})}, false, OK},
		"a named state":          {[]event.Event{announcement("state.apply", "web")}, false, OK},
		"another function":       {[]event.Event{announcement("test.ping")}, false, OK},
		"a minion's word":        {[]event.Event{forged}, false, OK},
		"returned":               {[]event.Event{sent, returnOf(fails, sentJID)}, false, Failed},
		"refused":                {[]event.Event{sent, returnOf(refused, sentJID)}, false, OutcomeUnknown},
		"announced late":         {[]event.Event{returnOf(fails, sentJID), sent}, false, Failed},
		"an earlier one returns": {[]event.Event{sent, returnOf(passes, earlierJID)}, true, OK},
		"a later one returns":    {[]event.Event{sent, returnOf(passes, laterJID)}, false, OK},
		"a later test run":       {[]event.Event{sent, returnOf(drifts, laterJID)}, true, OK},
		"a ping":                 {[]event.Event{sent, returnOf(pong, laterJID)}, true, OK},
		"fetched":                {[]event.Event{sent, cached(fails, sentJID)}, false, Failed},
		"fetched too late":       {[]event.Event{sent, returnOf(fails, laterJID), cached(passes, sentJID)}, false, Failed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			restored := New()
			for _, e := range append([]event.Event{returnOf(passes, "20260301120000000000"), passes.From("web2")}, c.events...) {
				w.store(e)
				restored.Restore(reread(w, w.TakeChanges()))
			}
			m := w.minion("web1")
			if (m.Unreturned != nil) != c.isUnreturned || m.Outcome() != c.outcome || m.State != Up || len(w.everyone()) != 2 {
				t.Errorf("got %+v, which is %s, among %d minions", m, m.Outcome(), len(w.everyone()))
			}
			fromWhole := New()
			fromWhole.Restore(reread(w, w.TakeWhole()))
			for _, r := range []*Roster{restored, fromWhole} {
				if got, _ := r.Minion("web1", start); !reflect.DeepEqual(got.Unreturned, m.Unreturned) {
					t.Errorf("checkpoints give %+v, not %+v", got.Unreturned, m.Unreturned)
				}
			}
		})
	}
}

func reread(w *world, c Checkpoint) (read Checkpoint) {
	text, err := json.Marshal(c)
	w.must(err)
	w.must(json.Unmarshal(text, &read))
	return read
}

func TestSendingAHighstateRewritesNoRecord(t *testing.T) {
	w := newWorld(t)
	w.store(passes.From("web1"), passes.From("web2"), gapEvent(start, start))
	w.DiscardChanges()
	w.store(announcement("state.highstate"))
	if c := w.TakeChanges(); len(c.Records) != 0 || len(c.Awaited) != 1 || len(c.Awaited[0].Minions) != 2 {
		t.Errorf("the checkpoint is %+v", c)
	}
	if missed := w.Missed(); len(missed) != 0 {
		t.Errorf("with no gap since, %+v is missed", missed)
	}
	w.store(gapEvent(w.now, w.now))
	if missed := w.Missed(); len(missed) != 1 {
		t.Errorf("after a gap, %+v is missed", missed)
	}
}
