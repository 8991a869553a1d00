package projections_test

import (
	"errors"
	"testing"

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
