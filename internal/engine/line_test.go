package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/natron/natron/internal/event"
)

func TestALineBehavesAsASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	versions := []*version{{name: "a"}, {name: "b"}}
	var l line
	var model []pending
	for i := range 30 * chunkSize {
		isGrowing := i/(5*chunkSize)%2 == 0
		switch {
		case len(model) == 0 || isGrowing && random.IntN(10) > 0:
			p := pending{seq: uint64(i) << random.IntN(40), n: uint32(i), item: random.Uint32(), version: versions[i/100%2], key: fmt.Sprint("wéb", i)}
			if i%7 == 0 {
				p.cause = &event.Cause{Depth: i}
				p.extra = &pendingExtra{part: 3}
			}
			l.push(p)
			model = append(model, p)
		case random.IntN(8) > 0:
			if got := l.pop(); got != model[0] {
				t.Fatalf("step %d: popped %+v, want %+v", i, got, model[0])
			}
			model = model[1:]
		default:
			at := random.IntN(len(model))
			want := model[at]
			take := func() (pending, bool) { return l.takeRun(want.id()) }
			if i%2 == 0 {
				take = func() (pending, bool) { return l.takeHolder(want.key) }
			}
			if got, _ := take(); got != want {
				t.Fatalf("step %d: took %+v, want %+v", i, got, want)
			}
			if again, found := take(); found {
				t.Fatalf("step %d: took %+v again", i, again)
			}
			model = slices.Delete(model, at, at+1)
		}
		if l.length != len(model) || i%500 == 0 && !slices.Equal(slices.Collect(l.all()), model) {
			t.Fatalf("step %d: the line's %d runs differ from the model's %d", i, l.length, len(model))
		}
	}
}
