package store

// This file holds what the store needs of a NATS server and of its account.

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Atomic batches came with nats-server 2.12.
const (
	leastMajor = 2
	leastMinor = 12
)

// JetStream's error codes for a stream that the limits do not allow.
const (
	codeTooManyStreams jetstream.ErrorCode = 10027
	codeNoStorage      jetstream.ErrorCode = 10047
	codeLimitRequired  jetstream.ErrorCode = 10113
	codeStreamTooLarge jetstream.ErrorCode = 10122
)

const accountInfoSubject = "$JS.API.INFO"

// ErrLimitsHidden is for a user who can use the streams, and not read the account's limits.
var ErrLimitsHidden = errors.New("this user may not publish to " + accountInfoSubject)

var (
	errLimitRequired = errors.New("the NATS account requires a size limit on every stream, and only Natron's events have one: " +
		"turn max_bytes_required off for it")
	errTooManyStreams = errors.New("the NATS account has no room for Natron's eight streams: raise its max_streams")
	errStreamTooLarge = errors.New("bus.max_size is more than the NATS account lets one stream have: " +
		"lower it, or raise the account's disk_max_stream_bytes")
	errNoStorage = errors.New("NATS cannot set bus.max_size aside for each copy of the events: " +
		"lower it, or raise the account's max_file or the server's max_file_store")
)

// checkVersion refuses a server that takes a batch for so many single messages.
func checkVersion(nc *nats.Conn) error {
	version := nc.ConnectedServerVersion()
	var major, minor int
	_, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d", &major, &minor)
	isKnown := err == nil // it is not while the connection is down
	if isKnown && (major < leastMajor || major == leastMajor && minor < leastMinor) {
		return fmt.Errorf("the NATS server at %s is release %s, and Natron needs %d.%d or later for its atomic batches",
			nc.ConnectedAddr(), version, leastMajor, leastMinor)
	}
	return nil
}

// explainLimit names the setting for which a stream could not be made or changed.
func explainLimit(err error) error {
	refusal, isRefusal := errors.AsType[*jetstream.APIError](err)
	if !isRefusal {
		return err
	}
	switch refusal.ErrorCode {
	case codeLimitRequired:
		return errLimitRequired
	case codeTooManyStreams:
		return errTooManyStreams
	case codeStreamTooLarge:
		return errStreamTooLarge
	case codeNoStorage:
		return errNoStorage
	}
	return err
}

// CheckServer finds, without writing, what would make Open fail. It does not see
// the limits of the server itself.
func CheckServer(ctx context.Context, nc *nats.Conn, opts Options) error {
	if err := checkVersion(nc); err != nil {
		return err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	missing, err := countMissingStreams(ctx, js)
	if err != nil {
		return err
	}
	if isForbidden(nc, accountInfoSubject) {
		return ErrLimitsHidden
	}
	account, err := js.AccountInfo(ctx)
	if err != nil {
		return err
	}
	return checkLimits(account, opts, missing)
}

func countMissingStreams(ctx context.Context, js jetstream.JetStream) (missing int, err error) {
	if subject := "$JS.API.STREAM.INFO." + streamName(journalName); isForbidden(js.Conn(), subject) {
		return 0, fmt.Errorf("this user may not publish to %s", subject)
	}
	for _, name := range logNames {
		_, err := js.Stream(ctx, streamName(name))
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			missing++
		} else if err != nil {
			return 0, err
		}
	}
	return missing, nil
}

// isForbidden tries the subject of a query, since a request that is forbidden only times out.
func isForbidden(nc *nats.Conn, subject string) bool {
	if nc.Publish(subject, nil) != nil || nc.Flush() != nil {
		return false // the request will say what is wrong
	}
	refusal := nc.LastError()
	return errors.Is(refusal, nats.ErrPermissionViolation) && strings.Contains(refusal.Error(), subject)
}

func checkLimits(account *jetstream.AccountInfo, opts Options, missingStreams int) error {
	replicas := max(opts.Replicas, 1)
	tier := account.Tier
	reserved := opts.MaxSize * int64(replicas)
	if len(account.Tiers) > 0 {
		var hasTier bool
		tier, hasTier = account.Tiers["R"+strconv.Itoa(replicas)]
		if !hasTier {
			return fmt.Errorf("the NATS account has no tier R%d: give it one, or change bus.replicas", replicas)
		}
		reserved = opts.MaxSize // a tier counts one copy
	}

	limits := tier.Limits
	switch {
	case limits.MaxBytesRequired:
		return errLimitRequired
	case limits.MaxStreams > 0 && missingStreams > 0 && tier.Streams+missingStreams > limits.MaxStreams:
		return errTooManyStreams
	case limits.StoreMaxStreamBytes > 0 && opts.MaxSize > limits.StoreMaxStreamBytes:
		return errStreamTooLarge
	case limits.MaxStore >= 0 && reserved > limits.MaxStore:
		return errNoStorage
	}
	return nil
}
