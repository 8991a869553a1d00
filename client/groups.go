package client

// A client's methods are grouped by what they promise. Each group is a field of the Client, and is useless without it.

// Proven reads events and files. Each event is shown to be in the log of the trusted checkpoint, and each file has
// the digests that its event gives. No proof shows that a later event has not undone one.
type Proven struct{ client *Client }

// Catalog asks the server's indexes. It is fast, and its answers are the server's word: the client refuses those that
// contradict themselves or a proven event, but cannot tell what was left out.
type Catalog struct{ client *Client }

// Replayed answers from this client's own replay of the whole log, and believes nothing that the server says.
// The first call replays the log from genesis, and later ones go on from there.
type Replayed struct{ client *Client }

// Lifecycle signs the events that change a submission after its review.
type Lifecycle struct{ client *Client }

// Admin signs an admin's acts. One whose Receipt lacks votes is in the log, and not yet in force.
type Admin struct{ client *Client }

// Operator asks the server to work on its own storage and access. Nothing here is signed or logged.
type Operator struct{ client *Client }

func newClient(location string, options Options) *Client {
	c := &Client{location: location, options: options, release: keep}
	c.Proven = Proven{client: c}
	c.Catalog = Catalog{client: c}
	c.Replayed = Replayed{client: c}
	c.Lifecycle = Lifecycle{client: c}
	c.Admin = Admin{client: c}
	c.Operator = Operator{client: c}
	return c
}

// keep is the release of a client that holds nothing.
func keep() error { return nil }
