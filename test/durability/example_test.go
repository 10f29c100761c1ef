package durability

import (
	"net"
	"os/exec"
	"strings"
	"testing"
)

func TestClusterExample(t *testing.T) {
	mostlyWaits(t)
	out, err := exec.CommandContext(t.Context(), "../../examples/cluster/run", "sh", "-ec",
		`export NATRON_URL=http://127.0.0.1:14592; natron send app/deploy '{"takes": "1s"}' --wait; natron status`).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, want := range []string{"succeeded", "owner", "standby"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
	for _, port := range []string{"14221", "14222", "14223", "14591", "14592"} {
		l, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil {
			t.Fatalf("a process was left behind: %v", err)
		}
		l.Close()
	}
}
