package masters

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/salttest"
)

func TestExample(t *testing.T) {
	t.Parallel()
	const script = `
		natron runs show "$(natron run update-files --wait | sed -n 1p)"
		natron runs --rule greet
		cat "$WORK/web1/greetings"`
	run := exec.CommandContext(t.Context(), "../../examples/two-masters/run", "sh", "-ec", script)
	run.Env = append(os.Environ(), "PATH="+filepath.Join(salttest.Newest(t).Dir, "bin")+":"+os.Getenv("PATH"))
	out, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for want, count := range map[string]int{"ok  ams1": 1, "ok  ams2": 1, "first heard by ams": 1, " greet ": 2} {
		if strings.Count(string(out), want) != count {
			t.Errorf("%q is not %d times in:\n%s", want, count, out)
		}
	}
	for _, address := range []string{"127.0.0.1:14224", "127.0.0.2:14593"} {
		l, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatalf("a process was left behind: %v", err)
		}
		l.Close()
	}
}
