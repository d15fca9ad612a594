package search

import "aftersave/internal/search/memindex"

// A batch ends at either limit. They bound the memory of a writer, and the time for which it blocks queries.
const (
	maxBatchDocuments = 256
	maxBatchTextBytes = 1 << 20
)

// documentWriter adds documents to an index in its own goroutine, while the caller reads further ones.
type documentWriter struct {
	batch     []memindex.Document
	textBytes int
	batches   chan []memindex.Document
	done      chan struct{}
}

// startDocumentWriter returns a writer, which the caller must close.
func startDocumentWriter(memory *memindex.Index) *documentWriter {
	w := &documentWriter{batches: make(chan []memindex.Document, 8), done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for batch := range w.batches {
			memory.PutDocuments(batch)
		}
	}()
	return w
}

func (w *documentWriter) addDocument(document memindex.Document) {
	w.batch = append(w.batch, document)
	w.textBytes += len(document.Text.Keywords) + len(document.Text.Descriptions)
	if len(w.batch) >= maxBatchDocuments || w.textBytes >= maxBatchTextBytes {
		w.batches <- w.batch
		w.batch = make([]memindex.Document, 0, maxBatchDocuments)
		w.textBytes = 0
	}
}

// close returns when every document is in the index.
func (w *documentWriter) close() {
	w.batches <- w.batch
	close(w.batches)
	<-w.done
}
