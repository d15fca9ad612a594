package catalogio

import "context"

// renameCandidate is the row that has a SKU, and the product that has it.
type renameCandidate struct {
	chunk, index int32
	// idKey is the hashIndex key of the row's external id.
	idKey                  [2]uint32
	rowCount, productCount int32
	productID              int64
}

// matchRenamedRows matches each row whose external id is new with the product that has its SKU, if the SKU is unique
// in both the file and the catalogue, and no row has that product's external id. In Shopify the external id consists of
// the handle and the options, which a shop can rename.
func (m *unkeyedMatcher) matchRenamedRows(ctx context.Context) error {
	// isStoredByID has each external id of the file.
	isStoredByID := newHashIndex[bool]()
	candidates := newHashIndex[renameCandidate]()
	for chunk := m.record.nextChunk; chunk < m.record.chunkCount; chunk++ {
		rows, err := m.importer.readChunk(ctx, m.record.ID, chunk)
		if err != nil {
			return err
		}
		for i := range rows {
			id := rows[i].cells[externalID]
			// A confirmed row has been matched by its dry run.
			if id == "" || rows[i].given.has(previewBaseline) {
				continue
			}
			isStoredByID.setValue(id, false)
			earlier, _ := candidates.getValue(rows[i].cells[sku])
			candidates.setValue(rows[i].cells[sku], renameCandidate{
				chunk: int32(chunk), index: int32(i), idKey: isStoredByID.computeKey(id),
				rowCount: earlier.rowCount + 1,
			})
		}
	}
	for products, err := range m.importer.catalog.ReadLookupKeyPages(ctx) {
		if err != nil {
			return err
		}
		for _, p := range products {
			_, isInFile := isStoredByID.getValue(p.ExternalID)
			if isInFile {
				isStoredByID.setValue(p.ExternalID, true)
			}
			candidate, hasRow := candidates.getValue(p.SKU)
			if !hasRow || p.SKU == "" {
				continue
			}
			candidate.productCount++
			if !isInFile {
				candidate.productID = p.ID
			}
			candidates.setValue(p.SKU, candidate)
		}
	}
	for _, candidate := range candidates.values {
		if candidate.rowCount == 1 && candidate.productCount == 1 && !isStoredByID.values[candidate.idKey] {
			m.setMatch(unkeyedRow{chunk: candidate.chunk, index: candidate.index}, candidate.productID)
		}
	}
	return nil
}
