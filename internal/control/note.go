package control

// A Note is something for the audit record that is no change: a refusal, a
// sign-in or sign-out, an unmasked read, or a reload.
type Note struct {
	By      Person
	Via     Door
	Action  string
	Target  string
	Reason  string
	Allowed bool
}

// Record passes a note to the audit record. All notes go through here.
func (c *Control) Record(note Note) {
	if c.cfg.Record != nil {
		c.cfg.Record(note)
	}
}

// record is Record in the caller's name.
func (c *Caller) record(note Note) {
	note.By = c.person
	note.Via = c.via
	c.control.Record(note)
}
