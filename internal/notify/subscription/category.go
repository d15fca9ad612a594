package subscription

import (
	"context"
	"slices"

	"aftersave/internal/database"
)

// reuseCategoryTopics gives each of writes the topic of its recipient's subscription to another spelling of the
// same category, so that the write extends that subscription instead of adding one.
func reuseCategoryTopics(ctx context.Context, tx *database.Tx, writes []*pendingWrite) error {
	var categoryWrites []*pendingWrite
	var recipientIDs []int64
	for _, write := range writes {
		if write.Category != "" {
			categoryWrites = append(categoryWrites, write)
			recipientIDs = append(recipientIDs, write.recipient.ID)
		}
	}
	if len(categoryWrites) == 0 {
		return nil
	}
	slices.Sort(recipientIDs)
	rows, err := readCategorySubscriptions(ctx, tx, slices.Compact(recipientIDs))
	if err != nil {
		return err
	}
	type categoryKey struct {
		recipientID int64
		foldedPath  string
	}
	topics := map[categoryKey]Topic{}
	for _, row := range rows {
		topics[categoryKey{recipientID: row.RecipientID, foldedPath: FoldCategory(row.Category)}] = row.Topic
	}
	for _, write := range categoryWrites {
		key := categoryKey{recipientID: write.recipient.ID, foldedPath: FoldCategory(write.Category)}
		if existing, exists := topics[key]; exists {
			write.topic = existing
		}
		topics[key] = write.topic
	}
	return nil
}
