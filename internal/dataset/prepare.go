package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

const (
	evidenceFolder = "provenance"
	collectorRole  = "source_metadata"
	collectorName  = evidenceFolder + "/source.metadata.json"
)

// Preparation is what a lab adds to its collector's output.
type Preparation struct {
	Evidence []blob.File // each with its role, and the path that it was read from as its name
	Claims   document.Object
	Policies admission.Policies
}

// Prepare turns a collector's table and sidecar into a submission, in place. It writes nothing unless the result
// passes admission. Run again, it keeps the evidence and the claims that it is not given anew.
func Prepare(table string, p Preparation) (*admission.Report, error) {
	found := Check(table)
	if len(found.Identity) == 0 || found.Sidecar == nil {
		return found, nil
	}
	policies := admission.Policies{All: found.Governing(p.Policies), Outright: true}
	collector, evidence := gatherEvidence(found, p.Evidence, policies.All)
	stated, err := admission.ReadObject(collector.Blob)
	if err != nil {
		return unreadableReport(collector.Name, err), nil
	}
	bindings := document.Object{
		"source_metadata_sha256": collector.SHA256.String(),
		"supporting_files":       supportingFiles(found.Leaf(), evidence),
	}
	withSidecar := func(fields document.Object) *admission.Report {
		return checkWith(found.Main(), newSidecar(found, fields), evidence)
	}

	draft := withSidecar(document.Merge(stated, p.Claims, bindings))
	derived := document.Object{"producer_provenance": document.Object{"aic_revision": stated["aic_revision"]}}
	var runs []*rules.Run
	for _, policy := range policies.All {
		run, _ := draft.Begin(policy, nil)
		fields, _ := run.Object(policy.Prepare.Derive) // admission names whatever is then missing
		runs = append(runs, run)
		maps.Copy(derived, fields)
	}

	sidecar := document.Merge(found.Sidecar, derived, stated, p.Claims, bindings)
	report := withSidecar(sidecar)
	report.Findings = append(unstatedClaims(runs, sidecar, sidecarIn(found).Name), report.Findings...)
	if report.AsNew().Under(policies).Findings.Refuses() {
		return report, nil
	}
	return savePrepared(filepath.Dir(table), found, report, evidence)
}

// savePrepared replaces only the files that the old sidecar declared. New evidence goes first, so that the collector's
// sidecar has its copy before the new one takes its place.
func savePrepared(dir string, found, prepared *admission.Report, evidence []blob.File) (*admission.Report, error) {
	var fresh, replacing []blob.File
	for _, file := range evidence {
		if slices.ContainsFunc(found.Evidence, func(e admission.Evidence) bool { return e.Name == file.Name }) {
			replacing = append(replacing, file)
		} else {
			fresh = append(fresh, file)
		}
	}
	if err := Save(dir, fresh, false); err != nil {
		return nil, fault.From(err, fault.Refused).Hintf("move that file away, or check the folder's permissions")
	}
	return prepared, Save(dir, append(replacing, sidecarIn(prepared)), true)
}

// gatherEvidence names the supporting files as the leaf will have them. One is the collector's own sidecar.
func gatherEvidence(
	found *admission.Report, given []blob.File, policies []*rules.Policy,
) (collector blob.File, evidence []blob.File) {
	for _, file := range found.EvidenceFiles() {
		isGivenAnew := slices.ContainsFunc(given, func(other blob.File) bool { return other.Role == file.Role })
		if !isGivenAnew {
			evidence = append(evidence, file)
		}
	}
	names := namesByRole(found, policies)
	for _, file := range given {
		name := cmp.Or(document.As[string](names, file.Role), filepath.Base(file.Name))
		isTaken := slices.ContainsFunc(evidence, func(other blob.File) bool {
			return strings.EqualFold(other.Name, path.Join(evidenceFolder, name))
		})
		if isTaken {
			name = file.SHA256.Short() + "." + name
		}
		evidence = append(evidence, blob.File{Blob: file.Blob, Role: file.Role, Name: path.Join(evidenceFolder, name)})
	}
	if i := slices.IndexFunc(evidence, func(file blob.File) bool { return file.Role == collectorRole }); i >= 0 {
		collector = evidence[i]
	} else {
		collector = blob.File{Blob: sidecarIn(found).Blob, Role: collectorRole, Name: collectorName}
		evidence = append(evidence, collector)
	}
	slices.SortFunc(evidence, func(a, b blob.File) int { return strings.Compare(a.Name, b.Name) })
	return collector, evidence
}

// namesByRole has the names that the policies give to evidence.
func namesByRole(found *admission.Report, policies []*rules.Policy) document.Object {
	names := document.Object{collectorRole: path.Base(collectorName)}
	for _, policy := range policies {
		run, _ := found.Begin(policy, nil)
		fields, _ := run.Object(policy.Prepare.Names)
		maps.Copy(names, fields)
	}
	return names
}

func supportingFiles(leaf string, evidence []blob.File) (list []any) {
	for _, file := range evidence {
		list = append(list, document.Object{"path": PathIn(leaf, file.Name), "role": file.Role, "sha256": file.SHA256.String()})
	}
	return list
}

func unstatedClaims(runs []*rules.Run, sidecar document.Object, sidecarName string) (findings admission.Findings) {
	var flags []string
	for _, run := range runs {
		for _, claim := range run.Prepare.Claims {
			if needed, _ := run.Holds(claim.When); needed && sidecar[claim.Field] == nil {
				finding := admission.Problem("claim", sidecarName, "only the lab can state this: %s", claim.Asks)
				finding.Policy, finding.Field = run.Name, claim.Field
				findings = append(findings, finding)
				flags = append(flags, fmt.Sprintf("--claim %s=VALUE", claim.Field))
			}
		}
	}
	for i := range findings {
		findings[i].Hint = "add " + strings.Join(flags, " ")
	}
	return findings
}
