package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// IsTerminal reports whether stream is a terminal.
func IsTerminal(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// newProgressBar returns a bar that draws only on a terminal. A total of -1 means unknown.
func newProgressBar(streams Streams, description string, total int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(streams.Err), progressbar.OptionSetVisibility(IsTerminal(streams.Err)),
		progressbar.OptionSetDescription(description), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionOnCompletion(func() {
			if IsTerminal(streams.Err) {
				fmt.Fprintln(streams.Err)
			}
		}))
}
