package salt

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// When a run is retried, its salt step leaves out the minions on which it had succeeded.

// An earlierResult is what finish wrote.
type earlierResult struct {
	OK      bool                      `json:"ok"`
	Minions map[string]earlierVerdict `json:"minions"`
	Away    []string                  `json:"masters_away"`
}

type earlierVerdict struct {
	Status   verdict.Status  `json:"status"`
	JID      string          `json:"jid"`
	Retcode  int             `json:"retcode"`
	Duration float64         `json:"duration"`
	Changed  []string        `json:"changed"`
	Trimmed  bool            `json:"trimmed"`
	Return   json.RawMessage `json:"return"`
}

// readEarlier returns no minions if all are to go again. That is also so for a job
// that had gone well, as it was then the step's expect that failed.
func readEarlier(earlier *sinks.Earlier) (earlierResult, error) {
	if earlier == nil {
		return earlierResult{}, nil
	}
	var result earlierResult
	if err := json.Unmarshal(earlier.Result, &result); err != nil {
		return earlierResult{}, fmt.Errorf("read the step's earlier result: %w", err)
	}
	if result.OK {
		return earlierResult{}, nil
	}
	return result, nil
}

// keepSuccesses takes over the earlier verdicts that were good.
func (r *rollout) keepSuccesses() {
	for minion, was := range r.earlier {
		if !was.Status.Good() {
			continue
		}
		r.Verdicts[minion] = savedVerdict{
			Status:   was.Status,
			JID:      was.JID,
			Retcode:  was.Retcode,
			Duration: was.Duration,
			Changed:  r.intern(was.Changed),
			Trimmed:  was.Trimmed,
			Return:   string(was.Return),
		}
	}
	for _, link := range r.call.Earlier.Links {
		minion := link.Path[1]
		if saved, isKept := r.Verdicts[minion]; isKept {
			saved.Seq = link.Seq
			if link.OfVerdict {
				saved.LinkedLists = append(saved.LinkedLists, link.Field)
			}
			r.Verdicts[minion] = saved
		}
	}
}

// earlierMinions returns the minions of the earlier try, if they are still the step's.
// They are not if the target has been edited since, or if a syndic or a master that
// was away may have hidden some.
func (r *rollout) earlierMinions() (minions []string, areFixed bool) {
	if len(r.earlier) == 0 || r.master.config.HasSyndics() || r.wasShortOfMasters {
		return nil, false
	}
	decoded, _ := value.Decode(r.call.Earlier.With) // nil if they were not kept
	with, _ := decoded.(map[string]any)
	return slices.Sorted(maps.Keys(r.earlier)), reflect.DeepEqual(decodeTarget(with), r.args.target)
}
