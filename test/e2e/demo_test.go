package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/testrig/natrontest"
)

// wantDemoFleet looks at the fleet of a demo that is serving.
func wantDemoFleet(t *testing.T, n *natrontest.Natron, config string) {
	ask := func(args ...string) string { return n.MustRun(append([]string{"-c", config}, args...)...) }
	n.Eventually(func() error {
		if up := strings.Count(ask("minions", "--state", "up", "--json"), `{"id":`); up != 46 {
			return fmt.Errorf("%d minions are up", up)
		}
		return nil
	})
	wantText(t, ask("minions", "--state", "lost"), "mail01")
	wantText(t, ask("minions", "--key", "pending"), "web17")
	wantText(t, ask("minions", "--drifted"), "cache01", "web03", "web04")
	wantText(t, ask("events", "--minion", "cache02.lab.test", "natron/*"), "/lost", "/back")

	var causes []string
	for line := range strings.Lines(ask("minions", "causes", "--json")) {
		var cause roster.Cause
		must(t, json.Unmarshal([]byte(line), &cause))
		causes = append(causes, fmt.Sprint(cause.State, " ", len(cause.Minions), " ", time.Since(cause.Since).Truncate(12*time.Hour).Hours()))
	}
	wantEqual(t, "states, minions and hours", strings.Join(causes, ", "), "nginx-service 6 36, docker.io 2 12, postgresql-config 1 132")

	changed := ask("events", "--minion", "app01.lab.test", "--since", "1h", "--json")
	wantText(t, changed, "+DB_PASSWORD=********", "+DB_POOL_SIZE=40")
	wantEqual(t, "a password shows", strings.Contains(changed, "battery-staple"), false)
}
