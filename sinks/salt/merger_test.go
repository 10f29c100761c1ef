package salt

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natron/natron/internal/fair"
	"github.com/natron/natron/internal/salt/verdict"
	"github.com/natron/natron/internal/salt/wire"
)

// A storm drives a merger as steps do, against a master that takes 8 ms for a job.
type storm struct {
	merger merger
	port   *fair.Limiter

	mu        sync.Mutex
	jobs      int
	committed map[string]bool // by share name
	sent      map[string]int
}

func newStorm() *storm {
	return &storm{port: fair.NewLimiter(1), committed: map[string]bool{}, sent: map[string]int{}}
}

func (s *storm) publish(_ context.Context, job wire.Job) (verdict.Listing, error) {
	time.Sleep(8 * time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs++
	for _, minion := range job.Target.Named() {
		s.sent[wire.ShareName(job.JID, minion)]++
	}
	return verdict.Listing{Minions: job.Target.Named()}, nil
}

// run returns the name under which the minion's job went out, or "" if ctx ended first.
func (s *storm) run(ctx context.Context, minion string, commit time.Duration) string {
	t := ticket{
		minion:  minion,
		acquire: func(ctx context.Context) (func(), error) { return s.port.Acquire(ctx, "rule") },
		publish: s.publish,
	}
	for {
		t.jid = s.merger.plan(wire.Digest{1}, minion)
		name := wire.ShareName(t.jid, minion)
		time.Sleep(commit)
		if ctx.Err() != nil {
			return ""
		}
		s.mu.Lock()
		s.committed[name] = true
		s.mu.Unlock()

		release, err := s.merger.awaitTurn(ctx, t)
		if err != nil {
			return ""
		}
		alone := wire.Job{JID: t.jid, Target: listTarget([]string{minion})}
		listing, err := s.merger.send(ctx, t, offer{alone: alone, several: wire.Job{JID: t.jid}})
		release()
		switch {
		case errors.Is(err, errLeftBehind):
		case len(listing.Minions) == 0:
			return ""
		default:
			return name
		}
	}
}

func TestALoneJobDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		if newStorm().run(t.Context(), "web1", 0) == "" || time.Since(began) != 8*time.Millisecond {
			t.Errorf("it took %s", time.Since(began))
		}
	})
}

func TestStorms(t *testing.T) {
	const runs = 300
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
			s := newStorm()
			names := make([]string, runs)
			isCancelled := make([]bool, runs)
			var running sync.WaitGroup
			for i := range runs {
				start, commit, life := upTo(100*time.Millisecond), upTo(20*time.Millisecond), time.Hour
				switch random.IntN(20) {
				case 0:
					life, isCancelled[i] = upTo(time.Second), true
				case 1:
					commit += commitPatience
				}
				minion := fmt.Sprint("web", random.IntN(10*runs))
				running.Go(func() {
					time.Sleep(start)
					ctx, cancel := context.WithTimeout(t.Context(), life)
					defer cancel()
					names[i] = s.run(ctx, minion, commit)
				})
			}
			running.Wait()
			time.Sleep(3 * jidMemory)

			claimed := map[string]bool{}
			for i, name := range names {
				if name == "" && isCancelled[i] {
					continue
				}
				if s.sent[name] != 1 || claimed[name] {
					t.Errorf("seed %d: run %d has %q, which was sent %d times or is another's", seed, i, name, s.sent[name])
				}
				claimed[name] = true
			}
			for name := range s.sent {
				if !s.committed[name] {
					t.Errorf("seed %d: %s was sent, but is on no record", seed, name)
				}
			}
			if s.jobs > runs/8 {
				t.Errorf("seed %d: %d jobs", seed, s.jobs)
			}
			s.merger.mu.Lock()
			defer s.merger.mu.Unlock()
			if len(s.merger.jids)+len(s.merger.open) > 0 {
				t.Errorf("seed %d: the merger still holds %v and %v", seed, s.merger.jids, s.merger.open)
			}
		})
	}
}
