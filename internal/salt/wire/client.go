package wire

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/value"
)

const (
	// MaxConns is how many requests a Client has under way at once.
	MaxConns = 16
	// protocolVersion is what Salt's own client sends. Current masters answer
	// "bad load" to a request without it, and older ones ignore it.
	protocolVersion = 3
)

// A Client calls one master. It connects when first used, and is safe for
// concurrent use. Its errors wrap ErrUnreachable if no answer came.
type Client struct {
	config  *Config
	conns   chan *conn    // every slot of the pool; nil until connected
	runners chan struct{} // one item for each runner under way
	firing  chan struct{} // held while using pusher
	pusher  *pusher
}

// NewClient returns a client of the master that config describes.
func NewClient(config *Config) *Client {
	c := &Client{
		config:  config,
		conns:   make(chan *conn, MaxConns),
		runners: make(chan struct{}, MaxRunners),
		firing:  make(chan struct{}, 1),
	}
	for range MaxConns {
		c.conns <- nil
	}
	return c
}

// Close ends the client's connections, once the calls under way are over.
func (c *Client) Close() {
	c.firing <- struct{}{}
	defer func() { <-c.firing }()
	if c.pusher != nil {
		c.pusher.Close()
	}
	for range MaxConns {
		if conn := <-c.conns; conn != nil {
			conn.Close()
		}
	}
	for range MaxConns {
		c.conns <- nil
	}
}

// Ping checks that the master's workers answer and that its key can be read.
func (c *Client) Ping(ctx context.Context) error {
	return c.call(ctx, map[string]any{"cmd": "ping"}, new(struct{}))
}

// call sends load, with the key, and decodes the answer into reply.
func (c *Client) call(ctx context.Context, load map[string]any, reply any) (err error) {
	var conn *conn
	select {
	case conn = <-c.conns:
		defer func() { c.conns <- conn }()
	case <-ctx.Done():
		return unreachable(ctx.Err())
	}
	if conn == nil || !conn.alive() {
		if conn, err = connect(ctx, c.config); err != nil {
			return err
		}
	}
	// Each start of the master makes a new key, and a stale one would be shown on its bus.
	key, err := c.config.ReadKey()
	if err != nil {
		return err
	}
	if load["cmd"] != "ping" {
		load["key"] = key
		load["user"] = c.config.Caller()
	}
	request, err := Pack(map[string]any{"enc": "clear", "load": load, "version": protocolVersion})
	if err != nil {
		return err
	}
	answer, err := conn.exchange(ctx, request)
	if err != nil {
		return err
	}
	if why := refusal(answer); why != "" {
		// Salt 3008 opens its port before its workers are there to route to.
		if now, _ := c.config.ReadKey(); now != key || why == "Internal routing error" || why == "Routing error" {
			return unreachable(fmt.Errorf("it is starting (%s)", why))
		}
		if strings.Contains(why, "Authentication") {
			why += " Is " + c.config.Path + " the config of the master at " + c.config.Address + "? If it has changed, restart Natron."
		}
		return fmt.Errorf("the Salt master refused: %.500s", why)
	}
	if err := json.Unmarshal(answer, reply); err != nil {
		return fmt.Errorf("the Salt master's answer to %s is not understood: %w", load["cmd"], err)
	}
	return nil
}

// ReadKey returns the key that authorises requests, until the master restarts.
func (c *Config) ReadKey() (string, error) {
	key, err := os.ReadFile(c.KeyFile)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "", denied(err)
	case err != nil:
		return "", unreachable(err)
	}
	return strings.TrimSpace(string(key)), nil
}

// refusal finds the reason in an answer that says no, which has several shapes.
func refusal(answer []byte) string {
	var reply struct{ Error json.RawMessage }
	if json.Unmarshal(answer, &reply) != nil || answer[0] != '{' {
		return cmp.Or(unquote(answer), "it answered "+string(answer))
	}
	return cmp.Or(unquote(reply.Error), value.Field(reply.Error, "message"), string(reply.Error))
}

// A Call is a function and its arguments, which are event data.
type Call struct {
	Fun   string
	Arg   []any
	Kwarg any // either kind of map, or nil
}

// A Job is a call for minions.
type Job struct {
	Call
	Target   Target
	JID      string         // from NewJID; if empty, the master picks one
	Ret      string         // returners
	Metadata map[string]any // comes back on each return
}

// A Digest is equal for jobs that differ only in their target and jid.
type Digest [sha256.Size]byte

// Digest goes by what is sent, so it tells 1 from 1.0, and heeds the order of keys.
func (j Job) Digest() (Digest, error) {
	packed, err := Pack([]any{j.Fun, j.Arg, Ordered(j.Kwarg), j.Ret, j.Metadata})
	return sha256.Sum256(packed), err
}

// Published says whom a job was sent to, online or not.
type Published struct {
	JID     string
	Minions []string // empty if none matched
}

// Publish sends a job, and does not wait for it. The master does not notice a repeat.
func (c *Client) Publish(ctx context.Context, job Job) (Published, error) {
	target, err := c.config.expandNodegroups(job.Target)
	if err != nil {
		return Published{}, err
	}
	arg := append([]any{}, job.Arg...)
	if kwarg := Ordered(job.Kwarg); len(kwarg) > 0 {
		arg = append(arg, set(kwarg, "__kwarg__", true))
	}
	extra := map[string]any{}
	if job.Metadata != nil {
		extra["metadata"] = job.Metadata
	}
	var reply struct{ Load *Published }
	err = c.call(ctx, map[string]any{
		"cmd": "publish", "jid": job.JID, "fun": job.Fun, "arg": arg, "ret": c.config.returners(job.Ret),
		"tgt": target.Expr, "tgt_type": cmp.Or(target.Type, "glob"), "kwargs": extra,
	}, &reply)
	if err != nil {
		return Published{}, err
	}
	if reply.Load == nil {
		return Published{}, errors.New("the Salt master did not take the job: see its log")
	}
	return *reply.Load, nil
}

var lastMicro atomic.Int64

// UniqueNow returns the time, in a microsecond that this process has not used.
func UniqueNow() time.Time {
	for {
		last := lastMicro.Load()
		if next := max(last+1, time.Now().UnixMicro()); lastMicro.CompareAndSwap(last, next) {
			return time.UnixMicro(next).UTC()
		}
	}
}

// NewJID returns a new job id. It is a real time, as Salt's job listings fail on anything else.
func NewJID() string {
	return strings.Replace(UniqueNow().Format("20060102150405.000000"), ".", "", 1)
}
