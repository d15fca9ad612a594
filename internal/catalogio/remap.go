package catalogio

import (
	"context"
	"fmt"
	"io"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// fileChunkBytes is the size of the parts in which an upload is stored, each in its own transaction.
const fileChunkBytes = 512 << 10

// ErrFileExpired is returned by RemapColumns if the import's file is not stored.
var ErrFileExpired = validation.New(validation.CodeImportFileExpired, nil)

// storeFile stores the upload for RemapColumns. It expires with the chunks of its dry run.
func (im *Importer) storeFile(ctx context.Context, importID int64, source io.ReaderAt, size int64) error {
	for offset := int64(0); offset < size; offset += fileChunkBytes {
		content, err := io.ReadAll(io.NewSectionReader(source, offset, min(fileChunkBytes, size-offset)))
		if err != nil {
			return err
		}
		chunk := int(offset / fileChunkBytes)
		if err := im.insertChunks(ctx, filesTable, importID, chunk, [][]byte{content}); err != nil {
			return err
		}
	}
	return nil
}

// RemapColumns starts a new dry run of the file and with the options of the import with that id, which must have had
// Request.KeepFile. The values of mapColumn replace those of its Request.MapColumn.
func (im *Importer) RemapColumns(ctx context.Context, id int64, mapColumn []string) (Report, error) {
	record, err := im.readRecord(ctx, id)
	if err != nil {
		return Report{}, err
	}
	if !record.CanRemap {
		return Report{}, ErrFileExpired
	}
	file, err := spreadsheet.NewTempFile()
	if err != nil {
		return Report{}, fmt.Errorf("create a temporary file for import %d: %w", id, err)
	}
	defer file.Close()
	var size int64
	for chunks, err := range im.readStoredChunks(ctx, filesTable, id, 0) {
		if err != nil {
			return Report{}, err
		}
		if _, err := file.Write(chunks[0].Content); err != nil {
			return Report{}, fmt.Errorf("copy the file of import %d: %w", id, err)
		}
		size += int64(len(chunks[0].Content))
	}
	request := record.request
	request.MapColumn = mapColumn
	return im.StartImport(ctx, file, size, request)
}
