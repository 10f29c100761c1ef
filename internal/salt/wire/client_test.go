package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/natron/natron/internal/testrig/salttest"
)

// The steps' tests take the client through every line and transport; this covers what they do not.
func TestRealMaster(t *testing.T) {
	master := salttest.StartMaster(t, salttest.Newest(t), "max_event_size: 20000")
	master.WriteFile("etc/salt/pki/master/minions/web1", "not a key")
	config, err := LoadConfig(master.Config)
	if err != nil {
		t.Fatal(err)
	}
	client, ctx := NewClient(config), t.Context()
	defer client.Close()

	var wg sync.WaitGroup
	for i := range 2 * MaxRunners {
		wg.Go(func() {
			if got, err := client.Run(ctx, "test.arg", []any{i}, nil); string(got) != fmt.Sprintf(`{"args":[%d],"kwargs":{}}`, i) {
				t.Errorf("runner %d: %s, %v", i, got, err)
			}
		})
	}
	wg.Wait()
	if got, err := client.Run(ctx, "salt.cmd", []any{"slsutil.renderer"}, map[string]any{"string": "#!jinja\n{{ 'x' * 50000 }}"}); len(got) < 50000 {
		t.Errorf("a return past max_event_size: %.100s, %v", got, err)
	}
	if _, err := client.Run(ctx, "jobs.list_job", nil, nil); err == nil || errors.Is(err, ErrUnreachable) {
		t.Errorf("a runner that fails: %v", err)
	}

	job, err := client.Publish(ctx, Job{Call: Call{Fun: "test.ping"}, Target: Target{"glob", "*"}, JID: NewJID()})
	if err != nil {
		t.Fatal(err)
	}
	for _, cache := range []string{"local_cache", "another"} {
		config.Options["master_job_cache"] = cache
		for jid, want := range map[string]string{job.JID: "[web1]", NewJID(): "[]"} {
			if cached, err := client.LookUp(ctx, jid, everyone); err != nil || fmt.Sprint(cached.Minions) != want {
				t.Errorf("%s: %v, %v; want %s", cache, cached, err, want)
			}
		}
	}

	config.KeyFile = master.WriteFile("wrong_key", "wrong")
	if _, err := client.Wheel(ctx, acceptedKeys); err == nil || errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), "Authentication") {
		t.Errorf("a wrong key: %v", err)
	}
	master.Kill()
	if err := client.Ping(ctx); !errors.Is(err, ErrUnreachable) {
		t.Errorf("a stopped master: %v", err)
	}
}

// serve calls handle for each connection to a new port on loopback.
func serve(t *testing.T, handle func(net.Conn)) Socket {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			context.AfterFunc(t.Context(), func() { conn.Close() })
			go handle(conn)
		}
	}()
	return Socket{"tcp", l.Addr().String()}
}

func TestHungMasterKeepsNoCallerWaiting(t *testing.T) {
	for _, transport := range []string{"zeromq", "tcp"} {
		ctx, cancel := context.WithCancel(t.Context())
		port := serve(t, func(conn net.Conn) {
			_, _ = io.CopyN(io.Discard, conn, 1)
			cancel()
		})
		client := NewClient(&Config{Transport: transport, Address: port.Address, KeyFile: "/dev/null"})
		if err := client.Ping(ctx); !errors.Is(err, ErrUnreachable) {
			t.Errorf("%s: %v", transport, err)
		}
		cancel()
	}
}

// Masters before 3006.26 take bare frames, and ignore anything else.
func TestFireOnAnOlderMaster(t *testing.T) {
	listeners, fired := make(chan net.Conn, 1), make(chan string, 2)
	listener := sync.OnceValue(func() net.Conn { return <-listeners })
	client := NewClient(&Config{
		Pub: serve(t, func(conn net.Conn) { listeners <- conn }),
		Pull: serve(t, func(conn net.Conn) {
			for dec := msgpack.NewDecoder(conn); ; {
				var frame map[string]any
				if dec.Decode(&frame) != nil {
					return
				}
				body, _ := frame["body"].([]byte)
				fired <- string(body)
				echo, _ := Pack(frame)
				_, _ = listener().Write(echo) // the client listens only for its probe
			}
		}),
	})
	defer client.Close()
	body, _ := EncodeEvent("hello", nil, time.Now())
	if err := client.Fire(t.Context(), body); err != nil {
		t.Fatal(err)
	}
	if probe, event := <-fired, <-fired; !strings.HasPrefix(probe, ProbePrefix) || event != string(body) {
		t.Errorf("fired %q and %q", probe, event)
	}
}

func TestJIDsAreUniqueTimes(t *testing.T) {
	for last, i := "", 0; i < 10000; i++ {
		jid := NewJID()
		if _, err := time.Parse("20060102150405.000000", jid[:14]+"."+jid[14:]); err != nil || jid <= last {
			t.Fatalf("%s after %s: %v", jid, last, err)
		}
		last = jid
	}
}
