// Package outbox reads aftersave_outbox, the table into which a shop inserts in its own transactions.
//
// The shop's INSERT must never wait for this package. So it never inserts into the table, and it locks only
// committed rows, by primary key and in READ COMMITTED, which takes no gap locks.
package outbox

import "aftersave/internal/database"

// Queue is the value of the generated column that divides the table between its consumers, so that a
// backlog in one queue delays no other.
type Queue int

const (
	// QueueProducts holds the rows without a kind, which name rows of the source view.
	QueueProducts Queue = iota
	// QueueJobs holds the rows with a kind, which are the shop's own jobs.
	QueueJobs
	// QueueRejected holds the rows that have an error.
	QueueRejected
)

// Row is one row of the outbox, without its data. NULL is read as the empty string.
type Row struct {
	ID        int64  `db:"id"`
	RecordKey string `db:"record_key"`
	GroupKey  string `db:"group_key"`
	// OldKey is the value that GroupKey, or else RecordKey, had before an UPDATE.
	OldKey    string        `db:"old_key"`
	Kind      string        `db:"kind"`
	Notify    bool          `db:"notify"`
	Actor     string        `db:"actor"`
	RequestID string        `db:"request_id"`
	CreatedAt database.Time `db:"created_at"`
	DataBytes int           `db:"data_bytes"`
	// Error is the English message of a row in QueueRejected.
	Error string `db:"error"`
}

// Stats describes the committed rows of the outbox.
type Stats struct {
	// Length counts the rows that wait, in QueueProducts and QueueJobs.
	Length int64
	// OldestCreatedAt is the time of the INSERT of the first waiting row, or 0 if none waits.
	OldestCreatedAt database.Time
	RejectedCount   int64
}
