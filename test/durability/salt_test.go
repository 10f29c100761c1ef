package durability

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/internal/testrig/salttest"
)

// fire has Salt's own library put 100 events a second on the master's bus until
// its input ends, and then print how many that were.
const fire = `
import select, sys, time
import salt.config, salt.utils.event
opts = salt.config.client_config(sys.argv[1])
n = 0
with salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=False) as bus:
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        assert bus.fire_event({"key": "salt", "n": n}, "work/salt")
        n += 1
    print(n, flush=True)
    time.sleep(1)
`

func TestRestartsInTurnBesideAMaster(t *testing.T) {
	mostlyWaits(t)
	master := salttest.StartMaster(t, salttest.Newest(t), "")
	c := newCluster(t, natrontest.Length(1, 3), fmt.Sprintf("salt: {config: %q}", master.Config))
	c.start()

	source := exec.CommandContext(t.Context(), filepath.Join(master.Line.Dir, "bin", "python"), "-c", fire, master.Config)
	source.Stderr = t.Output()
	input, err := source.StdinPipe()
	must(t, err)
	output, err := source.StdoutPipe()
	must(t, err)
	must(t, source.Start())
	defer source.Wait() //nolint:errcheck // its output tells
	defer input.Close()

	for i := range natrontest.Length(4, 20) {
		n, other := c.instances[i%2], c.instances[1-i%2]
		progress := func() {
			if i%4 == 0 { // the other turns follow one another as soon as an instance is ready
				fresh, _ := c.counts()
				other.Eventually(c.has(fresh + 50*callsPerEvent))
			}
		}
		progress()
		if i%4 == 3 {
			n.Kill()
		} else {
			n.Stop()
		}
		progress()
		n.Start()
	}

	must(t, input.Close())
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	fired, err := strconv.Atoi(strings.TrimSpace(line))
	must(t, err)
	n := c.instances[0]
	n.Eventually(c.has(callsPerEvent * fired))
	awaitStatus(n, idle)
	checkRecord(t, n, fired)
	if gaps := n.Events("natron/salt/gap"); len(gaps) > 0 {
		t.Errorf("%d gaps are recorded, though an instance listened throughout", len(gaps))
	}
	t.Logf("%d events fired", fired)
}
