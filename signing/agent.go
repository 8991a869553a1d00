package signing

import (
	"bytes"
	"crypto/rand"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"net"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"example.com/fpm/events"
)

// fromSSH refuses hardware-token keys, which sign a wrapper that Sigstore verifiers do not know.
func fromSSH(key ssh.PublicKey) (events.PublicKey, error) {
	if key == nil || (key.Type() != ssh.KeyAlgoED25519 && key.Type() != ssh.KeyAlgoECDSA256) {
		return nil, errAlgorithm
	}
	parsed, err := ssh.ParsePublicKey(key.Marshal())
	if err != nil {
		return nil, err
	}
	return encodePublic(parsed.(ssh.CryptoPublicKey).CryptoPublicKey())
}

// fromAgent keeps its connection for as long as the process lives.
func (k Keychain) fromAgent(public events.PublicKey) (*Key, error) {
	if k.AgentSocket == "" {
		return nil, errors.New("no ssh-agent is running to sign with it")
	}
	conn, err := net.Dial("unix", k.AgentSocket)
	if err != nil {
		return nil, fmt.Errorf("ssh-agent cannot be reached: %w", err)
	}
	signers, err := agent.NewClient(conn).Signers()
	for _, signer := range signers {
		held, _ := fromSSH(signer.PublicKey()) // the agent may hold keys of other algorithms too
		if bytes.Equal(held, public) {
			return &Key{public: public, agent: signer}, nil
		}
	}
	return nil, errors.Join(errors.New("ssh-agent does not hold its private half"), err, conn.Close())
}

func signByAgent(signer ssh.Signer, message []byte) ([]byte, error) {
	signature, err := signer.Sign(rand.Reader, message)
	if err != nil {
		return nil, fmt.Errorf("ssh-agent did not sign: %w", err)
	}
	if signature.Format == ssh.KeyAlgoED25519 {
		return signature.Blob, nil
	}
	// SSH has its own form of an ECDSA signature, and Sigstore wants ASN.1.
	var pair struct{ R, S *big.Int }
	if err := ssh.Unmarshal(signature.Blob, &pair); err != nil {
		return nil, err
	}
	return asn1.Marshal(pair)
}
