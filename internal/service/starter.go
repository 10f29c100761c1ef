package service

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natron/natron/examples"
)

// UsualMasterConfig is where Salt's packages put the master's config.
const UsualMasterConfig = "/etc/salt/master"

// A StarterFile is a file that WriteStarter has dealt with.
type StarterFile struct {
	Path string
	// Kept says that a file was there already, and is as it was.
	Kept bool
	// MasterConfig is set for a config that was pointed at a Salt master.
	MasterConfig string
}

// WriteStarter writes a config, a rule and its tests into dir, where they are
// lacking. If masterConfig exists, the config points at it. With an error, it
// still returns the files that it got through.
func WriteStarter(dir, masterConfig string) ([]StarterFile, error) {
	starter, err := fs.Sub(examples.Starter, "starter")
	if err != nil {
		return nil, err
	}
	var files []StarterFile
	err = fs.WalkDir(starter, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file := StarterFile{Path: filepath.Join(dir, name)}
		if entry.IsDir() {
			return os.MkdirAll(file.Path, 0o755)
		}

		text, err := fs.ReadFile(starter, name)
		if err != nil {
			return err
		}
		if name == "natron.yaml" && isVisible(masterConfig) {
			text = pointAtMaster(text, masterConfig)
			file.MasterConfig = masterConfig
		}

		err = writeNewFile(file.Path, text)
		if errors.Is(err, fs.ErrExist) {
			file = StarterFile{Path: file.Path, Kept: true}
		} else if err != nil {
			return err
		}
		files = append(files, file)
		return nil
	})
	return files, err
}

// pointAtMaster puts the line in force that the starter's config has as a comment.
func pointAtMaster(config []byte, masterConfig string) []byte {
	const setting = "salt: {config: "
	return bytes.Replace(config, []byte("# "+setting+UsualMasterConfig), []byte(setting+masterConfig), 1)
}

// isVisible reports whether path exists where this user can see it.
func isVisible(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func writeNewFile(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
