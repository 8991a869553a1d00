package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/wire"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
)

const (
	// maxPEM bounds a file of keys, certificates or a token.
	maxPEM = 1 << 20

	privateMode = 0o600
	publicMode  = 0o644
)

// readBytes reads a file that the user named. Pipes work too, as in --key <(vault read ...).
func readBytes(path string, limit int64) ([]byte, error) {
	unreadable := func(err error) error {
		return fault.Refused.Errorf("cannot read %s: %v", path, errors.Unwrap(err)).Hintf("check the path")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if int64(len(data)) > limit {
		return nil, fault.Refused.Errorf("%s is larger than the limit of %d bytes", path, limit).
			Hintf("check that it is the right file")
	}
	return data, nil
}

// readFile is readBytes, with the file's name and digests.
func readFile(path string, limit int64) (*blob.File, error) {
	data, err := readBytes(path, limit)
	if err != nil {
		return nil, err
	}
	return &blob.File{Blob: blob.FromBytes(data), Name: path}, nil
}

// parseFile names the file in what its parser refuses.
func parseFile[T any](path string, limit int64, parse func([]byte) (T, error)) (T, error) {
	data, err := readBytes(path, limit)
	if err != nil {
		var none T
		return none, err
	}
	value, err := parse(data)
	if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

// readKeyFile is parseFile, with a hint for what the parser refuses.
func readKeyFile[Key any](path string, parse func([]byte) (Key, error), hint string) (Key, error) {
	return parseFile(path, maxPEM, func(data []byte) (Key, error) {
		key, err := parse(data)
		if err != nil {
			return key, fault.Refused.Errorf("%v", err).Hintf("%s", hint)
		}
		return key, nil
	})
}

func readPublicKey(path string) (events.PublicKey, error) {
	return readKeyFile(path, signing.ParsePublicKey, `give the .pub file that "fpm keygen", ssh-keygen or cosign wrote`)
}

// readCA returns the text of a file of certificate authorities, or nothing if no file is named.
func readCA(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return parseFile(path, maxPEM, func(data []byte) (string, error) {
		text, _ := document.Text(data) // Trust refuses what is not text
		_, err := wire.Trust(string(text))
		return string(text), err
	})
}

func unwritable(err error) error {
	return fault.Refused.Errorf("%v", err).Hintf("choose a folder that exists and that you can write to")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
