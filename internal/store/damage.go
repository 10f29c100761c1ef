package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/event"
)

// ErrDamaged marks the loss of something that was stored. It is also an ErrUnreadable.
var ErrDamaged = errors.New("the store is damaged")

// A DamageError says what has been lost, and what to do about it.
type DamageError struct{ What string }

// Damaged returns a DamageError.
func Damaged(format string, args ...any) error {
	return &DamageError{What: fmt.Sprintf(format, args...)}
}

func (e *DamageError) Error() string {
	const cure = "stop natron, then run `natron repair`, or move data_dir aside (with bus.url, delete the NATRON_ streams) and restore a backup"
	return fmt.Sprintf("%s: %s; %s", ErrDamaged, e.What, cure)
}

// Is matches ErrDamaged and ErrUnreadable.
func (e *DamageError) Is(target error) bool { return target == ErrDamaged || target == ErrUnreadable }

// DamageIn returns the damage that err reports, or nil.
func DamageIn(err error) *DamageError {
	if damage, found := errors.AsType[*DamageError](err); found {
		return damage
	}
	if damaged, found := errors.AsType[*event.DamagedError](err); found {
		return &DamageError{What: fmt.Sprintf("event %d cannot be read (%v)", damaged.Seq, damaged.Cause)}
	}
	return nil
}

// HaltIfDamaged reports whether err is damage. If so, this process takes no more
// events and runs no more steps.
func (s *Store) HaltIfDamaged(err error) bool {
	damage := DamageIn(err)
	if damage == nil {
		return false
	}
	s.halt(damage)
	return true
}

// Halted returns a context that ends once damage has been found.
func (s *Store) Halted() context.Context { return s.halted }

// Damage returns why the store has been halted, or nil.
func (s *Store) Damage() error { return context.Cause(s.halted) }

// damaged halts the store, whoever it was that found the damage, and returns it.
func (l *Log) damaged(format string, args ...any) error {
	damage := Damaged(format, args...)
	l.halt(damage)
	return damage
}
