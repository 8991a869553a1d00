package service

import (
	"runtime"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections/catalog"
)

// How many requests of each sort may run at once.
const (
	quickPerCore      = 8
	searchesPerCore   = 4
	inspectorsPerCore = 4
	maxStorers        = 64
)

// routes is every operation that a server answers, with who may ask for it.
func (s *Service) routes() map[string]route {
	cores := runtime.GOMAXPROCS(0)
	routes := map[string]route{}
	quick := router{routes: routes, pool: s.newPool(quickPerCore * cores)}
	// However many searches there are, they leave the other pool free for the small reads that precede a write.
	searches := router{routes: routes, pool: s.newPool(searchesPerCore * cores)}
	stages := stages{
		checks:     s.startCheckers(cores),
		inspectors: s.newPool(inspectorsPerCore * cores),
		storers:    s.newPool(maxStorers),
	}

	handle(quick, access.Anyone, wire.Challenge, s.challenge)
	handleCall(quick, access.Anyone, wire.Login, s.login)
	handleCall(quick, access.Members, wire.Ticket, s.ticket)

	routes[string(wire.Append)] = route{level: access.Readers, serve: func(c *call) { s.receive(c, stages) }}
	handle(quick, access.Readers, wire.Cosigned, s.cosigned)
	handle(quick, access.Readers, wire.Vouch, s.vouch)
	handle(quick, access.Admins, wire.NextLogKey, s.nextLogKey)

	handle(quick, access.Readers, wire.Hello, s.queries.Hello)
	handle(quick, access.Readers, wire.Consistency, s.queries.Consistency)
	handle(quick, access.Readers, wire.Prove, s.queries.Prove)
	handle(quick, access.Readers, wire.Entries, s.queries.Entries)
	handle(quick, access.Readers, wire.FindEvents, s.queries.FindEvents)
	handle(quick, access.Readers, wire.SizeAt, s.queries.SizeAt)
	handle(quick, access.Readers, wire.Policies, s.queries.PoliciesAt)
	handle(quick, access.Readers, wire.Specs, s.queries.SpecsAt)
	handle(quick, access.Readers, wire.Governance, s.queries.Governance)
	handle(quick, access.Readers, wire.TrustedRoot, s.trustedRoot)
	handleRead(quick, wire.Find, s.queries.Find)
	handleRead(quick, wire.Endings, s.queries.Endings)
	handleRead(quick, wire.Members, s.queries.Members)
	handleRead(quick, wire.DryRun, s.queries.DryRun)
	handleRead(searches, wire.List, s.queries.List)
	handleRead(searches, wire.Overview, s.queries.Overview)
	handleRead(searches, wire.Sources, s.queries.Sources)
	handleRead(searches, wire.Systems, s.queries.Systems)

	handle(quick, access.Readers, wire.Sharers, s.sharers)
	handleCall(searches, access.Readers, wire.Copies, s.findCopies)

	handle(quick, access.Readers, wire.BeginUpload, s.beginUpload)
	handle(quick, access.Readers, wire.UploadPiece, s.storage.Uploads.Write)
	handle(quick, access.Readers, wire.Read, s.storage.Piece)
	handle(quick, access.Readers, wire.Redacted, s.storage.Redacted)
	handle(quick, access.Auditors, wire.Repair, s.storage.Scrub)
	handle(quick, access.Admins, wire.Erase, s.storage.EraseAndCheck)
	handle(quick, access.Admins, wire.Rebuild, s.rebuild)

	if refusal := s.config.Gate.ReadOnly; refusal != nil {
		refuseWrites(routes, refusal)
	}
	return routes
}

func (s *Service) newPool(size int) *access.Pool { return access.NewPool(size, &s.workers.Running) }

// refuseWrites turns away every request that would change the archive.
func refuseWrites(routes map[string]route, refusal error) {
	for _, operation := range []string{
		string(wire.Append), string(wire.BeginUpload), string(wire.UploadPiece), string(wire.NextLogKey),
		string(wire.Repair), string(wire.Erase), string(wire.Rebuild),
	} {
		routes[operation] = route{level: routes[operation].level, serve: func(c *call) { c.refuse(refusal) }}
	}
}

func (s *Service) cosigned(wire.None) (*[]byte, error) {
	note, err := s.cosigner.Checkpoint()
	return &note, err
}

func (s *Service) vouch(ref catalog.Ref) (*wire.Vouched, error) {
	return s.queries.Vouch(ref, s.cosigner.Checkpoint, s.keys.SignerFor)
}

func (s *Service) nextLogKey(wire.None) (*events.PublicKey, error) {
	key, err := s.keys.Next()
	return &key, err
}

func (s *Service) trustedRoot(root digest.Digest) (*[]byte, error) {
	return new(s.queries.TrustedRoot(root)), nil
}

func (s *Service) sharers(probe wire.Probe) (*[]wire.Sharer, error) {
	others, err := s.copies.Sharers(s.workers.Context(), probe)
	return &others, err
}

func (s *Service) findCopies(c *call, request wire.CopiesRequest) (*wire.CopiesReply, error) {
	return s.copies.DryRun(request, c.unwanted)
}

// rebuild keeps the projections if the disk is full: without them the server could not even be read.
func (s *Service) rebuild(wire.None) (*wire.None, error) {
	if err := s.storage.HasRoom(); err != nil {
		return nil, err
	}
	return &wire.None{}, s.projections.Rebuild()
}
