package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/client"
	"example.com/fpm/policy/ledger"
)

func (a *app) adminUpgrade() *cobra.Command {
	return a.command("upgrade", "Move the archive to the newest ledger rules (admins)", "fpm admin upgrade",
		a.with(signs, func(ctx context.Context, c *client.Client, _ []string) error {
			receipt, err := c.Upgrade(ctx)
			done := fmt.Sprintf("the archive follows version %d of the ledger rules", ledger.Version)
			return a.printAct(receipt, err, map[string]any{"rules": ledger.Version}, done)
		}))
}
