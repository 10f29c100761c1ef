package access

import (
	"net/http"
	"strings"
	"testing"
)

func TestEachRunOfManyPassesTheGuard(t *testing.T) {
	s := startSite(t, team)
	reserved := s.filledIn("RESERVED")
	failed := s.filledIn("FAILED")
	operator := s.visitor(tokenOf("operator"))
	refusal := `"outcome":"refused","reason":"it takes the role admin`

	operator.want(http.StatusOK, `POST /api/v1/runs/retry {"filter": {"since": "1h"}, "dry_run": true}`, refusal, `"outcome":"ready"`)
	if record := s.MustRun("audit", "--json"); strings.Contains(record, "retry") {
		t.Errorf("a dry run is on record:\n%s", record)
	}
	operator.want(http.StatusOK, `POST /api/v1/runs/retry {"filter": {"since": "1h"}, "reason": "mended"}`, refusal, `"outcome":"done"`)
	s.wantAudited("operator api retry-any "+reserved+" false", "operator api retry "+failed+" true mended")
	mustHave(t, s.MustRun("runs", "show", reserved, "--json"), `"status":"failed"`)
}
