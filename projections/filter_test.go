package projections_test

import (
	"errors"
	"testing"

	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

func TestAnOrdinaryFilterNeverUsesUpItsBudget(t *testing.T) {
	// Several thousand steps each time, and so more in all than the budget starts with.
	filter := synthetic.Must(projections.NewFilter(`lists.range(2000).size() > 0 && submitter.matches("^lab-[ab]$")`))
	for i := range 2000 {
		matches, _, err := filter.Matches(&catalog.Submission{Submitter: "lab-a"})
		if err != nil || !matches {
			t.Fatalf("submission %d gives %v, %v", i, matches, err)
		}
	}
}

func TestAFilterThatIsStoppedIsNotBlamed(t *testing.T) {
	errGone := errors.New("gone")
	filter := synthetic.Must(projections.NewFilter(`lists.range(10000).all(i, i >= 0)`))
	filter.While(func() error { return errGone })
	if _, _, err := filter.Matches(&catalog.Submission{}); !errors.Is(err, errGone) {
		t.Errorf("got %v", err)
	}
}

func TestAWrongFilterIsAUsageError(t *testing.T) {
	for _, source := range []string{`current &&`, `unknown`, `submitter`, `number == "1"`, `reason.matches("(")`} {
		if _, err := projections.NewFilter(source); !fault.Is(err, fault.Usage) {
			t.Errorf("%s gives %v", source, err)
		}
	}
}

func TestAFilterNamesTheFieldThatASubmissionLacks(t *testing.T) {
	filter := synthetic.Must(projections.NewFilter(`identity.tp > 1`))
	matches, missing, err := filter.Matches(&catalog.Submission{Identity: []byte(`{"pp":2}`)})
	if matches || missing != "tp" || err != nil {
		t.Errorf("got %v, %q, %v", matches, missing, err)
	}
}

func TestAFiltersBudgetLastsAcrossPages(t *testing.T) {
	const source = `lists.range(10000).all(i, i >= 0)`
	var spent int64
	for range 1000 {
		filter := synthetic.Must(projections.NewFilter(source))
		filter.Resume(spent)
		if _, _, err := filter.Matches(&catalog.Submission{}); errors.Is(err, projections.ErrCostlyFilter) {
			return
		}
		spent = filter.Spent()
	}
	t.Error("a costly filter is never refused if each page has one submission")
}
