package transfer

import (
	"context"
	"fmt"
	"slices"

	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

// chooseDatasetID keeps the name that the dataset's consumers know it by.
func (x *exporter) chooseDatasetID(ctx context.Context, result *Exported, exported []*catalog.Submission) (err error) {
	if x.DatasetID != "" {
		result.DatasetID = x.DatasetID
		return nil
	}
	imports := slices.DeleteFunc(slices.Clone(exported), func(view *catalog.Submission) bool { return !view.Imported })
	if len(imports) == 0 && x.Where == "" {
		// Every imported table may have ended. Finding out reads the whole catalog, which a narrowed export is spared.
		imports, err = x.client.Catalog.Select(ctx, catalog.Query{Cursor: asOf(result.Size), Where: "imported"})
		if err != nil {
			return err
		}
	}
	result.DatasetID, err = x.importedID(ctx, imports)
	if err != nil || result.DatasetID != "" {
		return err
	}
	before, _ := checkout.ReadOrigin(x.Dir)
	if before.DatasetID != "" {
		result.DatasetID = before.DatasetID
		return nil
	}
	result.DatasetID = merkle.Origin(x.client.ID)
	if len(imports) > 0 {
		const caveat = "the import recorded no dataset id, so the catalog has %s; --dataset-id gives another"
		result.Caveats = append(result.Caveats, fmt.Sprintf(caveat, result.DatasetID))
	}
	return nil
}

// importedID returns the dataset id of the newest of the imports that recorded one.
func (x *exporter) importedID(ctx context.Context, imports []*catalog.Submission) (string, error) {
	for _, view := range slices.Backward(imports) {
		hasFile := slices.ContainsFunc(view.Files, func(file catalog.File) bool {
			return file.Name == checkout.DatasetFile && !file.Redacted
		})
		if !hasFile {
			continue
		}
		event, err := x.client.Proven.Event(ctx, view.Subject().Digest.SHA256)
		if err != nil {
			return "", err
		}
		for _, file := range event.Files() {
			if file.Name == checkout.DatasetFile {
				recorded, err := readDocument(ctx, x.client, file)
				return checkout.DatasetIDIn(recorded), err
			}
		}
	}
	return "", nil
}
