package images

import (
	"context"
	"fmt"

	"aftersave/internal/outbound"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

const (
	// minCriticalCount is the number of images from which their failure is more than a few wrong URLs.
	minCriticalCount = 5
	// Failed images are critical unless there are more than minReadyRatio ready images for each.
	minReadyRatio = 4
)

// FindProblems reports the images that are retrying or have failed, with the host that has the most of them.
func (pr *Processor) FindProblems(ctx context.Context) ([]latency.Problem, error) {
	failures, err := pr.catalog.ReadImageFailures(ctx)
	if err != nil || len(failures.Sample) == 0 {
		return nil, err
	}
	failureCount := failures.RetryingCount + failures.FailedCount
	readyCount, err := pr.catalog.CountReadyImages(ctx, minReadyRatio*failureCount+1)
	if err != nil {
		return nil, err
	}
	problem := latency.Problem{
		Cause:    latency.CauseImagesFailing,
		Severity: latency.SeverityNotice,
		Kind:     DownloadKind,
		Retrying: failures.RetryingCount,
		Failed:   failures.FailedCount,
	}
	isLargeShare := failureCount >= minCriticalCount && readyCount <= minReadyRatio*failureCount
	if failures.RetryingCount > 0 {
		problem.Resource = string(jobs.ResourceDownload)
	}
	switch {
	case failures.RetryingCount >= minCriticalCount, isLargeShare:
		problem.Severity = latency.SeverityCritical
	case failures.RetryingCount > 0:
		problem.Severity = latency.SeverityWarning
	}
	problem.Host, problem.Error = findMostFailingHost(failures.Sample)
	problem.Sentence = describeImageProblem(problem)
	return []latency.Problem{problem}, nil
}

// findMostFailingHost returns an empty host if most of failures are uploads.
func findMostFailingHost(failures []product.ImageFailure) (host, message string) {
	countsByHost := map[string]int{}
	maxCount := 0
	for _, failure := range failures {
		failureHost := outbound.ParseHost(failure.SourceURL)
		countsByHost[failureHost]++
		if countsByHost[failureHost] > maxCount {
			maxCount = countsByHost[failureHost]
			host = failureHost
			message = failure.Error
		}
	}
	return host, message
}

func describeImageProblem(problem latency.Problem) string {
	summary := fmt.Sprintf("Images are failing (%d retrying, %d failed)", problem.Retrying, problem.Failed)
	if problem.Host == "" {
		return fmt.Sprintf("%s, most of them uploads (%s): replace those files.", summary, problem.Error)
	}
	return fmt.Sprintf("%s, most of them from %s (%s): fix that host or the URLs, then run `aftersave images retry`.",
		summary, problem.Host, problem.Error)
}
