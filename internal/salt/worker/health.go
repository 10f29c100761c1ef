package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

const (
	// startPatience is how long calls wait for a worker that is starting.
	startPatience = 20 * time.Second
	// After a failure the worker is left alone for firstPause, and twice as long after each
	// further one, until it has had none for maxPause.
	firstPause = 10 * time.Second
	maxPause   = 10 * time.Minute
)

var errDied = errors.New("its process has died")

// A State says where calls go.
type State string

// The states of a worker.
const (
	// Idle means that the next call will start it.
	Idle     State = "idle"
	Starting State = "starting"
	Running  State = "running"
	// Failed means that calls go through the request port, until one has started it again.
	Failed State = "failed"
)

// Status is how a worker is.
type Status struct {
	State State `json:"state"`
	// PID is set while it runs.
	PID         int       `json:"pid,omitempty"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// health is what is known of the worker's process.
type health struct {
	isEnabled bool
	log       *slog.Logger

	mu          sync.Mutex
	pid         int       // of the worker that last greeted; 0 once it is known to be gone
	masterStart time.Time // as of that greeting, or of the last failure
	start       *start    // the latest, which may be over
	hasFailed   bool      // and has not greeted since
	lastError   error
	lastErrorAt time.Time
	pause       time.Duration
}

// A start is one attempt to start the worker.
type start struct {
	cancel  context.CancelFunc
	overdue time.Time
	over    chan struct{}
}

func (s *start) isUnderWay() bool {
	if s == nil {
		return false
	}
	select {
	case <-s.over:
		return false
	default:
		return true
	}
}

// await reports whether the start is over in time.
func (s *start) await(ctx context.Context) bool {
	ctx, cancel := context.WithDeadline(ctx, s.overdue)
	defer cancel()
	select {
	case <-s.over:
	case <-ctx.Done():
	}
	return !s.isUnderWay()
}

func (h *health) abandonStart() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.start != nil {
		h.start.cancel()
	}
}

// connect returns a connection that has been greeted. It starts the worker if it must, but only once.
func (w *Worker) connect(ctx context.Context) (*conn, error) {
	for hasWaited := false; ; hasWaited = true {
		known, isUsable := w.outlook()
		if !isUsable {
			return nil, ErrDeclined
		}
		c, err := w.greet(ctx)
		switch {
		case err == nil:
			return c, nil
		case ctx.Err() != nil:
			return nil, interrupted(ctx)
		case hasWaited:
			return nil, ErrDeclined
		}
		next := w.startAfter(known, err)
		if next == nil || !next.await(ctx) {
			return nil, ErrDeclined
		}
	}
}

// outlook returns the latest start if that is over, and whether the worker is to be tried.
func (w *Worker) outlook() (finished *start, isUsable bool) {
	h := &w.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.start.isUnderWay() {
		return nil, time.Now().Before(h.start.overdue)
	}
	return h.start, h.isEnabled && !w.isPaused()
}

// isPaused is false once the master has restarted, which may have mended the fault.
func (w *Worker) isPaused() bool {
	h := &w.health
	return time.Since(h.lastErrorAt) < h.pause && h.masterStart.Equal(w.config.StartTime())
}

func (w *Worker) greet(ctx context.Context) (*conn, error) {
	c, err := dial(ctx, w.socket)
	if err != nil {
		return nil, err
	}
	if c.greeting.Version != version() {
		c.Close()
		return nil, errors.New("it is of another release")
	}
	h := &w.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pid != c.greeting.PID {
		h.pid = c.greeting.PID
		h.masterStart = w.config.StartTime()
		h.log.Info("using the worker", "pid", h.pid)
	}
	h.hasFailed = false
	return c, nil
}

// startAfter returns the start to wait for, now that a greeting has failed, or nil if
// there is to be none yet. known is what outlook gave before that greeting.
func (w *Worker) startAfter(known *start, cause error) *start {
	h := &w.health
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.start != known: // another call has seen to it
		return h.start
	case w.isPaused():
		return nil
	case errors.Is(cause, fs.ErrPermission):
		w.fail(fmt.Errorf("only the master's user can use it: %w", cause))
		return nil
	case errors.Is(cause, errHung) && !h.hasFailed:
		w.fail(cause)
		return nil
	case w.hasDied(cause):
		w.fail(errDied)
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	h.pid = 0
	h.start = &start{cancel: cancel, overdue: time.Now().Add(startPatience), over: make(chan struct{})}
	go w.carryOut(ctx, h.start)
	return h.start
}

// hasDied tells from a failure to connect. A worker that ends on purpose removes its
// socket, unless it is killed along with its master.
func (w *Worker) hasDied(cause error) bool {
	h := &w.health
	if h.pid == 0 || !errors.Is(cause, syscall.ECONNREFUSED) {
		return false
	}
	return h.masterStart.Equal(w.config.StartTime()) && listens(w.config.Pull) == nil
}

func listens(socket wire.Socket) error {
	c, err := net.DialTimeout(socket.Network, socket.Address, time.Second)
	if err != nil {
		return err
	}
	return c.Close()
}

func (w *Worker) carryOut(ctx context.Context, s *start) {
	defer s.cancel()
	err := w.askMasterToStart(ctx)
	if err == nil {
		err = w.confirmStart(ctx)
	}
	w.health.mu.Lock()
	defer w.health.mu.Unlock()
	defer close(s.over)
	isMasterAway := errors.Is(err, wire.ErrUnreachable) && !errors.Is(err, context.DeadlineExceeded)
	if err != nil && !isMasterAway && ctx.Err() == nil {
		w.fail(fmt.Errorf("it cannot start: %w", err))
	}
}

// confirmStart finds a worker that is out of reach, or ends at once, which would else be started for every call.
func (w *Worker) confirmStart(ctx context.Context) error {
	c, err := w.greet(ctx)
	if err != nil {
		return fmt.Errorf("the master has started it, but it takes no call: %w", err)
	}
	return c.Close()
}

// decline notes a failure that has kept a call from beginning.
func (w *Worker) decline(cause error) error {
	w.health.mu.Lock()
	defer w.health.mu.Unlock()
	if !w.isPaused() {
		w.fail(cause)
	}
	return ErrDeclined
}

// fail sends calls through the request port for a while. Its caller holds the lock.
func (w *Worker) fail(cause error) {
	h := &w.health
	if time.Since(h.lastErrorAt) > h.pause+maxPause {
		h.pause = 0
	}
	h.pause = min(max(2*h.pause, firstPause), maxPause)
	h.pid = 0
	h.hasFailed = true
	h.lastError = cause
	h.lastErrorAt = time.Now()
	h.masterStart = w.config.StartTime()
	h.log.Warn("the worker has failed, so runners and renders go through the request port", "error", cause, "for", h.pause)
}

// Status returns nil unless the worker is enabled.
func (w *Worker) Status() *Status {
	h := &w.health
	if !h.isEnabled {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	w.lookForEnd()

	status := &Status{State: Idle, PID: h.pid, LastErrorAt: h.lastErrorAt}
	switch {
	case h.start.isUnderWay():
		status.State = Starting
	case h.hasFailed:
		status.State = Failed
	case h.pid != 0:
		status.State = Running
	default:
		if pid, isRunning := w.lockHolder(); isRunning { // it has had no call since Natron started
			status.State = Running
			status.PID = pid
		}
	}
	if h.lastError != nil {
		status.LastError = h.lastError.Error()
	}
	return status
}

// lifeByte is the byte of the lock file that a worker keeps locked. See server.py.
const lifeByte = 1

// lockHolder finds the worker without connecting, which would make it fork.
func (w *Worker) lockHolder() (pid int, isRunning bool) {
	file, err := os.Open(w.socket + ".lock")
	if err != nil {
		return 0, false
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: lifeByte, Len: 1}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return 0, false
	}
	_, err = fmt.Fscan(file, &pid) // the lock's own Pid is 0 in another container
	return pid, err == nil
}

// lookForEnd notices a worker that has ended since the last call.
func (w *Worker) lookForEnd() {
	if _, isRunning := w.lockHolder(); isRunning || w.health.pid == 0 {
		return
	}
	err := listens(wire.Socket{Network: "unix", Address: w.socket})
	if w.hasDied(err) {
		w.fail(errDied)
	} else if err != nil {
		w.health.pid = 0
	}
}
