package salt

import (
	"encoding/json"
	"fmt"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/sinks"
)

// awaitJobReturns is met once count minions have returned from a job.
func awaitJobReturns(jid string, count int) sinks.Await {
	return sinks.Await{Tag: "salt/job/" + glob.Quote(jid) + "/ret/*", Count: count}
}

func runnerReturnTag(jid string) string { return "salt/run/" + jid + "/ret" }

// decodeReturn decodes an event that the master fired for a return. A minion can send
// an event with any tag, which the master marks as the minion's unless it is in a batch.
func decodeReturn(e sinks.Event) (data map[string]any, genuine bool) {
	data = wire.Fields(e.Data)
	fromMinion := verdict.SentByMinion(data["cmd"])
	return data, hasTrustedSource(e) && !fromMinion
}

func hasTrustedSource(e sinks.Event) bool { return event.SpeaksForMinions(event.Source(e.Source)) }

// reportOf returns the verdict that a return came with, or else judges its data.
func reportOf(e sinks.Event) (verdict.Report, error) {
	if e.Verdict == nil {
		judgement, ids := verdict.Judge(e.Data)
		return verdict.Report{Judgement: judgement, IDs: &ids}, nil
	}
	var report verdict.Report
	if err := json.Unmarshal(e.Verdict, &report); err != nil {
		return verdict.Report{}, fmt.Errorf("read the verdict of event %d: %w", e.Seq, err)
	}
	return report, nil
}

// genuineReturnIn returns the jid and the verdict of a minion's return. For any other
// event, the jid is empty.
func genuineReturnIn(e sinks.Event) (jid string, report verdict.Report, err error) {
	tag := wire.ParseJobTag(e.Tag)
	minion, isReturn := tag.Returner()
	if !isReturn {
		return "", verdict.Report{}, nil
	}
	report, err = reportOf(e)
	isGenuine := hasTrustedSource(e) && !report.SentByMinion && report.Minion == minion
	if err != nil || !isGenuine {
		return "", verdict.Report{}, err
	}
	return tag.JID, report, nil
}

// isGap reports whether e says that some of Salt's events were missed.
func isGap(e sinks.Event) bool {
	return e.Tag == wire.GapTag && event.Source(e.Source) == event.SourceNatron
}
