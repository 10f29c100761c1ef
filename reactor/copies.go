package reactor

import (
	"context"
	"encoding/json"

	"github.com/natron/natron/internal/engine"
	"github.com/natron/natron/internal/mask"
)

// Any instance may store the events of a job, and must then mark the masked values in them.
// The owner says which those are before it commits the job's id, and so before the job goes out.

const topicCopies = "copies"

// jobCopies is what the owner tells the others.
type jobCopies struct {
	Jobs   []engine.JobName `json:"jobs"`
	Copies mask.Copies      `json:"copies"`
}

func (p *peers) tellCopies(report engine.Report) {
	if !p.store.Shared || len(report.Copies) == 0 || len(report.Jobs) == 0 {
		return
	}
	news, _ := json.Marshal(jobCopies{Jobs: report.Jobs, Copies: report.Copies}) // strings always encode
	if err := p.store.Tell(topicCopies, news); err != nil {
		p.log.Warn("cannot tell other instances what to mask in a job's events", "error", err)
	}
}

func (p *peers) listenForCopies(ctx context.Context) {
	if err := p.store.Answer(ctx, topicCopies, p.hearCopies); err != nil {
		p.log.Warn("cannot hear what to mask in the events of jobs", "error", err)
	}
}

func (p *peers) hearCopies(news []byte) []byte {
	var heard jobCopies
	if json.Unmarshal(news, &heard) != nil {
		return nil
	}
	for _, job := range heard.Jobs {
		p.store.JobCopies.Note(job.Text, heard.Copies)
	}
	return nil
}
