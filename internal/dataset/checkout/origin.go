package checkout

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// Folders are those of a checkout. The catalog comes last, since it lists what the others hold.
var Folders = []string{"data", "catalog"}

// DatasetFile is the file in which an imported table keeps the dataset_id of its checkout.
const DatasetFile = "imported/dataset.json"

const datasetIDField = "dataset_id"

func datasetFile(id string) blob.File {
	content := document.Format(document.Object{datasetIDField: id})
	return blob.File{Blob: blob.FromBytes(content), Name: DatasetFile, Role: events.RoleImported}
}

// DatasetIDIn returns the id that a DatasetFile or a catalog's index holds.
func DatasetIDIn(file document.Object) string { return document.As[string](file, datasetIDField) }

// Origin is what a catalog's index says of the checkout as a whole.
type Origin struct {
	DatasetID string
	// The rest is set only in an export.
	ArchiveID string
	LogSize   int64
	Time      string
	LeftOut   []string // the digests of current tables that it lacks
}

func (o Origin) fields() document.Object {
	source := document.Object{"commit_time": o.Time, "archive_id": o.ArchiveID, "log_size": o.LogSize}
	if len(o.LeftOut) > 0 {
		source["left_out"] = document.List(o.LeftOut)
	}
	return document.Object{datasetIDField: o.DatasetID, "source": source}
}

// ReadOrigin returns what a folder's catalog says of it, and the tables that it lists. What cannot be read is unset.
func ReadOrigin(dir string) (Origin, map[digest.Digest]bool) {
	root, err := dataset.OpenFolder(dir)
	if err != nil {
		return Origin{}, nil
	}
	index, _, _ := parseFile(root, indexFile)
	records, _, _ := parseFile(root, recordsFile)
	tables := map[digest.Digest]bool{}
	for _, record := range document.As[[]any](records, "records") {
		if table, err := digest.Parse(document.As[string](record, "sha256")); err == nil {
			tables[table] = true
		}
	}
	return Origin{
		DatasetID: DatasetIDIn(index),
		ArchiveID: document.As[string](index, "source", "archive_id"),
		LogSize:   document.As[int64](index, "source", "log_size"),
		Time:      document.As[string](index, "source", "commit_time"),
		LeftOut:   admission.Texts(document.Lookup(index, "source", "left_out")),
	}, tables
}
