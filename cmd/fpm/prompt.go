package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

func isTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// confirm asks a question on the terminal. With no terminal, the answer is no.
//
// Other commands can use the archive's folder while it waits. The open client stays usable and keeps its checkpoint,
// so an event that is signed afterwards says that it saw the log as the user did.
func (a *app) confirm(ctx context.Context, question string) (bool, error) {
	if !isTerminal() {
		return false, nil
	}
	if a.client == nil {
		return askYesOrNo(ctx, question)
	}
	var yes bool
	err := a.client.Unlocked(ctx, func() (err error) {
		yes, err = askYesOrNo(ctx, question)
		return err
	})
	if err != nil {
		return false, err
	}
	return yes, nil
}

func askYesOrNo(ctx context.Context, question string) (bool, error) {
	fmt.Fprint(os.Stderr, plain(question), " [y/N] ")
	answer, err := awaitInput(ctx, func() ([]byte, error) {
		line, _ := bufio.NewReader(os.Stdin).ReadBytes('\n') // the end of input is a no
		return line, nil
	})
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return false, err
	}
	word := strings.ToLower(strings.TrimSpace(string(answer)))
	return word == "y" || word == "yes", nil
}

// passphrase comes from the environment, or else from the terminal. Keys are read before the archive is opened, so
// nothing is locked while it waits.
func passphrase(ctx context.Context, question string) ([]byte, error) {
	for _, variable := range []string{"FPM_PASSPHRASE", "COSIGN_PASSWORD"} {
		if text, set := os.LookupEnv(variable); set {
			return []byte(text), nil
		}
	}
	terminal := int(os.Stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return nil, errors.New("a passphrase is needed: set FPM_PASSPHRASE, or run this on a terminal")
	}
	fmt.Fprint(os.Stderr, plain(question), ": ")
	typed, err := awaitInput(ctx, func() ([]byte, error) { return term.ReadPassword(terminal) })
	fmt.Fprintln(os.Stderr)
	// After a signal ReadPassword is still waiting, with the echo off.
	return typed, errors.Join(err, term.Restore(terminal, before))
}

// awaitInput returns what read does, unless ctx ends first. A read of the terminal cannot be cancelled, so it is
// then left to end with the process.
func awaitInput(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var input []byte
	done := make(chan error, 1)
	go func() {
		var err error
		input, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return input, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
