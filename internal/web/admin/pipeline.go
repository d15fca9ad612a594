package admin

import (
	"net/http"
	"slices"
	"time"

	"aftersave/internal/ops/monitor"
	"aftersave/latency"
	"aftersave/product"
)

// pipelinePage is the data of pipeline.html.
type pipelinePage struct {
	monitor.Report
	// Period is Report.Hour or Report.Day, as the query parameter period selects.
	Period          monitor.Period
	DelayChart      delayChart
	ThroughputChart throughputChart
	// OtherProblems omits the problem that the diagnosis describes.
	OtherProblems []latency.Problem
	// FailingCount is the number of products whose processing is retrying or has failed.
	FailingCount int64
	// SaveKind is the job kind that processes a saved product.
	SaveKind string
}

func (s *Site) showPipeline(page *pageContext) error {
	report, err := s.services.Monitor.BuildReport(page.ctx)
	if err != nil {
		return err
	}
	period := report.Hour
	if page.GetParameter("period") == "day" {
		period = report.Day
	}
	period.Kinds = slices.SortedStableFunc(slices.Values(period.Kinds), func(a, b latency.KindDelay) int {
		return compareKinds(a.Kind, b.Kind)
	})
	otherProblems := slices.DeleteFunc(slices.Clone(report.Problems), func(problem latency.Problem) bool {
		return report.Diagnosis.Problem != nil && problem == *report.Diagnosis.Problem
	})
	page.scheduleRefresh(2 * time.Second)
	return page.renderTemplate(http.StatusOK, "pipeline", pipelinePage{
		Report:          report,
		Period:          period,
		DelayChart:      page.buildDelayChart(period.Points, report.Diagnosis.TargetMS),
		ThroughputChart: page.buildThroughputChart(period.Points),
		OtherProblems:   otherProblems,
		FailingCount:    report.Backlog.Retrying + report.Backlog.Failed,
		SaveKind:        product.PostprocessKind,
	})
}
