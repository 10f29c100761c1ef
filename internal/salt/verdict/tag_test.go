package verdict

import "testing"

func TestIsReturnTag(t *testing.T) {
	for tag, want := range map[string]bool{
		"salt/job/1/ret/web1": true,
		"salt/run/1/ret":      true,
		"salt/job/1/new":      false,
		"salt/job/1/ret":      false,
		"salt/run/1/new":      false,
		"my/salt/run/1/ret":   false,
	} {
		if got := IsReturnTag(tag); got != want {
			t.Errorf("%s: got %v", tag, got)
		}
	}
}
