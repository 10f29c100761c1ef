package worker

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/natron/natron/internal/salt/wire"
)

// maxStartTime is longer than the worker gives itself.
const maxStartTime = 3 * time.Minute

var (
	//go:embed start.jinja
	startTemplate string
	//go:embed python/*.py
	python embed.FS
)

// sources returns the worker's files by name.
var sources = sync.OnceValue(func() map[string]any {
	texts := map[string]any{}
	entries, _ := python.ReadDir("python") // it is embedded
	for _, entry := range entries {
		text, _ := python.ReadFile("python/" + entry.Name()) // as above
		texts[entry.Name()] = string(text)
	}
	return texts
})

// version tells this release's worker from another's.
var version = sync.OnceValue(func() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, sources())))
})

// askMasterToStart returns once a new worker listens, in place of any other.
func (w *Worker) askMasterToStart(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxStartTime)
	defer cancel()
	text, err := w.starter.Run(ctx, "salt.cmd", []any{"slsutil.renderer"}, map[string]any{
		wire.OwnCall:       true,
		"string":           startTemplate,
		"default_renderer": "jinja|json",
		"sources":          sources(),
		"settings": map[string]any{
			"version":        version(),
			"socket":         w.socket,
			"claims":         w.claims,
			"key_file":       w.config.KeyFile,
			"master_network": w.config.Pull.Network,
			"master_address": w.config.Pull.Address,
		},
	})
	if err != nil {
		return err
	}
	var outcome struct{ Problem *string }
	if json.Unmarshal(text, &outcome) != nil || outcome.Problem == nil {
		return fmt.Errorf("the master's renderers jinja, json and py must be allowed, and gave %.200s", text)
	}
	if *outcome.Problem != "" {
		return errors.New(*outcome.Problem)
	}
	return nil
}
