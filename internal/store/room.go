package store

import (
	"context"
	"strconv"
	"time"
)

const (
	topicRoom   = "room"
	roomTimeout = 5 * time.Second
)

// AskForRoom asks the owner to free so many bytes of the event log, and reports whether it has.
func (s *Store) AskForRoom(ctx context.Context, bytes int64) bool {
	ctx, cancel := context.WithTimeout(ctx, roomTimeout)
	defer cancel()
	reply, err := s.Ask(ctx, topicRoom, strconv.AppendInt(nil, bytes, 10))
	return err == nil && string(reply) == strconv.FormatBool(true)
}

// OfferRoom has makeRoom answer AskForRoom until ctx ends.
func (s *Store) OfferRoom(ctx context.Context, makeRoom func(ctx context.Context, bytes int64) bool) error {
	return s.Answer(ctx, topicRoom, func(request []byte) []byte {
		bytes, err := strconv.ParseInt(string(request), 10, 64)
		return strconv.AppendBool(nil, err == nil && makeRoom(ctx, bytes))
	})
}
