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
	return c.askForJob(ctx, jid, want)
}

// EachReturn passes visit the returns that LookUp would give. From the default cache
// it holds only one at a time.
func (c *Client) EachReturn(ctx context.Context, jid string, want func(minion string) bool, visit func(minion string, entry json.RawMessage)) error {
	if dir := c.jobDir(jid); dir != "" {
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
	minions, err := readPacked(filepath.Join(dir, ".minions.p"))
	if err != nil {
		return job, err
	}
	_ = json.Unmarshal(minions, &job.Minions) // absent or half written: the job is not published yet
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
		text, err := readPacked(filepath.Join(dir, minion, "return.p"))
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
	text, _ := toJSON(packed)
	return text, nil
}
