// Package wire speaks to an unmodified Salt master on its own host: it reads
// the master's config, event socket and job cache, and calls its request port.
package wire

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/duration"
)

// A Config is what a master's config files say, with Salt's defaults filled in
// and root_dir applied.
type Config struct {
	// Name is what Natron calls the master. It is set only for one of several.
	Name string

	Path      string // the main file
	User      string // whom the master runs as
	CacheDir  string
	SockDir   string
	KeyFile   string // holds the key that authorises requests
	Transport string // zeromq or tcp
	Address   string // the request port, as host:port
	// Pub is where events are read, and Pull where they are fired.
	Pub, Pull Socket

	FileRoots         map[string][]string // folders by environment
	FileserverBackend []string
	// Reactor holds the entries of `reactor:` that the master itself runs.
	Reactor []ReactorEntry
	// Options is all that the files set, merged, as plain data without defaults.
	Options map[string]any
}

// A Socket is an argument pair for net.Dial.
type Socket struct{ Network, Address string }

// A ReactorEntry is one item of a `reactor:` list, such as {tag: [files]}, or
// the whole value if that is not a list.
type ReactorEntry struct {
	File  string
	Value any
}

// LoadConfig reads a master's config file and all that it includes.
func LoadConfig(path string) (*Config, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	main, err := readLayer(path)
	if err != nil {
		return nil, err
	}
	defaultInclude, set := main.options["default_include"]
	if !set {
		defaultInclude = "master.d/*.conf"
	}
	for _, patterns := range []any{defaultInclude, main.options["include"]} {
		included, err := include(patterns, []string{path})
		if err != nil {
			return nil, err
		}
		main.override(included)
	}
	c := &Config{Path: path, Options: main.options, Reactor: main.reactor}
	return c, c.resolve()
}

func (c *Config) resolve() error {
	c.User = c.option("user", "")
	if c.User == "" {
		me, err := user.Current()
		if err != nil {
			return fmt.Errorf("%s sets no user: %w", c.Path, err)
		}
		c.User = me.Username
	}
	cacheDir := c.option("cachedir", "/var/cache/salt/master")
	sockDir := c.option("sock_dir", "/var/run/salt/master")
	if len(sockDir) > len(cacheDir)+10 { // Salt's own guard against long socket paths
		sockDir = filepath.Join(cacheDir, ".salt-unix")
	}
	c.CacheDir = c.underRoot(cacheDir)
	c.SockDir = c.underRoot(sockDir)
	c.KeyFile = filepath.Join(c.CacheDir, "."+c.User+"_key")
	c.Pub = Socket{"unix", filepath.Join(c.SockDir, "master_event_pub.ipc")}
	c.Pull = Socket{"unix", filepath.Join(c.SockDir, "master_event_pull.ipc")}
	if c.option("ipc_mode", "ipc") == "tcp" {
		c.Pub = Socket{"tcp", "127.0.0.1:" + c.option("tcp_master_pub_port", "4512")}
		c.Pull = Socket{"tcp", "127.0.0.1:" + c.option("tcp_master_pull_port", "4513")}
	}

	host := strings.Trim(c.option("interface", "0.0.0.0"), "[]")
	host = cmp.Or(map[string]string{"0.0.0.0": "127.0.0.1", "::": "::1"}[host], host)
	c.Address = net.JoinHostPort(host, c.option("ret_port", "4506"))
	c.Transport = c.option("transport", "zeromq")

	c.FileRoots = map[string][]string{"base": {"/srv/salt", "/srv/spm/salt"}}
	if roots, ok := c.Options["file_roots"].(map[string]any); ok {
		clear(c.FileRoots)
		for env, folders := range roots {
			c.FileRoots[env] = words(folders)
		}
	}
	c.FileserverBackend = words(c.Options["fileserver_backend"])
	if c.FileserverBackend == nil {
		c.FileserverBackend = []string{"roots"}
	}
	return nil
}

// Seconds returns an option that is a number of seconds, or fallback if it is not above 0.
func (c *Config) Seconds(name string, fallback time.Duration) time.Duration {
	seconds, err := time.ParseDuration(c.option(name, "") + "s")
	if err != nil || seconds <= 0 {
		return fallback
	}
	return seconds
}

// StartTime returns when the master last started, or the zero time if it never has.
// It goes by the files that each start makes anew.
func (c *Config) StartTime() time.Time {
	var start time.Time
	for _, path := range []string{c.KeyFile, c.Pub.Address} {
		if info, err := os.Stat(path); err == nil {
			start = duration.Later(start, info.ModTime())
		}
	}
	return start
}

// option returns a scalar option as text.
func (c *Config) option(name, fallback string) string {
	if v := c.Options[name]; v != nil && v != "" {
		return fmt.Sprint(v)
	}
	return fallback
}

func (c *Config) underRoot(path string) string {
	root := filepath.Clean(c.option("root_dir", "/"))
	if path == root || strings.HasPrefix(path, root+"/") {
		return path
	}
	return filepath.Join(root, path)
}

// words reads an option that is one scalar or a list of them.
func words(option any) []string {
	var out []string
	for _, item := range items(option) {
		out = append(out, fmt.Sprint(item))
	}
	return out
}

func items(option any) []any {
	if list, ok := option.([]any); ok || option == nil {
		return list
	}
	return []any{option}
}

// A layer is the options of one or more files.
type layer struct {
	options map[string]any
	reactor []ReactorEntry
}

// override is how included options meet those of the file that includes them:
// each top-level key is replaced whole.
func (l *layer) override(with layer) {
	maps.Copy(l.options, with.options)
	if _, set := with.options["reactor"]; set {
		l.reactor = with.reactor
	}
}

// include reads the files that the last of chain includes. Among themselves they merge deeply.
func include(patterns any, chain []string) (layer, error) {
	from := chain[len(chain)-1]
	all := layer{options: map[string]any{}}
	for _, pattern := range words(patterns) {
		if pattern == "" {
			continue
		}
		files, err := expand(pattern, filepath.Dir(from))
		if err != nil {
			return layer{}, fmt.Errorf("%s: include %q: %w", from, pattern, err)
		}
		for _, file := range files {
			if slices.Contains(chain, file) {
				return layer{}, fmt.Errorf("%s: includes %s, which leads back to it", from, file)
			}
			l, err := readLayer(file)
			if err != nil {
				return layer{}, err
			}
			nested, err := include(l.options["include"], append(slices.Clip(chain), file))
			if err != nil {
				return layer{}, err
			}
			l.override(nested)
			if _, set := l.options["reactor"]; set && l.options["reactor"] == nil {
				all.reactor = nil
			}
			merge(all.options, l.options)
			all.reactor = append(all.reactor, l.reactor...)
		}
	}
	return all, nil
}

func merge(into, from map[string]any) {
	for key, next := range from {
		oldMap, _ := into[key].(map[string]any)
		oldList, _ := into[key].([]any)
		if nextMap, ok := next.(map[string]any); ok && oldMap != nil {
			merge(oldMap, nextMap)
			continue
		}
		if nextList, ok := next.([]any); ok && oldList != nil {
			next = append(oldList, slices.DeleteFunc(slices.Clone(nextList), func(item any) bool {
				return slices.ContainsFunc(oldList, func(old any) bool { return reflect.DeepEqual(old, item) })
			})...)
		}
		into[key] = next
	}
}
