package redisconn

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
)

// denialLifetime is how long a denied command counts as a restriction.
const denialLifetime = time.Minute

// Reason is the cause of a Restriction.
type Reason string

// These values appear in a metric label and in a JSON field.
const (
	ReasonMemory        Reason = "memory"
	ReasonDeniedCommand Reason = "denied_command"
	ReasonUnknownLimit  Reason = "unknown_limit"
)

// ListReasons returns every Reason.
func ListReasons() []Reason { return []Reason{ReasonMemory, ReasonDeniedCommand, ReasonUnknownLimit} }

// Restriction describes why a reachable server is only partly used. The zero value means no restriction.
type Restriction struct {
	Reason Reason `json:"reason" enum:"memory,denied_command,unknown_limit"`
	Detail string `json:"detail" doc:"The cause, its effect and the fix, in English."`
}

// GetRestriction returns the zero value for a server that is down, or not configured.
func (c *Conn) GetRestriction() Restriction {
	if !c.IsUp() {
		return Restriction{}
	}
	memory := c.GetMemory()
	denial := c.getRecentDenial()
	switch {
	case denial != nil:
		return Restriction{Reason: ReasonDeniedCommand, Detail: fmt.Sprintf(
			"Redis denied a command (%v), so the database is used instead: grant it to the --redis user.", denial)}
	case !memory.Known:
		return Restriction{
			Reason: ReasonUnknownLimit,
			Detail: "Redis does not reveal maxmemory, so suggestions are kept in the database: " +
				"to keep them in Redis, grant the --redis user INFO and EVAL.",
		}
	case memory.IsFull():
		return Restriction{Reason: ReasonMemory, Detail: fmt.Sprintf(
			"Redis uses %s of its maxmemory of %s, so suggestions and ready jobs are kept out of it to avoid "+
				"evicting other keys: raise maxmemory, or give --redis a server of its own.",
			formatBytes(memory.Used), formatBytes(memory.Limit))}
	case memory.Required > memory.Capacity:
		return Restriction{Reason: ReasonMemory, Detail: fmt.Sprintf(
			"Suggestions need %s in Redis and may take %s of its maxmemory of %s, so they are kept in the database: "+
				"raise maxmemory, or give --redis a server of its own.",
			formatBytes(memory.Required), formatBytes(memory.Capacity), formatBytes(memory.Limit))}
	}
	return Restriction{}
}

func formatBytes(byteCount int64) string { return humanize.IBytes(uint64(max(byteCount, 0))) }

// restrictionLogger logs each change of Reason. After a restriction ends, it logs nothing for warningInterval.
type restrictionLogger struct {
	log          *zap.Logger
	loggedReason Reason
	endedAt      time.Time
}

func (l *restrictionLogger) logChange(restriction Restriction) {
	if restriction.Reason == l.loggedReason || time.Since(l.endedAt) < warningInterval {
		return
	}
	l.loggedReason = restriction.Reason
	if restriction.Reason == "" {
		l.endedAt = time.Now()
		l.log.Info("redis is no longer restricted")
		return
	}
	l.log.Warn("redis is restricted",
		zap.String("reason", string(restriction.Reason)), zap.String("detail", restriction.Detail))
}

// denial is the error of a denied command.
type denial struct {
	err        error
	receivedAt time.Time
}

func (c *Conn) getRecentDenial() error {
	last := c.lastDenial.Load()
	if last == nil || time.Since(last.receivedAt) > denialLifetime {
		return nil
	}
	return last.err
}

// IsDenied reports whether err is the reply to a command that an ACL forbids, or that rename-command has removed.
// Inside a script such a reply has no code of its own, and its text differs by version.
func IsDenied(err error) bool {
	reply, isReply := errors.AsType[redis.Error](err)
	if !isReply {
		return false
	}
	text := strings.ToLower(reply.Error())
	for _, fragment := range []string{
		"noperm", "acl failure", "the user executing the script", "unknown command", "unknown redis command",
	} {
		if strings.Contains(text, fragment) {
			return true
		}
	}
	return false
}

// isOutage reports whether err means that the server is unusable. An out-of-memory error is not an outage, because
// the server must still receive the command that deletes the suggestions.
func isOutage(err error) bool {
	if err == nil || errors.Is(err, redis.Nil) {
		return false
	}
	return !IsDenied(err) && !redis.IsOOMError(err) && !redis.IsExecAbortError(err)
}
