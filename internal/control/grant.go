package control

import (
	"context"
)

// A grant is someone's access, for as long as it stays as it was given.
type grant struct {
	validity context.Context
	// revoke ends it, with the reason.
	revoke context.CancelCauseFunc
	// fingerprints is set for that of a user whom the config names.
	fingerprints func() []string
}

func newGrant() *grant {
	validity, revoke := context.WithCancelCause(context.Background())
	return &grant{validity: validity, revoke: revoke}
}

// ended returns why the grant was revoked, or nil.
func (g *grant) ended() error { return context.Cause(g.validity) }

// whileValid does work that has no end of its own, and stops it when the grant is revoked.
func (g *grant) whileValid(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(g.validity, cancel)
	defer stopWatching()

	err := work(ctx)
	if err != nil && g.ended() != nil {
		return Mark(Forbidden, g.ended())
	}
	return err
}
