// Package webhook turns HTTP deliveries into events. It checks each delivery as
// its endpoint's scheme says, stores it, and only then answers 202.
package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/natron/natron/bus"
)

const (
	// maxWait bounds the wait for the bus, and for memory. Gitea hangs up at 5 s.
	maxWait    = 4 * time.Second
	retryAfter = "5"
)

// A Publisher stores events. Both methods block until the events are durable or
// ctx ends, and are called from many goroutines.
type Publisher interface {
	Publish(ctx context.Context, events ...bus.Event) error
	// PublishOnce remembers the event's id for 3 days, and takes a repeat as success.
	PublishOnce(ctx context.Context, event bus.Event) error
}

type handler struct {
	routes map[string]*atomic.Pointer[route]
	pub    Publisher
	log    *slog.Logger
	memory *budget
}

// New returns the handler of POST /hook/<endpoint>[/<path>]. The server that
// runs it must set a read timeout. A nil log discards.
//
// The handler also has the method SetEndpoint(name string, e Endpoint) error,
// which replaces one of its endpoints, such as to give it a new secret.
func New(endpoints map[string]Endpoint, pub Publisher, log *slog.Logger) (http.Handler, error) {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	h := &handler{
		routes: map[string]*atomic.Pointer[route]{},
		pub:    pub,
		log:    log,
		memory: newBudget(),
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		h.routes[name] = &atomic.Pointer[route]{}
		errs = append(errs, h.SetEndpoint(name, endpoints[name]))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return h, nil
}

// SetEndpoint has further deliveries to an endpoint checked and read as e says.
func (h *handler) SetEndpoint(name string, e Endpoint) error {
	current, exists := h.routes[name]
	if !exists {
		return fmt.Errorf("there is no webhook endpoint %q", name)
	}
	next, err := newRoute(name, e)
	if err != nil {
		return err
	}
	current.Store(next)
	return nil
}

// route returns nil if there is no such endpoint.
func (h *handler) route(name string) *route {
	if current, exists := h.routes[name]; exists {
		return current.Load()
	}
	return nil
}

// A refusal is an error with a status of its own. Any other error is a 400.
type refusal struct {
	status  int
	message string
	detail  error // for the log only
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

type answer struct {
	ID    string   `json:"id,omitempty"`
	IDs   []string `json:"ids,omitzero"` // of a CloudEvents batch
	Error string   `json:"error,omitempty"`
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, isHook := strings.CutPrefix(r.URL.Path, "/hook/")
	name, rest, _ := strings.Cut(path, "/")
	rt := h.route(name)
	var (
		reply answer
		err   error
	)
	switch {
	case !isHook || rt == nil:
		err = refuse(http.StatusNotFound, "no such endpoint; deliveries go to /hook/<endpoint>")
	case r.Method != http.MethodPost:
		err = refuse(http.StatusMethodNotAllowed, "deliveries must use POST")
	default:
		reply, err = h.receive(w, r, rt, rest)
	}
	status := http.StatusAccepted
	if err != nil {
		status = h.refused(w.Header(), r, rt, err)
		reply = answer{Error: err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(reply) // the sender may have hung up, which changes nothing
}

// receive takes one delivery from the wire to the bus.
func (h *handler) receive(w http.ResponseWriter, r *http.Request, rt *route, path string) (answer, error) {
	if r.ContentLength > maxBody {
		return answer{}, errTooLarge
	}
	verify, err := rt.authenticate(r)
	if err != nil {
		return answer{}, err
	}
	claim := &claim{budget: h.memory, interrupt: func() { interruptRead(w) }}
	defer claim.release()
	raw, err := readWithin(r.Context(), r.Body, claim)
	if err != nil {
		return answer{}, err
	}
	if err := verify(raw); err != nil {
		return answer{}, err
	}
	raw, err = inflate(r, raw, claim)
	if err != nil {
		return answer{}, err
	}
	d, err := rt.parse(r, path, raw)
	if err != nil {
		return answer{}, err
	}
	return h.store(r.Context(), rt, d)
}

// interruptRead ends a read of the request's body that is under way. Where w
// cannot do that, the server's read timeout does.
func interruptRead(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now())
}

// store builds every event of a delivery before it publishes one, so that a 400
// means that nothing was stored.
func (h *handler) store(ctx context.Context, rt *route, d delivery) (answer, error) {
	events := make([]bus.Event, len(d.messages))
	ids := make([]string, len(d.messages))
	for i, m := range d.messages {
		event, err := h.event(rt, m, d.headers)
		if err != nil {
			return answer{}, err
		}
		events[i] = event
		ids[i] = event.ID
	}
	// Most senders never try again, so one that hangs up must not cancel this.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxWait)
	defer cancel()
	for i, event := range events {
		var err error
		if d.messages[i].id != nil {
			err = h.pub.PublishOnce(ctx, event)
		} else {
			err = h.pub.Publish(ctx, event)
		}
		if errors.Is(err, bus.ErrTooLarge) {
			return answer{}, refuse(http.StatusRequestEntityTooLarge, "%v", err)
		}
		if err != nil {
			return answer{}, &refusal{status: http.StatusServiceUnavailable, message: "the event could not be stored; send it again", detail: err}
		}
	}
	var reply answer
	if len(ids) > 0 {
		reply.ID = ids[0]
	}
	if d.batch {
		reply.IDs = ids
	}
	return reply, nil
}

// refused logs err, sets the headers that go with it, and returns its status.
func (h *handler) refused(header http.Header, r *http.Request, rt *route, err error) int {
	ref, ok := errors.AsType[*refusal](err)
	if !ok {
		ref = &refusal{status: http.StatusBadRequest}
	}
	level := slog.LevelWarn
	switch ref.status {
	case http.StatusUnauthorized:
		if rt.challenge != "" {
			header.Set("WWW-Authenticate", rt.challenge)
		}
	case http.StatusMethodNotAllowed:
		header.Set("Allow", http.MethodPost)
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", retryAfter)
		level = slog.LevelError
	}
	h.log.Log(r.Context(), level, "webhook refused", "status", ref.status,
		"path", fmt.Sprintf("%.100s", r.URL.Path), "from", r.RemoteAddr, "error", errors.Join(err, ref.detail))
	return ref.status
}
