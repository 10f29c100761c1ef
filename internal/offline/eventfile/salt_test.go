package eventfile_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/offline/eventfile"
	"github.com/natron/natron/internal/testrig/salttest"
)

func TestReadsWhatSaltPrints(t *testing.T) {
	master := salttest.StartMaster(t, salttest.Newest(t), "")
	outputs := make(chan string, 2)
	for _, form := range []string{"pretty=False", "pretty=True"} {
		go func() {
			out, err := master.Run("state.event", "test/*", "count=1", form)
			if err != nil {
				out = err.Error()
			}
			outputs <- out
		}()
	}
	// Nothing says when a listener is ready, so fire until both have heard.
	salttest.Eventually(t, func() error {
		_, err := master.Run("event.send", "test/a b", `{"id": "wéb01", "n": [1.0, .nan, -.inf]}`)
		if err == nil && len(outputs) < 2 {
			err = errors.New("state.event has not ended")
		}
		return err
	})
	for range 2 {
		out := <-outputs
		var got []string
		for e, err := range eventfile.Read(strings.NewReader(out), "salt-run") {
			if err != nil {
				t.Fatalf("%v in:\n%s", err, out)
			}
			got = append(got, e.Tag, e.Minion)
			if !strings.Contains(string(e.Data), `"n":[1.0,"nan","-inf"]`) {
				t.Errorf("data is %s", e.Data)
			}
		}
		if !slices.Equal(got, []string{"test/a b", "wéb01"}) {
			t.Errorf("got %q from:\n%s", got, out)
		}
	}
}
