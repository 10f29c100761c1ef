package wire

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func load(t *testing.T, files map[string]string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return LoadConfig(filepath.Join(dir, "master"))
}

func TestAddresses(t *testing.T) {
	const usual = "/var/run/salt/master/master_event_pub.ipc /var/cache/salt/master/.salt_key "
	for text, want := range map[string]string{
		"":                                       usual + "127.0.0.1:4506",
		"\ufeffret_port: 1\r\nret_port: '2'\r\n": usual + "127.0.0.1:2",
		"interface: '::'\nsock_dir:":             usual + "[::1]:4506",
		"root_dir: /r/\ncachedir: /r/var/cache/x": "/r/var/run/salt/master/master_event_pub.ipc /r/var/cache/x/.salt_key 127.0.0.1:4506",
		"cachedir: /c":  "/c/.salt-unix/master_event_pub.ipc /c/.salt_key 127.0.0.1:4506",
		"ipc_mode: tcp": "127.0.0.1:4512 /var/cache/salt/master/.salt_key 127.0.0.1:4506",
	} {
		c, err := load(t, map[string]string{"master": text, "master.d/user.conf": "user: salt", "master.d/empty.conf": "# nothing\n"})
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Pub.Address + " " + c.KeyFile + " " + c.Address; got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestIncludes(t *testing.T) {
	c, err := load(t, map[string]string{
		"master":           "include: [extra, absent/*]\nreactor: [main: a]\ntransport: zeromq\nx: &x {mode: 0644, 1: yes, day: 2026-01-02}\ny: {<<: *x}",
		"master.d/a.conf":  "reactor: [one: [a.sls]]\nfile_roots: {base: [/a]}\nfileserver_backend: [roots]",
		"master.d/b.conf":  "include: ../nested\nfile_roots: {base: [/a, /b], dev: /d}\nfileserver_backend: [git]",
		"master.d/.b.conf": "{",
		"nested":           "reactor: [two: b.sls]",
		"extra":            "transport: tcp",
	})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(c.Transport, c.FileRoots, c.FileserverBackend)
	for _, entry := range c.Reactor {
		got += fmt.Sprint(" ", filepath.Base(entry.File), entry.Value)
	}
	if want := "tcpmap[base:[/a /b] dev:[/d]] [roots git] a.confmap[one:[a.sls]] nestedmap[two:b.sls]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if want := map[string]any{"mode": 644, "1": true, "day": "2026-01-02"}; !reflect.DeepEqual(c.Options["y"], want) {
		t.Errorf("got %#v", c.Options["y"])
	}
}

func TestBadConfig(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"no such file":         {},
		"a.conf: yaml: line 2": {"master": "", "master.d/a.conf": "a: 1\n\tb: 2"},
		"must be a mapping":    {"master": "- a"},
		"leads back":           {"master": "include: a", "a": "include: master"},
	} {
		if _, err := load(t, files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNodegroups(t *testing.T) {
	c, err := load(t, map[string]string{"master": "nodegroups: [ids: [a, b], webs: 'web* or N@ids', re: 'db[0-9]', loop: N@loop]"})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"webs": "[( web* or ( L@a,b ) )]", "re": "[( E@db[0-9] )]", "loop": "contains itself", "typo": "no nodegroup"} {
		target, err := c.expandNodegroups(Target{"nodegroup", name})
		if got := fmt.Sprint(target.Expr, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
