package saltfeed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/natron/natron/internal/salt/wire"
)

const trimmedJID = "20260101000000000001"

// cache writes a file in the folder that Salt's default job cache has for trimmedJID.
func cache(t *testing.T, f *Feed, name string, content any) {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(trimmedJID)))
	path := filepath.Join(f.master.CacheDir, "jobs", sum[:2], sum[2:], name)
	packed, err := msgpack.Marshal(content)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = os.WriteFile(path, packed, 0o600)
	}
	if err != nil {
		t.Error(err)
	}
}

func restore(t *testing.T, f *Feed, rest, data string, arrived time.Time) string {
	body, _ := wire.EncodeEvent("salt/job/"+trimmedJID+"/"+rest, wire.Fields([]byte(data)), arrived)
	e, err := wire.DecodeEvent(body)
	if err != nil {
		t.Fatal(err)
	}
	return string(f.restored(e, arrived))
}

func TestWhatSaltTrimsIsRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &Feed{master: &wire.Config{CacheDir: t.TempDir()}}
		whole := strings.Repeat("x", 100)
		cache(t, f, ".minions.p", []string{"a", whole})
		cache(t, f, "a/return.p", map[string]any{"return": whole})
		time.AfterFunc(time.Second, func() { cache(t, f, "late/return.p", map[string]any{"return": whole}) })
		for _, c := range []struct {
			rest, data string
			restored   bool
		}{
			{"ret/a", `{"return": "VALUE_TRIMMED"}`, true},
			{"ret/late", `{"return": {"stdout": "VALUE_TRIMMED"}}`, true},
			{"new", `{"minions": "VALUE_TRIMMED"}`, true},
			{"ret/a", `{"return": "short"}`, false},
			{"ret/a", `{"return": "VALUE_TRIMMED", "cmd": "_minion_event"}`, false},
			{"ret/absent", `{"return": "VALUE_TRIMMED"}`, false},
		} {
			got := restore(t, f, c.rest, c.data, time.Now())
			if strings.Contains(got, whole) != c.restored || wire.Fields([]byte(got))["_stamp"] == nil {
				t.Errorf("%s %s: got %s", c.rest, c.data, got)
			}
		}
	})
}

func TestReturnsThatAreNotCachedShareOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &Feed{master: &wire.Config{CacheDir: t.TempDir()}}
		arrived := time.Now()
		for i := range 2000 {
			restore(t, f, fmt.Sprint("ret/web", i), `{"return": "VALUE_TRIMMED"}`, arrived)
		}
		if waited := time.Since(arrived); waited != cacheDelay {
			t.Errorf("waited %v on the fake clock", waited)
		}
	})
}
