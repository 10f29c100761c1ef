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

	"github.com/natron/natron/internal/value"
)

// A CachedJob is what the master's job cache knows of a job.
type CachedJob struct {
	// Minions are those that the job was sent to; none if it was never published.
	Minions []string
	// Returns holds an object with return, retcode and success, by minion.
	Returns map[string]json.RawMessage `json:"Result"`
}

// LookUp reads a job from the job cache, with the returns of the minions that want accepts.
//
// The default cache is read from disk. Asking the master costs it a process for each
// job, and the answer is cut at max_event_size, so only other caches go that way.
func (c *Client) LookUp(ctx context.Context, jid string, want func(minion string) bool) (CachedJob, error) {
	if dir := c.jobDir(jid); dir != "" {
		if job, err := readJob(dir, want); !errors.Is(err, fs.ErrPermission) {
			return job, err
		}
	}
	var job CachedJob
	text, err := c.Run(ctx, "jobs.list_job", []any{jid}, nil)
	if err == nil {
		err = json.Unmarshal(text, &job)
	}
	if err != nil {
		return CachedJob{}, fmt.Errorf("look up job %s: %w", jid, err)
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

// cachedRunner is LookUpRunner without starting another runner.
func (c *Client) cachedRunner(jid string) json.RawMessage {
	dir := c.jobDir(jid)
	if dir == "" {
		return nil
	}
	job, _ := readJob(dir, everyone) // the caller reports that there is none
	return job.runnerReturn()
}

func everyone(string) bool { return true }

func (j CachedJob) runnerReturn() json.RawMessage {
	for _, text := range j.Returns {
		var entry struct{ Return json.RawMessage }
		if json.Unmarshal(text, &entry) == nil && value.Field(entry.Return, "fun") != "" {
			return entry.Return
		}
	}
	return nil
}

// jobDir returns a job's folder, or "" if the master keeps its jobs elsewhere.
func (c *Client) jobDir(jid string) string {
	hash, known := map[string]crypto.Hash{
		"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
	}[c.config.option("hash_type", "sha256")]
	if !known || c.config.option("master_job_cache", "local_cache") != "local_cache" || c.config.option("ext_job_cache", "") != "" {
		return ""
	}
	h := hash.New()
	h.Write([]byte(jid))
	sum := hex.EncodeToString(h.Sum(nil))
	return filepath.Join(c.config.CacheDir, "jobs", sum[:2], sum[2:])
}

func readJob(dir string, want func(string) bool) (CachedJob, error) {
	job := CachedJob{Returns: map[string]json.RawMessage{}}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return job, err
	}
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case name == ".minions.p":
			text, err := readPacked(filepath.Join(dir, name))
			if err != nil {
				return job, err
			}
			_ = json.Unmarshal(text, &job.Minions) // half written: the job is not published yet
		case entry.IsDir() && want(name):
			text, err := readPacked(filepath.Join(dir, name, "return.p"))
			if err != nil {
				return job, err
			}
			if text != nil {
				job.Returns[name] = text
			}
		}
	}
	return job, nil
}

// readPacked returns nil for a file that the master has not finished writing.
func readPacked(path string) (json.RawMessage, error) {
	packed, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, _ := toJSON(packed)
	return text, nil
}
