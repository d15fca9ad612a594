package product

import (
	"aftersave/internal/database"
	"aftersave/jobs"
)

// acceptedChange is a change that has been applied to a workingSet.
type acceptedChange struct {
	change *validatedChange
	entry  *entry
	record ChangeRecord
	// result points into the slice that applyChanges returns.
	result *Result
}

// applyChanges applies changes to the set in order, and returns their results. New products and categories have
// no ids in them until writeWorkingSet has run.
func (set *workingSet) applyChanges(changes []*validatedChange) []Result {
	results := make([]Result, len(changes))
	for i, change := range changes {
		accepted, outcome, err := set.applyChange(change)
		if err != nil {
			results[i] = Result{Err: err}
			continue
		}
		results[i] = Result{Outcome: outcome, Product: accepted.entry.current}
		accepted.result = &results[i]
		set.acceptedChanges = append(set.acceptedChanges, accepted)
		if change.IdempotencyKey != "" && outcome != Replayed {
			record := IdempotencyRecord{Fingerprint: change.fingerprint, entry: accepted.entry}
			set.idempotencyRecords[change.IdempotencyKey] = record
		}
	}
	return results
}

// applyChange applies one change. If it returns an error, the change is rejected and no product has been modified.
func (set *workingSet) applyChange(change *validatedChange) (acceptedChange, Outcome, error) {
	if change.validationErr != nil {
		return acceptedChange{}, Rejected, change.validationErr
	}
	if record, isRepeat := set.idempotencyRecords[change.IdempotencyKey]; isRepeat {
		// The process that served the first request may have crashed before it requested a recount.
		set.needsRecount = true
		replayed, err := set.findReplayedEntry(record, change)
		return acceptedChange{change: change, entry: replayed}, Replayed, err
	}
	target, err := set.resolveTarget(&change.Change)
	if err != nil {
		return acceptedChange{}, Rejected, err
	}
	before := target.current
	after, err := change.reviseProduct(before, set.adapter, set.now)
	if err != nil {
		return acceptedChange{}, Rejected, err
	}
	if err := set.checkOwnership(&change.Change, before, after); err != nil {
		return acceptedChange{}, Rejected, err
	}
	if owner := set.byExternalID[after.ExternalID]; owner != nil && owner != target {
		return acceptedChange{}, Rejected, ErrExternalIDConflict
	}
	accepted := acceptedChange{change: change, entry: target}
	outcome := classifyOutcome(&before, &after)
	if outcome != Unchanged {
		set.addVersion(target, after)
		target.isRestorable = outcome == Deleted && change.Source == SourceView
		accepted.record = change.buildRecord(outcome, &before, &target.current)
	}
	return accepted, outcome, nil
}

// resolveTarget returns the entry that change applies to. For a new product, that entry is not in the set yet.
func (set *workingSet) resolveTarget(change *Change) (*entry, error) {
	target, err := set.findEntry(change.Target)
	if err != nil {
		return nil, err
	}
	if err := change.checkPreconditions(target); err != nil {
		return nil, err
	}
	if target != nil {
		return target, nil
	}
	if deleted, isRestorable := set.restorableProducts[change.Target.ExternalID]; isRestorable {
		return &entry{current: deleted}, nil
	}
	return &entry{current: Product{Status: Draft, CreatedAt: set.now}}, nil
}

func classifyOutcome(before, after *Product) Outcome {
	switch {
	case before.Version == 0 || before.Deleted:
		return Created
	case after.Deleted:
		return Deleted
	case before.hasSameContent(after):
		return Unchanged
	}
	return Updated
}

// addVersion gives after its version and timestamp, and makes it the current state of target.
func (set *workingSet) addVersion(target *entry, after Product) {
	before := &target.current
	if before.Version == 0 || before.Deleted {
		set.entries = append(set.entries, target)
	}
	after.Version = set.allocateVersion(before, &after)
	// UpdatedAt must increase although the clock can go back, and all changes of a batch share set.now.
	after.UpdatedAt = max(set.now, before.UpdatedAt+1)
	after.wasPublished = before.wasPublished || after.Visible()
	if !before.isCountedLike(&after) {
		set.needsRecount = true
	}
	set.updateEntry(target, after)
}

// allocateVersion returns the version for after, which exceeds that of before and every version of an earlier
// product with the same external id. It records the external id of before as released if after no longer has it.
func (set *workingSet) allocateVersion(before, after *Product) int64 {
	version := max(before.Version, set.releasedVersions[after.ExternalID]) + 1
	if before.ExternalID != "" && (after.Deleted || after.ExternalID != before.ExternalID) {
		set.releasedVersions[before.ExternalID] = version
		set.newlyReleasedIDs[before.ExternalID] = new(*before)
	}
	return version
}

// buildJobRequests returns a post-processing request for each change that modified its product, and one for the job
// that ends sales if that has to run early.
func (set *workingSet) buildJobRequests(now database.Time) []jobs.Request {
	requests := make([]jobs.Request, 0, len(set.acceptedChanges))
	for _, accepted := range set.acceptedChanges {
		if accepted.result.Outcome != Unchanged && accepted.result.Outcome != Replayed {
			requests = append(requests, accepted.change.buildJobRequest(&accepted.result.Product, now))
		}
	}
	if set.hasImminentSaleEnd() {
		requests = append(requests, jobs.Request{Kind: EndSalesKind, Source: jobs.SourceSchedule})
	}
	return requests
}
