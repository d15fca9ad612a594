package config

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
	"aftersave/jobs"
)

const (
	testSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	validFile  = `secret = "${HOOK_SECRET}"

[[step]]
name = "purge"
after = "index"
url = "https://shop.example/purge?template=$${id}"
headers = { authorization = "Bearer ${CDN_TOKEN}" }
watch_fields = ["price", "images"]
timeout = "5s"
concurrency = 8
rate_limit = "600/min"

[[job]]
name = "sitemap"
retry = "best-effort"
trigger = "save"
debounce_key = "group_id"
schedule = "0 4 * * *"
step = [{ name = "build", url = "http://10.0.0.1/sitemap" }]
`
)

func loadText(t *testing.T, text string) (File, error) {
	path := filepath.Join(t.TempDir(), "pipeline.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	variables := map[string]string{"HOOK_SECRET": testSecret + "\n", "CDN_TOKEN": "private"}
	return Load(path, Environment{
		BuiltinSteps:  []string{"thumbnails", "index", "notify"},
		ReservedSteps: []string{"trigger"},
		BuiltinKinds:  []string{"category.count"},
		ProductFields: []string{"price", "images", "group_id"},
		GetVariable:   func(name string) string { return variables[name] },
	})
}

func TestLoadReadsEveryKey(t *testing.T) {
	file, err := loadText(t, validFile)
	require.NoError(t, err)
	assert.Equal(t, []string{testSecret}, file.Secrets)
	purge := Step{
		Name: "purge", URL: "https://shop.example/purge?template=${id}",
		Headers: http.Header{"Authorization": {"Bearer private"}},
		Timeout: 5 * time.Second, Concurrency: 8, CallInterval: 100 * time.Millisecond,
	}
	assert.Equal(t, []ProductStep{{Step: purge, Anchor: "index", WatchFields: []string{"price", "images"}}}, file.Steps)

	require.Len(t, file.Jobs, 1)
	job := file.Jobs[0]
	noonInSeoul := time.Date(2027, 1, 1, 12, 0, 0, 0, time.FixedZone("KST", 9*3600))
	assert.Equal(t, time.Date(2027, 1, 1, 4, 0, 0, 0, time.UTC), job.Schedule.Next(noonInSeoul).UTC())
	job.Schedule = nil
	assert.Equal(t, Job{
		Name: "sitemap", RetryPolicy: jobs.RetryBestEffort,
		IsTriggeredBySave: true, Debounce: time.Second, DebounceKey: "group_id",
		Steps: []Step{{Name: "build", URL: "http://10.0.0.1/sitemap", Headers: http.Header{}, Timeout: defaultTimeout}},
	}, job)
}

func TestLoadAcceptsWindowsEncodings(t *testing.T) {
	expected, err := loadText(t, validFile)
	require.NoError(t, err)
	withCRLF := strings.ReplaceAll(validFile, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(withCRLF)
	require.NoError(t, err)
	for _, text := range []string{withCRLF, "\uFEFF" + withCRLF, utf16} {
		file, err := loadText(t, text)
		require.NoError(t, err)
		assert.Equal(t, expected, file)
	}
}

func TestLoadReportsEachMistakeWithItsLine(t *testing.T) {
	const secondJob = "[[job]]\nname = \"other\"\n[[job.step]]\nname = \"a\"\nurl = \"http://a\"\n[[job.step]]\n"
	for _, test := range []struct{ old, replacement, expected string }{
		{`"5s"`, `“5s”`, "line 9: toml:"},
		{`timeout = "5s"`, "timeout = \"5s\"\ntimeout = \"6s\"", "line 10: toml:"},
		{"timeout", "time_out", "line 9: time_out: unknown key; the keys here are name, url,"},
		{"[[step]]", "[[steps]]", "line 3: steps: unknown key; the keys here are secret, step, job"},
		{"CDN_TOKEN", "MISSING", "line 7: authorization: the environment variable MISSING is not set"},
		{"CDN_TOKEN", "CDN_TOKEN:-x", "line 7: authorization: has a ${ that does not start a reference"},
		{"authorization", "webhook-id", "line 7: webhook-id: aftersave sets this header itself"},
		{"${HOOK_SECRET}", "private", "line 1: secret: must be whsec_"},
		{`"purge"`, `"notify"`, `line 4: name: "notify" is reserved`},
		{`"purge"`, `"trigger"`, `line 4: name: "trigger" is reserved`},
		{`"build"`, `"total"`, `line 19: name: "total" is reserved`},
		{`"sitemap"`, `"category.count"`, `line 14: name: "category.count" is reserved`},
		{`"purge"`, `"purge cdn"`, "line 4: name: must start with a letter"},
		{`name = "purge"`, "", "line 3: name: is required"},
		{`"index"`, `"purge"`, "line 5: after: forms a cycle: purge after purge"},
		{`"index"`, `"search"`, `line 5: after: is "search", but must be one of: thumbnails, index, notify, purge`},
		{"https://shop", "private@shop", "line 6: url: must be a full http or https URL"},
		{`"price"`, `"prize"`, `line 8: watch_fields: there is no field "prize"`},
		{`"5s"`, "5", "line 9: timeout: must be a duration with its unit"},
		{"= 8", "= 0", "line 10: concurrency: must be an integer from 1"},
		{"600/min", "600", "line 11: rate_limit: must be a number of calls for each period"},
		{"600/min", "600/0s", "line 11: rate_limit: must be a number of calls for each period"},
		{"best-effort", "never", `line 15: retry: is "never", but must be one of: until-success, best-effort`},
		{`trigger = "save"`, "", `line 17: debounce_key: names a product field, so it needs trigger = "save"`},
		{"0 4 * * *", "0 4 * *", "line 18: schedule: must be a cron expression"},
		{"0 4 * * *", "", "line 18: schedule: must be a cron expression"},
		{"0 4 * * *", "0 4 30 2 *", "line 18: schedule: matches no date"},
		{"}]", "},\n  { name = \"ping\" },\n]", "line 20: url: is required"},
		{"}]\n", "}]\n" + secondJob + "url = \"http://b\"\nname = \"a\"", `line 27: name: "a" is declared twice`},
		{"}]\n", "}]\n[[job]]\nname = \"other\"", "line 20: step: is required"},
	} {
		_, err := loadText(t, strings.Replace(validFile, test.old, test.replacement, 1))
		if assert.ErrorContains(t, err, "pipeline.toml "+test.expected) {
			assert.NotContains(t, err.Error(), "\n", "one mistake causes one error")
			assert.NotContains(t, err.Error(), "private")
		}
	}
}

func TestStepsRunAfterTheirPredecessorUnlessThereIsACycle(t *testing.T) {
	testenv.CheckProperty(t, 100, func(r *rapid.T) {
		names := []string{"a", "b", "c", "d"}
		choices := append([]string{"", "thumbnails", "index", "notify"}, names...)
		predecessors := map[string]string{}
		var text strings.Builder
		for _, name := range names {
			predecessors[name] = rapid.SampledFrom(choices).Draw(r, name)
			fmt.Fprintf(&text, "[[step]]\nname = %q\nurl = \"http://shop\"\n", name)
			if predecessors[name] != "" {
				fmt.Fprintf(&text, "after = %q\n", predecessors[name])
			}
		}
		findAnchor := func(name string) string {
			for i := 0; i < len(names) && slices.Contains(names, name); i++ {
				name = predecessors[name]
			}
			return name
		}
		file, err := loadText(t, text.String())
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(names, findAnchor(name)) }) {
			require.ErrorContains(r, err, "forms a cycle")
			return
		}
		require.NoError(r, err)
		require.Len(r, file.Steps, len(names))
		earlierNames := slices.Clone(choices[:4])
		for _, step := range file.Steps {
			require.Equal(r, findAnchor(step.Name), step.Anchor)
			require.Contains(r, earlierNames, predecessors[step.Name])
			earlierNames = append(earlierNames, step.Name)
		}
	})
}
