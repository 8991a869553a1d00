package admission

// Version names this set of checks. Submissions and approvals record it, so that an audit can tell a forgery from a
// check that has changed since. Raise it with any change that could refuse what the last release admitted.
const Version = 2

// FactsSince is the first version that worked out the same facts from the same files as this one does.
const FactsSince = 1
