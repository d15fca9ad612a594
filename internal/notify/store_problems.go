package notify

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// pendingError is one error of the pending deliveries of a recipient.
type pendingError struct {
	RecipientID int64  `db:"recipient_id"`
	Error       string `db:"last_error"`
}

// readPendingErrors returns an element for each of recipientIDs that has a pending delivery with an error,
// those with the most pending deliveries first.
func (s *deliveryStore) readPendingErrors(ctx context.Context, recipientIDs []int64) ([]pendingError, error) {
	query := "SELECT recipient_id, MAX(error) AS last_error FROM aftersave_deliveries" +
		s.db.Dialect.ForceIndex(recipientIndex) + " WHERE recipient_id IN " + database.FormatIDList(recipientIDs) +
		" AND state = 'pending' GROUP BY recipient_id HAVING MAX(error) <> '' ORDER BY COUNT(*) DESC"
	var pendingErrors []pendingError
	if err := s.db.SelectContext(ctx, &pendingErrors, query); err != nil {
		return nil, fmt.Errorf("read the errors of pending deliveries: %w", err)
	}
	return pendingErrors, nil
}
