package reactor

import (
	"fmt"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/store/history"
)

// A stage is one part of a listing. They come in this order.
type stage int

const (
	stageOpen stage = iota
	stageFiled
	stageFailed
)

// A cursor is the place of a run in a listing. The zero cursor lies before the first.
type cursor struct {
	stage    stage
	id       engine.RunID     // among open and failed runs
	position history.Position // among filed runs
	// count is how many children of one parent have been listed.
	count int
}

func (c cursor) isZero() bool { return c == cursor{} }

func (c cursor) String() string {
	return fmt.Sprintf("%d:%d:%d:%s", c.stage, c.position, c.count, c.id)
}

func parseCursor(text string) (cursor, error) {
	var c cursor
	if text == "" {
		return c, nil
	}
	var id string
	_, err := fmt.Sscanf(text, "%d:%d:%d:%s", &c.stage, &c.position, &c.count, &id)
	if err == nil {
		c.id, err = engine.ParseRunID(id)
	}
	if err != nil || c.position > history.End {
		return cursor{}, refusal(fmt.Sprintf("%q is not a cursor of a list of runs", text))
	}
	return c, nil
}
