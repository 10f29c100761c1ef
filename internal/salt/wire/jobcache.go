package wire

import (
	"context"
	"crypto"
	_ "crypto/md5"    // for hash_type
	_ "crypto/sha1"   // for hash_type
	_ "crypto/sha512" // for hash_type
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/value"
)

const (
	// defaultJobCache is the cache of files under cachedir.
	defaultJobCache = "local_cache"
	// minionsFile, in a job's folder, lists the minions that the master has matched.
	minionsFile = ".minions.p"
	// returnFile, in a minion's folder below that, has its return.
	returnFile = "return.p"
)

// A CachedJob is what the master's job cache knows of a job.
type CachedJob struct {
	// Published says that the master has sent the job out.
	Published bool
	// Minions are those that the master matched. It is nil if the cache does not
	// list them, and few but the default one do.
	Minions []string
	// Returns holds an object with return, and mostly retcode and success, by minion.
	Returns map[string]json.RawMessage
}

// KeepsReturns reports whether every return that reaches the master can be read back.
// Other caches than the default one may drop some, and are read through an event of limited size.
func (c *Config) KeepsReturns() bool {
	return c.Options["job_cache"] != false && c.hasDefaultCache() && c.extJobCache() == ""
}

// CheckListsMinions fails unless the job cache can tell whom a job has been sent to.
func (c *Config) CheckListsMinions() error {
	switch {
	case c.HasSyndics():
		return errors.New("the job cache does not say which minions behind a syndic a job was sent to")
	case !c.hasDefaultCache():
		return errors.New("only the default master_job_cache says which minions a job was sent to")
	}
	return nil
}

func (c *Config) hasDefaultCache() bool {
	return c.option("master_job_cache", defaultJobCache) == defaultJobCache
}

// extJobCache names the returner to which minions send their returns, if the master keeps none.
func (c *Config) extJobCache() string {
	name, _ := c.Options["ext_job_cache"].(string)
	return name
}

// returners adds ext_job_cache to a job's own. Salt leaves that to the client.
func (c *Config) returners(own string) string {
	return strings.Trim(own+","+c.extJobCache(), ",")
}

// FindJob is LookUp without the returns. The master notes each job in its own cache,
// even with job_cache off or an ext_job_cache.
func (c *Client) FindJob(ctx context.Context, jid string) (CachedJob, error) {
	if dir := c.config.jobDir(jid); dir != "" {
		if job, err := readJob(dir, nobody); !errors.Is(err, fs.ErrPermission) {
			return job, err
		}
	}
	return c.askForJob(ctx, jid, nobody)
}

// LookUp reads a job from the job cache, with the returns of the minions that want accepts.
//
// The default cache is read from disk. Asking the master costs it a process for each
// job, and the answer is cut at max_event_size, so only other caches go that way.
func (c *Client) LookUp(ctx context.Context, jid string, want func(minion string) bool) (CachedJob, error) {
	if dir := c.config.returnsDir(jid); dir != "" {
		if job, err := readJob(dir, want); !errors.Is(err, fs.ErrPermission) {
			return job, err
		}
	}
	return c.askForJob(ctx, jid, want)
}

