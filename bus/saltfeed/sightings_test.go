package saltfeed

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natron/natron/bus"
	"github.com/natron/natron/internal/salt/wire"
)

func (s *site) listenBeside(name string) listening {
	l := s.listen(s.newMaster(time.Now()), name, nil)
	if gap := <-s.stored; gap.Tag != wire.GapTag || gap.Master != name {
		s.Fatalf("not the gap of %s: %+v", name, gap)
	}
	return l
}

func stampedFrame(tag, data string) []byte {
	body, _ := wire.EncodeEvent(tag, wire.Fields([]byte(data)), wire.UniqueNow())
	return frame(body)
}

func minionFrame(n int) []byte {
	return stampedFrame("sent", fmt.Sprintf(`{"cmd": "_minion_event", "id": "web1", "data": %d}`, n))
}

// storedUntilEnds returns what is stored before each of conns has had its last event stored.
func (s *site) storedUntilEnds(conns ...net.Conn) (events []bus.Event) {
	for _, conn := range conns {
		s.send(conn, stampedFrame("end", ""))
	}
	for left := len(conns); left > 0; {
		if e := <-s.stored; e.Tag == "end" {
			left--
		} else {
			events = append(events, e)
		}
	}
	return events
}

func TestAnEventIsStoredWithoutWaitingForItsCopy(t *testing.T) {
	s := newSite(t)
	first, second := s.listenBeside("ams1"), s.listenBeside("ams2")
	s.send(second, minionFrame(1))
	if e := <-s.stored; e.Tag != "sent" || e.Master != "ams2" {
		t.Errorf("stored %+v", e)
	}
	s.send(first, minionFrame(1), stampedFrame("salt/auth", `{"id": "web1"}`))
	s.send(second, stampedFrame("salt/auth", `{"id": "web1"}`))
	rest := s.storedUntilEnds(first, second)
	if len(rest) != 2 || rest[0].Tag != "salt/auth" || rest[0].Master == rest[1].Master {
		t.Errorf("then stored %+v", rest)
	}
}

func TestFeedsThatRaceStoreEachEventOnce(t *testing.T) {
	const events = 300
	s := newSite(t)
	feeds := []net.Conn{s.listenBeside("ams1"), s.listenBeside("ams2"), s.listenBeside("ams3")}
	for n := range events {
		for i := range feeds {
			s.send(feeds[(n+i)%len(feeds)], minionFrame(n/2)) // each is equal to a neighbour
		}
	}
	stored := s.storedUntilEnds(feeds...)
	if len(stored) != events {
		t.Fatalf("%d events are stored as %d", events, len(stored))
	}
}

func TestACopyThatComesLongAfterIsNotLeftToTheBus(t *testing.T) {
	s := newSite(t)
	first, second := s.listenBeside("ams1"), s.listenBeside("ams2")
	first.awaitJoin(t.Context())
	reader := wire.NewFrameReader(bytes.NewReader(minionFrame(1)))
	body, err := reader.Next()
	s.must(err)
	first.feed.buffer.addNote(item{body: body, arrived: time.Now().Add(-3 * time.Minute)})
	s.want("sent")

	s.send(second, minionFrame(1))
	s.storedUntilEnds(second)
	second.stop()
	if stats := second.feed.Stats(); stats.Stored != 2 { // its gap, and its end
		t.Errorf("the second feed has %+v", stats)
	}
}

// BenchmarkCopies has two masters hear the same events: equal ones from one minion, or
// a large scheduled return from each minion.
func BenchmarkCopies(b *testing.B) {
	large := strings.Repeat("x", 200<<10)
	for name, frameOf := range map[string]func(n int) []byte{
		"equal": func(int) []byte { return minionFrame(0) },
		"returns": func(n int) []byte {
			return stampedFrame(fmt.Sprint("salt/job/1/ret/web", n), fmt.Sprintf(`{"id": "web%d", "jid": "1", "schedule": "s", "return": %q}`, n, large))
		},
	} {
		for _, events := range []int{200, 2000} {
			b.Run(fmt.Sprint(name, "/", events), func(b *testing.B) {
				s := newSite(b)
				feeds := []net.Conn{s.listenBeside("ams1"), s.listenBeside("ams2")}
				round := 0
				for b.Loop() {
					round++
					var sending sync.WaitGroup
					sending.Go(func() {
						for n := range events {
							for _, feed := range feeds {
								s.send(feed, frameOf(round*events+n))
							}
						}
					})
					for range events {
						<-s.stored
					}
					sending.Wait()
					if extra := s.storedUntilEnds(feeds...); len(extra) > 0 {
						b.Fatalf("%d events too many are stored", len(extra))
					}
				}
			})
		}
	}
}
