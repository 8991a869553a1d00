package service

import (
	"example.com/fpm/internal/api"
)

// refuseWrites turns away every request that would change the archive, if the gate says that it can only be read.
func (s *Service) refuseWrites(r router) {
	refusal := s.config.Gate.ReadOnly
	if refusal == nil {
		return
	}
	for _, operation := range []string{
		string(api.Append), string(api.BeginUpload), string(api.UploadPiece), string(api.NextLogKey),
		string(api.Repair), string(api.Erase), string(api.Rebuild),
	} {
		refused := r.routes[operation]
		refused.serve = func(c *call) { c.refuse(refusal) }
		r.routes[operation] = refused
	}
}
