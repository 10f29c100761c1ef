package control

import (
	"context"
	"io"

	"github.com/natron/natron/internal/store"
)

// Backup writes all that is stored to w. Nothing in it is masked.
func (c *Caller) Backup(ctx context.Context, w io.Writer) error {
	if err := c.requireOnRecord(PermBackup, ""); err != nil {
		return err
	}
	return store.Of(c.service.Bus).Backup(ctx, w)
}
