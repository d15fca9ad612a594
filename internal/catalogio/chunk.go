package catalogio

import "context"

const (
	// A chunk is saved in one transaction. On SQLite other saves wait for it, so these limits bound their latency.
	maxChunkRows  = 1000
	maxChunkBytes = 256 << 10
	// flushThresholdBytes is the size at which buffered chunks are inserted, all in one transaction.
	flushThresholdBytes = 512 << 10
	maxPreviewRows      = 20
)

// storeChunks inserts the products of file as chunks, and completes record.Summary.
func (im *Importer) storeChunks(ctx context.Context, record *importRecord, file *importFile) error {
	writer := chunkWriter{importer: im, record: record}
	file.catalogID = im.catalogID
	if file.format.Name == wooCommerceFormat {
		if err := im.readStoredIDs(ctx, file.storedIDs); err != nil {
			return err
		}
	}
	file.imageFiles = im.imageDirectory.Open()
	defer file.imageFiles.Close()
	err := file.emitProducts(im.validateRow, func(r *row) error {
		if !r.isRejected() && len(record.Preview) < maxPreviewRows {
			record.Preview = append(record.Preview, r.buildPreview())
		}
		isUnkeyed := r.unedited == 0 && r.lacksKey(file.format.Name)
		record.hasUnkeyedRows = record.hasUnkeyedRows || isUnkeyed
		// Unedited image links are kept, because they can retry a failed download.
		r.dropFields(r.unedited &^ (1 << images))
		if r.isRejected() && !isUnkeyed {
			// A rejected row keeps only its keys, which prevent another row from matching its product.
			r.given &= 1<<rowKey | 1<<externalID | 1<<sku
		}
		return writer.addRow(ctx, r)
	})
	if err != nil {
		return err
	}
	record.Format = file.format.Name
	record.Columns = append(record.Columns, file.columns...)
	record.Warnings = file.warnings.formatMessages()
	// A file without rows gets one empty chunk, because only saving a chunk sets the state to Done.
	writer.endChunk()
	return writer.flushChunks(ctx)
}

// readStoredIDs adds the external id of each product to ids.
func (im *Importer) readStoredIDs(ctx context.Context, ids hashIndex[bool]) error {
	for products, err := range im.catalog.ReadLookupKeyPages(ctx) {
		if err != nil {
			return err
		}
		for _, p := range products {
			ids.setValue(p.ExternalID, p.ExternalID != "")
		}
	}
	return nil
}

// validateRow rejects r if it fails a check that needs no stored product. Saving the row repeats these checks.
func (im *Importer) validateRow(r *row) {
	if r.isMalformed() {
		return
	}
	edited := *r
	edited.dropFields(r.unedited)
	if r.hasExportedLinks() || r.cells[rowKey] != "" {
		// The links may refer to the product's existing images. See rowEdit.defersImages.
		edited.dropField(images)
	}
	input := edited.buildInput()
	r.errors = edited.errors
	if err := im.catalog.ValidateInput(input); err != nil {
		r.rejectWithSaveError(err)
	}
}

// chunkWriter encodes rows into chunks, and inserts the chunks in batches.
type chunkWriter struct {
	importer *Importer
	record   *importRecord

	currentChunk    []byte
	currentRowCount int
	bufferedChunks  [][]byte
	bufferedBytes   int
	totalBytes      int64
}

func (w *chunkWriter) addRow(ctx context.Context, r *row) error {
	if w.currentRowCount == maxChunkRows || len(w.currentChunk) >= maxChunkBytes {
		w.endChunk()
	}
	w.currentChunk = r.appendEncoded(w.currentChunk)
	w.currentRowCount++
	w.record.Total++
	if w.bufferedBytes < flushThresholdBytes {
		return nil
	}
	return w.flushChunks(ctx)
}

func (w *chunkWriter) endChunk() {
	// The copy must not be nil, which the driver would store as NULL.
	w.bufferedChunks = append(w.bufferedChunks, append([]byte{}, w.currentChunk...))
	w.bufferedBytes += len(w.currentChunk)
	w.record.chunkCount++
	w.currentChunk = w.currentChunk[:0]
	w.currentRowCount = 0
}

func (w *chunkWriter) flushChunks(ctx context.Context) error {
	w.totalBytes += int64(w.bufferedBytes)
	if w.totalBytes > maxExpandedBytes {
		return errExpandedSizeExceeded
	}
	firstChunk := w.record.chunkCount - len(w.bufferedChunks)
	err := w.importer.insertChunks(ctx, chunksTable, w.record.ID, firstChunk, w.bufferedChunks)
	w.bufferedChunks = nil
	w.bufferedBytes = 0
	return err
}

func decodeChunk(content []byte) ([]row, error) {
	rows := make([]row, 0, maxChunkRows)
	for len(content) > 0 {
		rows = append(rows, row{})
		remainder, err := rows[len(rows)-1].decodeNext(content)
		if err != nil {
			return nil, err
		}
		content = remainder
	}
	return rows, nil
}
