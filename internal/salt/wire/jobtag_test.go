package wire

import "testing"

func TestJobTags(t *testing.T) {
	for tag, want := range map[string]struct {
		parsed   JobTag
		isNewJob bool
		returner string
	}{
		"salt/job/1/new":             {JobTag{MinionJob, "1", "new"}, true, ""},
		"salt/job/nocache/ret/a/b":   {JobTag{MinionJob, "nocache", "ret/a/b"}, false, "a/b"},
		"salt/job/1/sub/a/ret/b":     {JobTag{MinionJob, "1", "sub/a/ret/b"}, false, ""},
		"salt/run/1/new":             {JobTag{RunnerJob, "1", "new"}, false, ""},
		"salt/wheel/1/ret/a":         {JobTag{WheelJob, "1", "ret/a"}, false, ""},
		"salt/job/1":                 {},
		"salt/minion/a/start":        {},
		"job/1/new":                  {},
		"syndic/s/salt/job/1/ret/a1": {},
	} {
		parsed := ParseJobTag(tag)
		returner, isReturn := parsed.Returner()
		if parsed != want.parsed || parsed.IsNewJob() != want.isNewJob || returner != want.returner || isReturn != (returner != "") {
			t.Errorf("%s: got %+v, with the returner %q", tag, parsed, returner)
		}
	}
}
