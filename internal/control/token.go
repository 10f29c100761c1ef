package control

import (
	"context"
	"errors"
)

var errTokenReplaced = errors.New("the admin token has been replaced")

// A token is one value of the admin token.
type token struct {
	text string
	// validity ends when the token is replaced.
	validity context.Context
	revoke   context.CancelFunc
}

func newToken(text string) *token {
	validity, revoke := context.WithCancel(context.Background())
	return &token{text: text, validity: validity, revoke: revoke}
}

// SetToken replaces the admin token. The sessions and the feeds of events that
// were opened with the old one end.
func (c *Control) SetToken(text string) {
	old := c.token.Swap(newToken(text))
	old.revoke()
}

// whileValid does work that has no end of its own, and stops it when the token is replaced.
func (t *token) whileValid(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(t.validity, cancel)
	defer stopWatching()

	err := work(ctx)
	if errors.Is(err, context.Canceled) && t.validity.Err() != nil {
		return errTokenReplaced
	}
	return err
}