// EachReturn passes visit the returns that LookUp would give. From the default cache
// it holds only one at a time.
func (c *Client) EachReturn(ctx context.Context, jid string, want func(minion string) bool, visit func(minion string, entry json.RawMessage)) error {
	if dir := c.config.returnsDir(jid); dir != "" {
		if err := readReturns(dir, want, visit); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	job, err := c.askForJob(ctx, jid, want)
	for minion, entry := range job.Returns {
		visit(minion, entry)
	}
	return err
}

func (c *Client) askForJob(ctx context.Context, jid string, want func(minion string) bool) (CachedJob, error) {
	var listed struct {
		Error   string // set if the cache has no such job
		Minions []string
		Result  map[string]json.RawMessage
	}
	text, err := c.Run(ctx, "jobs.list_job", []any{jid}, nil)
	if err == nil {
		err = json.Unmarshal(text, &listed)
	}
	if err != nil {
		return CachedJob{}, fmt.Errorf("look up job %s: %w", jid, err)
	}
	job := CachedJob{
		Published: listed.Error == "" || len(listed.Result) > 0,
		Minions:   listed.Minions,
		Returns:   listed.Result,
	}
	maps.DeleteFunc(job.Returns, func(minion string, _ json.RawMessage) bool { return !want(minion) })
	return job, nil
}

// LookUpRunner returns the data of a runner's return event from the job cache,
// or nil if it has not returned.
func (c *Client) LookUpRunner(ctx context.Context, jid string) (json.RawMessage, error) {
	job, err := c.LookUp(ctx, jid, everyone)
	return job.runnerReturn(), err
}

// RunnerReturn is LookUpRunner for the default cache only, so it starts no other runner.
func (c *Config) RunnerReturn(jid string) json.RawMessage {
	dir := c.returnsDir(jid)
	if dir == "" {
		return nil
	}
	job, _ := readJob(dir, everyone) // the caller reports that there is none
	return job.runnerReturn()
}

// MinionReturn reads one entry of the default cache. It returns nil if there is none yet.
func (c *Config) MinionReturn(jid, minion string) json.RawMessage {
	dir := c.returnsDir(jid)
	if dir == "" || !filepath.IsLocal(minion) {
		return nil
	}
	entry, _ := readPacked(filepath.Join(dir, minion, returnFile)) // the caller makes do without
	return entry
}

// JobMinions reads from the default cache the list of the minions that the master
// has matched. It returns nil if there is none yet.
func (c *Config) JobMinions(jid string) json.RawMessage {
	dir := c.jobDir(jid)
	if dir == "" {
		return nil
	}
	minions, _ := readPacked(filepath.Join(dir, minionsFile)) // the caller makes do without
	return minions
}

func everyone(string) bool { return true }

func nobody(string) bool { return false }

func (j CachedJob) runnerReturn() json.RawMessage {
	for _, text := range j.Returns {
		var entry struct{ Return json.RawMessage }
		if json.Unmarshal(text, &entry) == nil && value.Field(entry.Return, "fun") != "" {
			return entry.Return
		}
	}
	return nil
}

// returnsDir is jobDir, or "" if the returns are kept elsewhere.
func (c *Config) returnsDir(jid string) string {
	if c.extJobCache() != "" {
		return ""
	}
	return c.jobDir(jid)
}

var hashTypes = map[string]crypto.Hash{
	"md5":    crypto.MD5,
	"sha1":   crypto.SHA1,
	"sha224": crypto.SHA224,
	"sha256": crypto.SHA256,
	"sha384": crypto.SHA384,
	"sha512": crypto.SHA512,
}

// jobDir returns a job's folder, or "" if the master keeps its jobs elsewhere.
func (c *Config) jobDir(jid string) string {
	hash, known := hashTypes[c.option("hash_type", "sha256")]
	if !known || !c.hasDefaultCache() {
		return ""
	}
	h := hash.New()
	h.Write([]byte(jid))
	sum := hex.EncodeToString(h.Sum(nil))
	return filepath.Join(c.CacheDir, "jobs", sum[:2], sum[2:])
}

func readJob(dir string, want func(string) bool) (CachedJob, error) {
	job := CachedJob{Returns: map[string]json.RawMessage{}}
	minions, err := readPacked(filepath.Join(dir, minionsFile))
	if err != nil {
		return job, err
	}
	job.Published = json.Unmarshal(minions, &job.Minions) == nil // or else the list is absent or half written
	err = readReturns(dir, want, func(minion string, entry json.RawMessage) { job.Returns[minion] = entry })
	return job, err
}

func readReturns(dir string, want func(string) bool, visit func(minion string, entry json.RawMessage)) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		minion := entry.Name()
		if !entry.IsDir() || !want(minion) {
			continue
		}
		text, err := readPacked(filepath.Join(dir, minion, returnFile))
		if err != nil {
			return err
		}
		if text != nil {
			visit(minion, text)
		}
	}
	return nil
}

// readPacked returns nil for a file that the master has not finished writing.
func readPacked(path string) (json.RawMessage, error) {
	packed, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, _ := ToJSON(packed)
	return text, nil
}
