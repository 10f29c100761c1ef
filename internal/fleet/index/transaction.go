package index

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// A transaction runs statements. Each is short, so none is interrupted: SQLite's
// driver would take a goroutine for that, and then drop the connection.
type transaction struct {
	ctx context.Context
	tx  *sql.Tx
}

func (x *Index) transact(ctx context.Context, work func(transaction) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after a commit

	if err := work(transaction{ctx: ctx, tx: tx}); err != nil {
		return err
	}
	return tx.Commit()
}

func (t transaction) exec(statement string, args ...any) error {
	_, err := t.tx.ExecContext(t.ctx, statement, args...)
	return err
}

func (t transaction) row(query string, args ...any) *sql.Row {
	return t.tx.QueryRowContext(t.ctx, query, args...)
}

// column returns what a query of one column gives.
func column[T any](t transaction, query string, args ...any) ([]T, error) {
	rows, err := t.tx.QueryContext(t.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	var values []T
	for rows.Next() {
		var v T
		if err := rows.Scan(&v); err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, rows.Err()
}

// rowsAtOnce is how many rows share a statement. The driver's cost for each
// statement is several times that of a row.
const rowsAtOnce = 32

// insert adds rows of so many columns, whose values come one row after the other.
func (t transaction) insert(table string, columns int, values []any) error {
	whole := len(values) - len(values)%(columns*rowsAtOnce)
	if err := t.insertEach(table, columns, rowsAtOnce, values[:whole]); err != nil {
		return err
	}
	return t.insertEach(table, columns, 1, values[whole:])
}

func (t transaction) insertEach(table string, columns, rows int, values []any) error {
	if len(values) == 0 {
		return nil
	}
	row := "(" + repeat("?", columns) + ")"
	statement, err := t.tx.PrepareContext(t.ctx, "INSERT OR REPLACE INTO "+table+" VALUES "+repeat(row, rows))
	if err != nil {
		return err
	}
	defer statement.Close()

	for args := range slices.Chunk(values, columns*rows) {
		if _, err := statement.ExecContext(t.ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func repeat(item string, n int) string { return strings.Join(slices.Repeat([]string{item}, n), ",") }
