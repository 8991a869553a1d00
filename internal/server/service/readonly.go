package service

import (
	"example.com/fpm/internal/wire"
)

// refuseWrites turns away every request that would change the archive, if the gate says that it can only be read.
func (s *Service) refuseWrites(r router) {
	refusal := s.config.Gate.ReadOnly
	if refusal == nil {
		return
	}
	for _, operation := range []string{
		string(wire.Append), string(wire.BeginUpload), string(wire.UploadPiece), string(wire.NextLogKey),
		string(wire.Repair), string(wire.Erase), string(wire.Rebuild),
	} {
		refused := r.routes[operation]
		refused.serve = func(c *call) { c.refuse(refusal) }
		r.routes[operation] = refused
	}
}
