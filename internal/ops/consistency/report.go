package consistency

// MaxFindings is the maximum length of Report.Findings.
const MaxFindings = 100

// These are the values of Finding.Area and the keys of Report.Drift.
const (
	AreaThumbnails = "thumbnails"
	AreaSearch     = "search"
	AreaCounts     = "counts"
)

// Request is the input of one call of Checker.Run.
type Request struct {
	Fix    bool   `json:"fix,omitempty" doc:"Repair the drift: search entries immediately, thumbnails and counts by jobs. No notification is sent."`
	Cursor string `json:"cursor,omitempty" maxLength:"20"`
}

// Report is the result of one call of Checker.Run.
type Report struct {
	Images         int            `json:"images" doc:"The number of images checked."`
	FailedImages   int            `json:"failed_images" doc:"The number of checked images in state failed, which is not drift."`
	RetryingImages int            `json:"retrying_images" doc:"The number of checked images that await a retry of their download."`
	Drift          map[string]int `json:"drift" doc:"The number of findings in each of thumbnails, search and counts."`
	Findings       []Finding      `json:"findings" nullable:"false" doc:"The first 100 findings."`
	Progress       float64        `json:"progress" doc:"From 0 to 1."`
	NextCursor     *string        `json:"next_cursor"`
}

// Finding describes one inconsistency.
type Finding struct {
	Area      string `json:"area" enum:"thumbnails,search,counts"`
	ProductID int64  `json:"product_id,omitempty"`
	Message   string `json:"message"`
}

func newReport() Report {
	return Report{
		Drift:    map[string]int{AreaThumbnails: 0, AreaSearch: 0, AreaCounts: 0},
		Findings: []Finding{},
		Progress: 1,
	}
}

func (r *Report) addFinding(finding Finding) {
	r.Drift[finding.Area]++
	if len(r.Findings) < MaxFindings {
		r.Findings = append(r.Findings, finding)
	}
}
