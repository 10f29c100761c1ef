package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// logger passes on what NATS says, and keeps a fatal error from ending the process.
type logger struct {
	*slog.Logger
	staging *staging
	fatal   chan error
}

func (l *logger) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}

func (l *logger) Errorf(format string, args ...any) {
	level, message := slog.LevelError, fmt.Sprintf(format, args...)
	isOfCutBatch := strings.Contains(message, "Failed restoring partial batch") // which loses nothing; see staging.go
	if isOfCutBatch || l.staging.takesError(message) {
		level = slog.LevelDebug
	}
	l.Log(context.Background(), level, "nats: "+message)
}

func (l *logger) Warnf(format string, args ...any) {
	// Advice on the server's settings is of no use to people who cannot change them.
	if strings.Contains(format, "Maximum payloads over") || strings.Contains(format, "Plaintext passwords") {
		return
	}
	// After any crash JetStream rebuilds its index from the messages, which loses
	// nothing, but says so in words such as "corrupt".
	level, message := slog.LevelWarn, fmt.Sprintf(format, args...)
	if strings.Contains(message, "] Stream state ") || strings.Contains(message, "Recovering stream state from index") {
		level = slog.LevelDebug
	}
	l.Log(context.Background(), level, "nats: "+message)
}

func (l *logger) Noticef(string, ...any) {}
func (l *logger) Debugf(string, ...any)  {}
func (l *logger) Tracef(string, ...any)  {}
