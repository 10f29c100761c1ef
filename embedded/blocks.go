package embedded

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// JetStream checks a message's checksum when it is read, but takes the sequence numbers
// in a block file on trust. One flipped bit in one of them does this:
//
//  1. The number seems to jump by billions.
//  2. The server notes each of those in between as deleted.
//  3. It answers nothing meanwhile, and fills the machine's memory.
//
// So the files are searched for that. The bit is put back, and the checksum then
// tells whether the message is whole.

// A record starts with its length and its sequence number, whose top bits are flags.
const (
	recordHeadSize = 12
	sequenceOffset = 4
	hasHeadersBit  = 1 << 31
	erasedBit      = 1 << 63
	tombstoneBit   = 1 << 62
	// harmlessJump is one that the server gets over at once.
	harmlessJump = 1 << 16
)

// blocksReadAtStart is how many of each stream's newest blocks are searched before the server starts.
const blocksReadAtStart = 2

// blockFiles returns the paths of the streams' newest blocks, and of the others.
func blockFiles(dir string) (newest, older []string) {
	root := os.DirFS(dir)
	folders, _ := fs.Glob(root, streamsGlob+"/msgs") // the pattern is valid
	for _, folder := range folders {
		entries, _ := fs.ReadDir(root, folder) // the server reports a folder that it cannot read
		var paths []string
		for _, entry := range entries {
			if path.Ext(entry.Name()) == ".blk" {
				paths = append(paths, filepath.Join(dir, folder, entry.Name()))
			}
		}
		slices.SortFunc(paths, byNumber)
		split := max(len(paths)-blocksReadAtStart, 0)
		older = append(older, paths[:split]...)
		newest = append(newest, paths[split:]...)
	}
	return newest, older
}

func byNumber(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func (s *Server) mendBlocks(paths []string) {
	for _, path := range paths {
		select {
		case <-s.stop:
			return
		default:
		}
		mended, err := mendBlock(path)
		for _, sequence := range mended {
			s.cfg.Logger.Warn("put back a bit that had flipped in a stored message's number: check the disk", "file", path, "message", sequence)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // retention may have taken it
			s.cfg.Logger.Warn("cannot check a file of the store", "error", err)
		}
	}
}

// mendBlock returns the sequence numbers that it has put right. It stops at a record
// that has no valid length, which the server finds by itself.
func mendBlock(path string) (mended []uint64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	records := bufio.NewReaderSize(file, 256<<10)
	var offset int64
	var last uint64
	for {
		head, err := records.Peek(recordHeadSize)
		if err != nil {
			return mended, unlessAtEnd(err)
		}
		length := int(binary.LittleEndian.Uint32(head) &^ hasHeadersBit)
		stored := binary.LittleEndian.Uint64(head[sequenceOffset:])
		if length < recordHeadSize {
			return mended, nil
		}
		sequence := stored &^ erasedBit
		switch {
		case stored&tombstoneBit != 0:
		case isFlipOfNext(sequence, last):
			last++
			right := binary.LittleEndian.AppendUint64(nil, last|stored&erasedBit)
			if _, err := file.WriteAt(right, offset+sequenceOffset); err != nil {
				return mended, err
			}
			mended = append(mended, last)
		default:
			last = max(last, sequence)
		}
		if _, err := records.Discard(length); err != nil {
			return mended, unlessAtEnd(err)
		}
		offset += int64(length)
	}
}

// isFlipOfNext reports whether sequence is far ahead, and one bit away from the number after last.
func isFlipOfNext(sequence, last uint64) bool {
	return last > 0 && sequence > last+harmlessJump && bits.OnesCount64(sequence^(last+1)) == 1
}

func unlessAtEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
