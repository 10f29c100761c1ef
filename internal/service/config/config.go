// Package config reads natron.yaml.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natron/natron/bus/webhook"
	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
)

// Defaults of the keys of the same names.
const (
	DefaultDataDir       = "data"
	DefaultRules         = "rules"
	DefaultAdminListen   = "127.0.0.1:4590"
	DefaultWebhookListen = "127.0.0.1:4591"
)

// A Config is a config file, with defaults filled in and paths resolved.
type Config struct {
	Path string // empty if there is no file
	Dir  string // what paths are relative to

	DataDir  string
	Rules    []string
	Vars     map[string]any
	Secrets  map[string]Secret
	Admin    Admin
	Bus      Bus
	Salt     Salt
	Reclass  Reclass
	Slack    Slack
	Webhooks Webhooks

	Warnings diagnostic.List
	places   map[string]diagnostic.Pos
}

// Admin is where the API and the console are served.
type Admin struct {
	Listen string
	URL    string // as people reach it; may be empty
	Token  Secret
	TLS    TLS
}

// Bus is where events are stored.
type Bus struct {
	Retain  time.Duration
	MaxSize int64
	// Listen opens the embedded server to clients that have Token.
	Listen string
	Token  Secret
	// URL names an external cluster. Token or Creds, and TLS, are then for connecting to it.
	URL      []string
	Creds    string
	TLS      TLS
	Replicas int
}

// IsExternal reports whether events are stored on a cluster, and not by the embedded server.
func (b Bus) IsExternal() bool { return len(b.URL) > 0 }

// Salt names the master's config, and a reactor map.
type Salt struct{ Config, Reactor string }

// Reclass names the inventory, and the files that hold class_mapping.
type Reclass struct {
	Inventory    string
	ClassMapping []string
}

// Slack is how messages are sent.
type Slack struct {
	Token, WebhookURL Secret
	APIURL, Channel   string
}

// Webhooks is where webhooks are received.
type Webhooks struct {
	Listen    string
	TLS       TLS
	Endpoints map[string]Endpoint
}

// An Endpoint is a webhook.Endpoint whose secret has yet to be read.
type Endpoint struct {
	webhook.Endpoint
	Source Secret
}

// TLS names PEM files. It is off if all are empty.
type TLS struct{ Cert, Key, CA string }

// Find returns the config file to use: flag, $NATRON_CONFIG, ./natron.yaml or
// /etc/natron/natron.yaml. It returns "" if there is none.
func Find(flag string) string {
	if path := cmp.Or(flag, os.Getenv("NATRON_CONFIG")); path != "" {
		return path
	}
	for _, path := range []string{"natron.yaml", "/etc/natron/natron.yaml"} {
		if exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Load reads the file at path, or gives the defaults if that is empty. The error
// has a line for each mistake, as file:line:col: message; the Config that comes
// with it holds what could be read.
func Load(path string) (*Config, error) {
	var problems diagnostic.List
	c := &Config{Path: path, Dir: filepath.Dir(path), places: map[string]diagnostic.Pos{}}
	top := yamlfile.Fields{}
	if path != "" {
		for _, doc := range yamlfile.Read(path, &problems) {
			for key, n := range doc.Fields(Keys[""]...) {
				if top[key].Present() {
					n.Errorf("key %q is repeated; it is first on line %d", key, top[key].Pos().Line)
				}
				top[key] = n
			}
		}
	}
	c.read(top)
	c.Warnings = problems.Sorted().Warnings()
	return c, problems.Sorted().Err()
}

// At returns where a key such as salt.config is set, or else the start of the file.
func (c *Config) At(key string) diagnostic.Pos {
	return cmp.Or(c.places[key], diagnostic.Pos{File: c.Path})
}

// NeedsRestart lists the keys that differ in newer, and that a reload does not take up.
func (c *Config) NeedsRestart(newer *Config) []string {
	var keys []string
	for key, values := range map[string][2]string{
		"data_dir": {c.DataDir, newer.DataDir}, "salt.config": {c.Salt.Config, newer.Salt.Config},
		"secrets": both(c.Secrets, newer.Secrets), "admin": both(c.Admin, newer.Admin), "bus": both(c.Bus, newer.Bus),
		"reclass": both(c.Reclass, newer.Reclass), "slack": both(c.Slack, newer.Slack), "webhooks": both(c.Webhooks, newer.Webhooks),
	} {
		if values[0] != values[1] {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func both[T any](a, b T) [2]string { return [2]string{fmt.Sprint(a), fmt.Sprint(b)} }
