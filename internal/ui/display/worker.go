package display

import "github.com/natron/natron/internal/salt/worker"

// Worker prints the lines of a status that tell of the worker, which may be nil.
func (p *Printer) Worker(status *worker.Status) {
	if status == nil {
		return
	}
	switch status.State {
	case worker.Idle:
		p.Linef("worker:  not running until it is needed")
	case worker.Running:
		p.Linef("worker:  running as process %d", status.PID)
	case worker.Failed:
		p.Linef("worker:  failed, so runners and renders go through the master's request port")
	default:
		p.Linef("worker:  %s", status.State)
	}
	if status.LastError != "" {
		p.Block("  last error, at "+Time(status.LastErrorAt)+": ", status.LastError)
	}
}
