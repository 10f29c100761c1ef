package masters

import (
	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
)

// A packedJob is a wire.Job as JSON.
type packedJob struct {
	JID        string          `json:"jid,omitempty"`
	Fun        string          `json:"fun,omitempty"`
	Arg        []data          `json:"arg,omitempty"`
	Kwarg      data            `json:"kwarg"`
	Target     data            `json:"tgt"`
	TargetType string          `json:"tgt_type,omitempty"`
	Ret        string          `json:"ret,omitempty"`
	Metadata   map[string]data `json:"metadata,omitempty"`
}

// data is event data, whose key order and number types survive the trip.
type data struct{ v any }

func (d data) MarshalJSON() ([]byte, error) { return value.Encode(d.v) }

func (d *data) UnmarshalJSON(text []byte) (err error) {
	d.v, err = value.DecodeOrdered(text)
	return err
}

func pack(job wire.Job) packedJob {
	packed := packedJob{
		JID:        job.JID,
		Fun:        job.Fun,
		Kwarg:      data{job.Kwarg},
		Target:     data{job.Target.Expr},
		TargetType: job.Target.Type,
		Ret:        job.Ret,
		Metadata:   map[string]data{},
	}
	for _, arg := range job.Arg {
		packed.Arg = append(packed.Arg, data{arg})
	}
	for key, v := range job.Metadata {
		packed.Metadata[key] = data{v}
	}
	return packed
}

func (p packedJob) unpack() wire.Job {
	job := wire.Job{
		Call:   wire.Call{Fun: p.Fun, Kwarg: p.Kwarg.v},
		Target: wire.Target{Type: p.TargetType, Expr: p.Target.v},
		JID:    p.JID,
		Ret:    p.Ret,
	}
	for _, arg := range p.Arg {
		job.Arg = append(job.Arg, arg.v)
	}
	if p.Metadata != nil {
		job.Metadata = map[string]any{}
	}
	for key, d := range p.Metadata {
		job.Metadata[key] = d.v
	}
	return job
}
