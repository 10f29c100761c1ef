package console

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natron/natron/reactor"
)

func TestSigningInNeverLeavesTheSite(t *testing.T) {
	for _, path := range []string{"/runs/7-0", "/events?tag=salt%2F%2A&before=9"} {
		if got := localPath(path); got != path {
			t.Errorf("%q became %q", path, got)
		}
	}
	pieces := []string{"/", "/", `\`, "%2f", "%5C", "\t", " ", ".", "..", "?", "#", "@", "http:", "other.example"}
	random := rand.New(rand.NewPCG(1, 2))
	request := httptest.NewRequest(http.MethodPost, "/login", nil)
	for range 20_000 {
		var next strings.Builder
		for range random.IntN(7) {
			next.WriteString(pieces[random.IntN(len(pieces))])
		}
		w := httptest.NewRecorder()
		http.Redirect(w, request, localPath(next.String()), http.StatusSeeOther)
		to := strings.NewReplacer("\t", "", `\`, "/").Replace(w.Header().Get("Location")) // as a browser reads it
		if !strings.HasPrefix(to, "/") || strings.HasPrefix(to, "//") {
			t.Fatalf("%q leads to %q", next.String(), to)
		}
	}
}

func TestAPageOfRunsReadsNoMoreThanItNeeds(t *testing.T) {
	for _, test := range []struct {
		after, key  string
		read, shown int
		cut         bool
	}{
		{"", "*", pageSize + 1, pageSize, false},
		{"100", "*", 100 + pageSize + 1, pageSize, false},
		{"", "db*", maxScanned + 1, 0, true},
		{"gone", "*", maxScanned + 1, 0, true},
	} {
		read := 0
		million := func(yield func(reactor.Run, error) bool) {
			for read++; read < 1e6 && yield(reactor.Run{ID: strconv.Itoa(read), Key: "web"}, nil); {
				read++
			}
		}
		list, err := pickRuns(million, test.after, test.key, maxScanned)
		if err != nil || read != test.read || len(list.Runs) != test.shown || list.Cut != test.cut {
			t.Errorf("%+v: read %d, showed %d, cut %v, error %v", test, read, len(list.Runs), list.Cut, err)
		}
	}
}

func TestActivity(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 10, 0, 0, time.UTC)
	var seen, stored Activity
	end := func(id, status string, ago time.Duration, in ...*Activity) {
		for _, a := range in {
			a.RunEnded(reactor.Run{ID: id, Rule: "r", Status: status, Ended: now.Add(-ago)})
		}
	}
	end("too old", "succeeded", 25*time.Hour, &seen, &stored)
	end("before the start", "skipped", 3*time.Hour, &stored)
	end("in both", "failed", time.Minute, &seen, &stored)
	for range 1000 {
		end("past the scan", "succeeded", 0, &seen)
	}
	seen.merge(&stored)
	charts, _ := seen.charts([]string{"r"}, now)
	c := charts[0]
	if c.tally != (tally{1000, 1, 1}) || len(c.Bars) != 2 || c.LastError.Run != "in both" || c.Last.Run != "past the scan" {
		t.Fatalf("got %+v", c)
	}
	if b := c.Bars[1]; b.X != (slots-1)*barWidth || !b.Start.Equal(now.Add(-10*time.Minute)) || b.FailedTop > chartHeight-3 || b.OtherTop < 0 {
		t.Errorf("the newest bar is %+v", b)
	}
}

func TestChartsShareAScale(t *testing.T) {
	now := time.Now()
	var a Activity
	for rule, count := range map[string]int{"busy": 100, "half": 50} {
		for range count {
			a.RunEnded(reactor.Run{Rule: rule, Status: "succeeded", Ended: now})
		}
	}
	charts, peak := a.charts([]string{"busy", "half"}, now)
	busy, half := chartHeight-charts[0].Bars[0].SucceededTop, chartHeight-charts[1].Bars[0].SucceededTop
	if peak != 100 || busy != 2*half {
		t.Errorf("the peak is %d, and the bars are %v and %v high", peak, busy, half)
	}
}

func TestABookmarkKeepsItsPlaceInTheList(t *testing.T) {
	// Open runs come first, the newest first, and then the last to end.
	list := []bookmark{{id: "10-1"}, {id: "9-1"}, {id: "3-1", ended: 30}, {id: "8-1", ended: 20}, {id: "7-1", ended: 20}, {id: "11-1", ended: 10}}
	for i, mark := range list {
		for j, other := range list {
			if got := parseBookmark(mark.String()).precedes(other, reactor.Query{}); got != (i < j) {
				t.Errorf("%v precedes %v: %v", mark, other, got)
			}
		}
	}
}
