// Package index says where in the event log and in history the things of one
// minion, key or job lie. It is one SQLite file, holds nothing that cannot be read
// again from those logs, and after any error is to be discarded.
//
// Postings are kept in segments, each a stretch of a log, and by term only within
// one. Kept by term alone, each batch would rewrite a page for every minion in it.
// As it is, a batch touches one small segment, a query asks each segment once, and
// retention drops whole ones.
package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver
)

const (
	fileName = "index.db"
	// version is that of the schema, and of what terms and summaries mean.
	version = 2
)

// The lock is exclusive so that SQLite maps no file into memory: if such a file
// were cut short, the process would die.
var pragmas = []string{
	"locking_mode(exclusive)",
	"auto_vacuum(full)",
	"journal_mode(wal)",
	"synchronous(normal)",
	"journal_size_limit(1048576)",
	"cache_size(-4096)",
	"temp_store(memory)",
}

const schema = `
CREATE TABLE progress (version INTEGER, store INTEGER, events INTEGER, history INTEGER);
CREATE TABLE segments (id INTEGER PRIMARY KEY, log INTEGER, first INTEGER, last INTEGER, postings INTEGER);
CREATE TABLE postings (segment INTEGER, term INTEGER, position INTEGER, PRIMARY KEY (segment, term, position)) WITHOUT ROWID;
CREATE TABLE summaries (last INTEGER PRIMARY KEY, packed BLOB);
CREATE TABLE jobs (seq INTEGER PRIMARY KEY, jid TEXT);
CREATE TABLE run_jobs (jid TEXT, position INTEGER, PRIMARY KEY (jid, position)) WITHOUT ROWID;
CREATE TABLE revised (run TEXT PRIMARY KEY, position INTEGER) WITHOUT ROWID;
`

// A Log is one of those that are indexed.
type Log int

// The logs. A position in Events is a sequence number, and one in History is a history.Position.
const (
	Events Log = iota
	History
)

// A Term is what is looked up. Terms are hashes, so whoever reads what a posting
// points at must check that it is what they asked for.
type Term int64

// MinionTerm leads to the events and the runs that have this minion as theirs.
func MinionTerm(minion string) Term { return termOf('m', minion) }

// TargetTerm leads to the announcements of the jobs that were sent to a minion.
func TargetTerm(minion string) Term { return termOf('t', minion) }

// KeyTerm leads to the runs with this key, unless that is also their minion.
func KeyTerm(key string) Term { return termOf('k', key) }

func termOf(kind byte, text string) Term {
	hash := fnv.New64a()
	hash.Write([]byte{kind})
	hash.Write([]byte(text))
	return Term(hash.Sum64())
}

// Progress has the sequence number up to which each log has been indexed.
type Progress struct{ Events, History uint64 }

// An Index is safe for concurrent use, with one writer. Queries take turns with it.
type Index struct {
	db   *sql.DB
	path string
	file fs.FileInfo
}

// ErrOutdated reports an index of another store, or of another release.
var ErrOutdated = errors.New("it is that of another store or release")

// Open opens the index in dir, or makes it. The store is the identity of the logs.
func Open(ctx context.Context, dir string, store int64) (*Index, Progress, error) {
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err != nil {
		return nil, Progress{}, err
	}
	file, err := ensureFile(path)
	if err != nil {
		return nil, Progress{}, err
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{"_pragma": pragmas}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, Progress{}, err
	}
	db.SetMaxOpenConns(1)
	x := &Index{db: db, path: path, file: file}
	progress, err := x.prepare(ctx, store)
	if err != nil {
		return nil, Progress{}, errors.Join(err, db.Close())
	}
	return x, progress, nil
}

// ensureFile makes the file private, which SQLite would not.
func ensureFile(path string) (fs.FileInfo, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

func (x *Index) prepare(ctx context.Context, store int64) (progress Progress, err error) {
	err = x.transact(ctx, func(tx transaction) error {
		var tables int
		if err := tx.row(`SELECT count(*) FROM sqlite_schema`).Scan(&tables); err != nil {
			return err
		}
		if tables == 0 {
			return errors.Join(tx.exec(schema), tx.exec(`INSERT INTO progress VALUES (?, ?, 0, 0)`, version, store))
		}
		const query = `SELECT events, history FROM progress WHERE version = ? AND store = ?`
		err := tx.row(query, version, store).Scan(&progress.Events, &progress.History)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrOutdated
		}
		return err
	})
	return progress, err
}

// CheckFile fails if the file has been deleted or replaced. SQLite would go on with the old one.
func (x *Index) CheckFile() error {
	now, err := os.Stat(x.path)
	if err != nil {
		return err
	}
	if !os.SameFile(now, x.file) {
		return fmt.Errorf("%s has been replaced", x.path)
	}
	return nil
}

// Close waits for the queries that are under way.
func (x *Index) Close() error { return x.db.Close() }

// Discard removes the index in dir, which must not be open.
func Discard(dir string) error {
	var errs []error
	for _, suffix := range []string{"-wal", "-journal", ""} {
		errs = append(errs, os.RemoveAll(filepath.Join(dir, fileName+suffix)))
	}
	return errors.Join(errs...)
}

// Size returns the bytes that the index in dir takes.
func Size(dir string) int64 {
	var size int64
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(filepath.Join(dir, fileName+suffix)); err == nil {
			size += info.Size()
		}
	}
	return size
}
