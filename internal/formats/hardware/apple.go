package hardware

import (
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

func (r *Report) readApple(report document.Object) {
	for _, gpu := range document.As[[]any](report, "SPDisplaysDataType") {
		r.add(events.Card{
			Name:  text(document.As[string](gpu, "sppci_model")),
			Cores: whole(document.As[string](gpu, "sppci_cores")),
		})
	}
}
