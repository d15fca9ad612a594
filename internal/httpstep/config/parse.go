package config

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"aftersave/jobs"
)

const (
	// maxStepCount keeps the timeline of a job within its column.
	maxStepCount = 32
	maxJobCount  = 100
	// minSecretBytes is the shortest key that cannot be guessed from a signature.
	minSecretBytes = 16
	maxDebounce    = 24 * time.Hour
	// defaultDebounce applies to a job that is triggered by saves.
	defaultDebounce = time.Second
)

var namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,39}$`)

func parseFile(root *table) File {
	file := File{Secrets: parseSecrets(root), Steps: parseProductSteps(root.getTables("step", maxStepCount))}
	var jobNames []string
	for _, jobTable := range root.getTables("job", maxJobCount) {
		job := parseJob(jobTable, jobNames)
		jobNames = append(jobNames, job.Name)
		file.Jobs = append(file.Jobs, job)
	}
	root.reportUnknownKeys()
	return file
}

func parseSecrets(root *table) []string {
	secrets := root.getStrings("secret")
	for _, secret := range secrets {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minSecretBytes {
			root.reportError("secret", "must be whsec_ and at least %d bytes in base64; "+
				"generate one with: echo whsec_$(openssl rand -base64 32)", minSecretBytes)
		}
	}
	return secrets
}

// parseName returns the name in t, which must be in neither reservedNames nor earlierNames.
func parseName(t *table, reservedNames, earlierNames []string) string {
	name := t.getString("name")
	switch {
	case !t.hasKey("name"):
		t.reportError("name", "is required")
	case !namePattern.MatchString(name):
		t.reportError("name", "must start with a letter, and have at most 40 ASCII letters, digits and _ . -")
	case slices.Contains(reservedNames, name):
		t.reportError("name", "%q is reserved by aftersave; choose another name", name)
	case slices.Contains(earlierNames, name):
		t.reportError("name", "%q is declared twice", name)
	}
	return name
}

func parseJob(t *table, earlierNames []string) Job {
	job := Job{Name: parseName(t, t.environment.BuiltinKinds, earlierNames), RetryPolicy: jobs.RetryUntilSuccess}
	if t.getChoice("retry", "until-success", "best-effort") == "best-effort" {
		job.RetryPolicy = jobs.RetryBestEffort
	}
	job.IsTriggeredBySave = t.getChoice("trigger", "save") == "save"
	job.Debounce = t.getDuration("debounce", maxDebounce)
	if job.IsTriggeredBySave && job.Debounce == 0 {
		job.Debounce = defaultDebounce
	}
	job.DebounceKey = t.getChoice("debounce_key", append([]string{"id"}, t.environment.ProductFields...)...)
	if job.DebounceKey != "" && !t.hasKey("trigger") {
		t.reportError("debounce_key", `names a product field, so it needs trigger = "save"`)
	}
	job.Schedule = parseSchedule(t)

	var stepNames []string
	for _, stepTable := range t.getTables("step", maxStepCount) {
		step := parseStep(stepTable, nil, stepNames)
		stepTable.reportUnknownKeys()
		stepNames = append(stepNames, step.Name)
		job.Steps = append(job.Steps, step)
	}
	if len(job.Steps) == 0 {
		t.reportError("step", `is required, such as step = [{ name = "call", url = "https://shop.example/hook" }]`)
	}
	t.reportUnknownKeys()
	return job
}

func parseSchedule(t *table) cron.Schedule {
	const expected = `a cron expression of five fields, in UTC, such as "0 4 * * *"`
	expression := t.getString("schedule")
	if !t.hasKey("schedule") {
		return nil
	}
	schedule, err := cron.ParseStandard("CRON_TZ=UTC " + expression)
	if err != nil {
		t.reportError("schedule", "must be %s: %v", expected, err)
		return nil
	}
	if schedule.Next(time.Now()).IsZero() {
		t.reportError("schedule", "matches no date")
	}
	return schedule
}
