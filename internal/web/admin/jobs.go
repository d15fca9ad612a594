package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"aftersave/internal/catalogio"
	"aftersave/internal/images"
	"aftersave/internal/notify"
	"aftersave/jobs"
	"aftersave/product"
)

const jobsPath = "/admin/jobs"

// jobList is the data of jobs.html.
type jobList struct {
	State         jobs.State
	CountsByState map[string]int64
	Jobs          []jobRow
	// Next is the cursor of the next page, or empty on the last page.
	Next  string
	Kinds []jobs.KindStats
}

// jobRow adds the name and the URL of the product, recipient or import that a job processes. Both are empty for
// other kinds of job.
type jobRow struct {
	jobs.Info
	Subject    string
	SubjectURL string
}

func (s *Site) listJobs(page *pageContext) error {
	stats, err := s.services.Monitor.ReadQueueStats(page.ctx)
	if err != nil {
		return err
	}
	list := jobList{
		State:         jobs.State(page.GetParameter("state")),
		CountsByState: countJobsByState(stats.Queues),
		Kinds:         stats.Queues,
	}
	slices.SortStableFunc(list.Kinds, func(a, b jobs.KindStats) int { return compareKinds(a.Name, b.Name) })
	if list.State == "" {
		// The default is the first state whose jobs have errors to show.
		list.State = jobs.StateFailed
		if stats.Failed == 0 && list.CountsByState[string(jobs.StateRetrying)] > 0 {
			list.State = jobs.StateRetrying
		}
	}
	filter := jobs.Filter{State: list.State, AfterID: cmp.Or(page.parseCursor(), -1), Limit: pageSize + 1}
	found, err := s.services.Queue.ListJobs(page.ctx, filter)
	if err != nil {
		return err
	}
	found, list.Next = splitPage(found, func(job jobs.Info) int64 { return job.ID })
	list.Jobs, err = s.buildJobRows(page, found)
	if err != nil {
		return err
	}
	page.scheduleRefresh(2 * time.Second)
	return page.renderTemplate(http.StatusOK, "jobs", list)
}

func countJobsByState(kinds []jobs.KindStats) map[string]int64 {
	counts := map[string]int64{}
	for _, kind := range kinds {
		counts[string(jobs.StateFailed)] += kind.Failed
		counts[string(jobs.StateRetrying)] += kind.Retrying
		counts[string(jobs.StateWaiting)] += kind.Waiting
		counts[string(jobs.StateRunning)] += kind.Running
	}
	return counts
}

// compareKinds sorts the job kinds that follow a user's action before the maintenance kinds.
func compareKinds(a, b string) int {
	// The last kind sorts first. A kind that is not listed has index -1, and so sorts last.
	kinds := []string{product.RecountKind, catalogio.ImportKind, notify.DeliverKind, product.PostprocessKind}
	return cmp.Compare(slices.Index(kinds, b), slices.Index(kinds, a))
}

func (s *Site) buildJobRows(page *pageContext, infos []jobs.Info) ([]jobRow, error) {
	keysByKind := map[string][]int64{}
	for _, job := range infos {
		keysByKind[job.Kind] = append(keysByKind[job.Kind], job.Key)
	}
	productIDs := slices.Concat(keysByKind[product.PostprocessKind], keysByKind[images.RebuildKind])
	namesByID, err := s.loadProductNames(page, productIDs)
	if err != nil {
		return nil, err
	}
	addresses, err := s.services.Notifier.SubscriptionStore.ReadAddresses(page.ctx, keysByKind[notify.DeliverKind])
	if err != nil {
		return nil, err
	}
	rows := make([]jobRow, len(infos))
	for i, job := range infos {
		row := jobRow{Info: job}
		switch job.Kind {
		case product.PostprocessKind, images.RebuildKind:
			row.Subject = namesByID[job.Key]
			row.SubjectURL = fmt.Sprint(HomePath, "/", job.Key)
		case notify.DeliverKind:
			row.Subject = addresses[job.Key]
			row.SubjectURL = "/admin/subscriptions?address=" + url.QueryEscape(row.Subject)
		case catalogio.ImportKind:
			row.Subject = fmt.Sprint("#", job.Key)
			row.SubjectURL = buildImportPath(job.Key)
		}
		rows[i] = row
	}
	return rows, nil
}

func (s *Site) retryJob(page *pageContext) error {
	err := s.services.Queue.RetryJob(page.ctx, page.parsePathID("id"))
	if errors.Is(err, jobs.ErrJobNotFound) {
		return page.redirectBack(jobsPath, "finished")
	}
	if err != nil {
		return err
	}
	return page.redirectBack(jobsPath, "retried")
}

func (s *Site) retryKind(page *pageContext) error {
	if _, err := s.services.Queue.RetryKind(page.ctx, page.request.PathValue("kind")); err != nil {
		return err
	}
	return page.redirectBack(jobsPath, "retried")
}

func (s *Site) pauseKind(page *pageContext) error {
	if err := s.services.Queue.SetPaused(page.ctx, page.request.PathValue("kind"), true); err != nil {
		return err
	}
	return page.redirectBack(jobsPath, "paused")
}

func (s *Site) resumeKind(page *pageContext) error {
	if err := s.services.Queue.SetPaused(page.ctx, page.request.PathValue("kind"), false); err != nil {
		return err
	}
	return page.redirectBack(jobsPath, "resumed")
}
