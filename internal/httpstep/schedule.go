package httpstep

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/httpstep/config"
	"aftersave/internal/httpstep/payload"
	"aftersave/jobs"
)

// schedule is this process's view of one scheduled job.
type schedule struct {
	job *config.Job
	// lastRun is the stored setting: the time of the last run, and a token of the process that submitted it.
	lastRun string
}

func (c *schedule) getSettingName() string { return "schedule:" + c.job.Name }

func formatLastRun(now database.Time) string { return fmt.Sprint(int64(now), " ", rand.Text()) }

func (c *schedule) isDue(now database.Time) bool {
	var lastRunAt database.Time
	// An invalid value leaves the time 0, so the job runs and the value is replaced.
	_, _ = fmt.Fscan(strings.NewReader(c.lastRun), &lastRunAt)
	return !c.job.Schedule.Next(lastRunAt.UTC()).After(now.UTC())
}

func (s *Service) loadSchedules(ctx context.Context) ([]*schedule, error) {
	var schedules []*schedule
	for i, job := range s.file.Jobs {
		if job.Schedule == nil {
			continue
		}
		loaded := &schedule{job: &s.file.Jobs[i]}
		var err error
		loaded.lastRun, err = s.DB.LoadOrStoreSetting(ctx, loaded.getSettingName(), formatLastRun(s.DB.Now()))
		if err != nil {
			return nil, fmt.Errorf("load the schedule of %s: %w", job.Name, err)
		}
		schedules = append(schedules, loaded)
	}
	return schedules, nil
}

// submitIfDue submits one run if a scheduled time has passed since the last, however many have. Of several
// processes, the one that replaces the setting submits it.
func (s *Service) submitIfDue(ctx context.Context, c *schedule) error {
	now := s.DB.Now()
	if !c.isDue(now) {
		return nil
	}
	return s.DB.Write(ctx, func(tx *database.Tx) error {
		thisRun := formatLastRun(now)
		if err := tx.CompareAndSwapSetting(ctx, c.getSettingName(), c.lastRun, thisRun); err != nil {
			return err
		}
		storedRun, err := database.ReadSetting(ctx, tx, c.getSettingName())
		if err != nil {
			return err
		}
		tx.AfterCommit(func() { c.lastRun = storedRun })
		if storedRun != thisRun {
			return nil
		}
		// Merging keeps runs from accumulating while the endpoint is down.
		run := payload.Payload{Kind: c.job.Name, Source: jobs.SourceSchedule, DueAt: now, IsMergeable: true}
		_, err = s.payloads.Append(ctx, tx, []payload.Payload{run})
		return err
	})
}
