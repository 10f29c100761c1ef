package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
)

// MaxMinionID is the bytes of the longest id. The master names a file after each.
const MaxMinionID = 255

// Keys are the ids of the minions whose keys a master has.
type Keys struct{ Accepted, Pending, Rejected []string }

// pkiDirs returns where the master may keep its keys. The default depends on its release.
func (c *Config) pkiDirs() []string {
	if shared := c.option("cluster_pki_dir", ""); shared != "" && c.IsInCluster() {
		return []string{shared} // Salt does not put it under root_dir
	}
	if set := c.option("pki_dir", ""); set != "" {
		return []string{c.underRoot(set)}
	}
	return []string{c.underRoot("/etc/salt/pki/master"), c.underRoot("/var/lib/salt/pki/master")}
}

// ListKeys reads the master's key folders. Asking the master would put events on its bus.
func (c *Config) ListKeys() (keys Keys, err error) {
	if driver := c.option("keys.cache_driver", "localfs_key"); driver != "localfs_key" {
		return Keys{}, fmt.Errorf("the master keeps its keys in %s, and not in folders", driver)
	}
	for _, dir := range c.pkiDirs() {
		keys, err = keysBelow(dir)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return keys, err
}

func keysBelow(dir string) (Keys, error) {
	// The order follows a key that is being accepted or rejected, which could otherwise be missed.
	pending, pendingErr := keysIn(filepath.Join(dir, "minions_pre"))
	accepted, acceptedErr := keysIn(filepath.Join(dir, "minions"))
	rejected, rejectedErr := keysIn(filepath.Join(dir, "minions_rejected"))
	return Keys{Accepted: accepted, Pending: pending, Rejected: rejected}, cmp.Or(pendingErr, acceptedErr, rejectedErr)
}

func keysIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var ids []string
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// A GrainsFile is where the master has cached a minion's grains. It equals another only if the file has not changed.
type GrainsFile struct {
	path     string
	modified int64
	size     int64
	// hasPillar says that the grains lie beside the pillar, as they do before Salt 3008.
	hasPillar bool
}

// FindGrains returns the zero GrainsFile if the master has cached none.
func (c *Config) FindGrains(minion string) (GrainsFile, error) {
	if c.Options["minion_data_cache"] == false {
		return GrainsFile{}, errors.New("the master keeps no grains, as it has minion_data_cache: False")
	}
	if driver := c.option("cache", "localfs"); driver != "localfs" {
		return GrainsFile{}, fmt.Errorf("the master keeps its grains in %s, which Natron cannot read", driver)
	}
	const longestName = MaxMinionID - len(".p")
	if !filepath.IsLocal(minion) || strings.ContainsAny(minion, "/\x00") || len(minion) > longestName {
		return GrainsFile{}, nil
	}
	var newest GrainsFile // an upgraded master may have both
	for _, file := range []GrainsFile{
		{path: filepath.Join(c.CacheDir, "minions", minion, "data.p"), hasPillar: true},
		{path: filepath.Join(c.CacheDir, "grains", minion+".p")},
	} {
		info, err := os.Stat(file.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return GrainsFile{}, err
		}
		file.modified = info.ModTime().UnixNano()
		file.size = info.Size()
		if file.modified >= newest.modified {
			newest = file
		}
	}
	return newest, nil
}

// Read returns the grains as a JSON object, or nil if there are none. It leaves the pillar out.
func (f GrainsFile) Read() (json.RawMessage, error) {
	if f.path == "" {
		return nil, nil
	}
	cached, err := readPacked(f.path)
	if !f.hasPillar {
		return cached, err
	}
	return slices.Clone(value.Member(cached, "grains")), err
}
