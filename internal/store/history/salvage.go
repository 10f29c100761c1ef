package history

import (
	"strings"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store"
)

// IsKeptTopic reports whether a topic of the Kept log is that of a run.
func IsKeptTopic(topic string) bool { return strings.HasPrefix(topic, "run.") }

// RunsIn decodes one page, for a reader that goes through a damaged log by itself.
func RunsIn(m store.Message) ([]*engine.Run, error) {
	p, err := parsePage(m)
	if err != nil {
		return nil, err
	}
	var runs []*engine.Run
	for _, record := range p.records {
		run, err := record.Decode()
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}
