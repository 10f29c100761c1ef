// Package config reads natron.yaml, whose keys are described in keys.go.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
	DefaultReplicas      = 3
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
	Fleet    Fleet
	Reclass  Reclass
	Slack    Slack
	Webhooks Webhooks

	Warnings diagnostic.List
	// positions says where each key is set.
	positions map[string]diagnostic.Pos
}

// Admin is where the API and the console are served.
type Admin struct {
	Listen string
	URL    string // as people reach it; may be empty
	Token  Secret
	TLS    TLS
	Users  map[string]User
	OIDC   OIDC

	AuditRetain time.Duration // 0 for the default
}

// Bus is where events are stored.
type Bus struct {
	Retain       time.Duration
	RetainFailed time.Duration // 0 for no limit
	MaxSize      int64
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
type Salt struct {
	Config string
	// Name is that of this instance's master, and Masters those of all, if there are several.
	Name    string
	Masters []string
	// Worker has runners and renders go to a warm process, and not through the request port.
	Worker bool
	// MergeJobs has waiting jobs that differ only in their one minion go out as one.
	MergeJobs bool
	Reactor   []string // files, folders and globs
	// ReactorOptions are read with the rules, since most of their keys are a rule's.
	ReactorOptions []yamlfile.Node
}

// Fleet is how minions are watched.
type Fleet struct {
	LostAfter time.Duration // 0 to only listen
}

// Reclass names the inventory, and the files that hold class_mapping.
type Reclass struct {
	Inventory    string
	ClassMapping []string
}

// Slack is how messages are sent.
type Slack struct {
	Token, WebhookURL, AppToken Secret
	APIURL, Channel             string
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
	c := &Config{
		Path:      path,
		Dir:       filepath.Dir(path),
		positions: map[string]diagnostic.Pos{},
	}
	var problems diagnostic.List
	var docs []yamlfile.Node
	if path != "" {
		docs = yamlfile.Read(path, &problems)
	}
	c.read(docs)

	problems = problems.Sorted()
	c.Warnings = problems.Warnings()
	return c, problems.Err()
}

// At returns where a key such as salt.config is set, or else the start of the file.
func (c *Config) At(key string) diagnostic.Pos {
	return cmp.Or(c.positions[key], diagnostic.Pos{File: c.Path})
}
