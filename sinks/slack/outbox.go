package slack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/sinks"
)

// format begins every key in the ledger.
const format = "v1"

// keepFailed is how long a failed run's messages can still be updated by a retry.
const keepFailed = 7 * 24 * time.Hour

// An outbox is all that the courier knows. Its runs, messages, groups and lines
// are one ledger entry each; the rest is worked out from them.
type outbox struct {
	*courier
	wake chan struct{}

	mu     sync.Mutex
	store  store
	seq    uint64 // the last id given to a message, post or line
	runs   map[string]*run
	groups map[uint64]*group
	named  map[string][]*group // oldest first
	queue
}

// A run is what one run's steps have posted.
type run struct {
	ID     string           `json:"id"`
	Steps  map[string]step  `json:"steps"`
	Posts  map[uint64]*post `json:"posts"`
	Groups []uint64         `json:"groups,omitempty"`
	Ended  time.Time        `json:"ended,omitzero"`
	// Failed says that the run or one of its deliveries failed, so it may be retried.
	Failed bool `json:"failed,omitempty"`

	queued int
}

// A step remembers its last call, and where a later thread or update leads.
type step struct {
	Key     string `json:"key,omitempty"`
	Post    uint64 `json:"post,omitempty"` // one of the run's posts, or a group
	Group   string `json:"group,omitempty"`
	Channel string `json:"channel,omitempty"`
}

// A post is one message in Slack. It has no address until Slack has taken it.
type post struct {
	address
	Channel string `json:"channel,omitempty"`
	Parent  uint64 `json:"parent,omitempty"` // the post at the top of its thread
}

// A message asks that a post show some content: by posting it or, once it has
// an address, by updating it. A group's content is drawn up when it is sent.
type message struct {
	content
	ID     uint64    `json:"id"`
	Post   uint64    `json:"post"`
	Run    string    `json:"run,omitempty"` // empty if no receipt is owed
	Step   string    `json:"step,omitempty"`
	Queued time.Time `json:"queued"`

	reported bool // its delay has had a receipt
}

func (r *run) key() string     { return format + "/run/" + r.ID }
func (m *message) key() string { return fmt.Sprintf("%s/message/%d", format, m.ID) }

func newOutbox(c *courier, ledger sinks.Ledger) *outbox {
	o := &outbox{
		courier: c,
		wake:    make(chan struct{}, 1),
		runs:    map[string]*run{},
		groups:  map[uint64]*group{},
		named:   map[string][]*group{},
		queue:   queue{lanes: map[string]*lane{}, shared: map[uint64]*job{}, ids: map[string]string{}},
	}
	o.store = store{mu: &o.mu, ledger: ledger}
	return o
}

func (o *outbox) nextID() uint64 {
	o.seq++
	return o.seq
}

func (o *outbox) load(saved map[string]json.RawMessage) error {
	var (
		runs     []*run
		groups   []*group
		lines    []*line
		messages []*message
	)
	for key, text := range saved {
		var err error
		switch version, rest, _ := strings.Cut(key, "/"); {
		case version != format:
			err = fmt.Errorf("its format is not %s; run the version of Natron that wrote it", format)
		case strings.HasPrefix(rest, "run/"):
			err = decodeOnto(&runs, text)
		case strings.HasPrefix(rest, "group/"):
			err = decodeOnto(&groups, text)
		case strings.HasPrefix(rest, "line/"):
			err = decodeOnto(&lines, text)
		default:
			err = decodeOnto(&messages, text)
		}
		if err != nil {
			return fmt.Errorf("read the Slack queue's entry %q: %w", key, err)
		}
	}
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(lines, func(a, b *line) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(messages, func(a, b *message) int { return cmp.Compare(a.ID, b.ID) })

	for _, r := range runs {
		o.runs[r.ID] = r
		// A run can outlive its groups, whose ids must not be given out again.
		o.seq = slices.Max(slices.Concat([]uint64{o.seq}, r.Groups, slices.Collect(maps.Keys(r.Posts))))
		for _, p := range r.Posts {
			o.learn(p)
			o.seq = max(o.seq, p.Parent)
		}
	}
	for _, g := range groups {
		o.addGroup(g)
		o.learn(&g.post)
		o.seq = max(o.seq, g.ID)
	}
	for _, l := range lines {
		g := o.groups[l.Group]
		if g == nil {
			return fmt.Errorf("read the Slack queue's entry %q: its group is missing", l.key())
		}
		g.add(l)
		o.seq = max(o.seq, l.ID)
	}
	for _, m := range messages {
		if o.postOf(o.runs[m.Run], m.Post) == nil {
			return fmt.Errorf("read the Slack queue's entry %q: its post is missing", m.key())
		}
		o.enqueue(m)
		o.seq = max(o.seq, m.ID)
	}
	return nil
}

func decodeOnto[T any](list *[]*T, text json.RawMessage) error {
	record := new(T)
	*list = append(*list, record)
	return json.Unmarshal(text, record)
}

// postOf finds a group's post or one of r's, or returns nil.
func (o *outbox) postOf(r *run, id uint64) *post {
	if g := o.groups[id]; g != nil {
		return &g.post
	}
	if r == nil {
		return nil
	}
	return r.Posts[id]
}

// forget deletes r, and says so, if nothing can refer to it any more.
func (o *outbox) forget(r *run, now time.Time) bool {
	retriable := r.Failed && len(r.Posts)+len(r.Groups) > 0 && now.Sub(r.Ended) < keepFailed
	if r.Ended.IsZero() || r.queued > 0 || retriable {
		return false
	}
	delete(o.runs, r.ID)
	o.store.drop(r.key())
	return true
}

// sweep deletes what has run out of time.
func (o *outbox) sweep(now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.runs {
		o.forget(r, now)
		o.store.split()
	}
	for _, g := range o.groups {
		if g.closed(now) && !o.needed(g) {
			o.dropGroup(g)
		}
	}
}
