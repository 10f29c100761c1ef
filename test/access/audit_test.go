package access

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/audit"
)

// wantAudited checks that the audit record has lines of the form "user via action target allowed reason".
func (s *site) wantAudited(lines ...string) {
	s.t.Helper()
	var record strings.Builder
	for line := range strings.Lines(s.MustRun("audit", "--json")) {
		var e audit.Entry
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			s.t.Fatal(err)
		}
		fmt.Fprintln(&record, e.User, e.Via, e.Action, e.Target, e.Allowed, e.Reason)
	}
	mustHave(s.t, record.String(), lines...)
}
