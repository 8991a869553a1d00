package catalog

import "github.com/go-json-experiment/json/jsontext"

// Roughly how many bytes each part of a submission takes in a reply, apart from its texts.
const (
	submissionWeight = 864
	cardWeight       = 512
	findingWeight    = 256
	verdictWeight    = 128 // a review or a dispute
	idWeight         = 70
	fileWeight       = 96
	rowWeight        = 9
)

// Brief cuts a submission that is heavier than briefWeight down to briefItems files and findings.
const (
	briefWeight = 64 << 10
	briefItems  = 10
)

// Weight is roughly the size of the submission in bytes.
func (v *Submission) Weight() int {
	weight := submissionWeight + len(v.Identity) + len(v.Origin) + len(v.Reason)
	weight += cardWeight * len(v.Hardware.GPUs)
	weight += idWeight * (len(v.Replaces) + len(v.OtherClaims))
	weight += rowWeight * len(v.BadRows)
	for _, dispute := range v.Disputes {
		weight += verdictWeight + len(dispute.Reason) + rowWeight*len(dispute.Rows)
	}
	for _, file := range v.Files {
		weight += fileWeight + len(file.Name) + len(file.Role)
	}
	for _, finding := range v.Findings {
		weight += findingWeight + len(finding.Message)
	}
	for _, review := range v.Reviews {
		weight += verdictWeight + len(review.Reason)
	}
	return weight
}

// Brief cuts down the lists of a very large submission, so that a page of them fits in a reply. It changes v, and
// returns it.
func (v *Submission) Brief() *Submission {
	if v.Weight() <= briefWeight {
		return v
	}
	v.Files = v.Files[:min(len(v.Files), briefItems)]
	v.Findings = v.Findings[:min(len(v.Findings), briefItems)]
	v.BadRows = nil
	v.Disputes = nil
	v.Origin = jsontext.Value("{}")
	return v
}
