package signing

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
)

const (
	tokenParts     = 3 // of a JWT: its header, claims and signature
	maxTokenAnswer = 1 << 20
)

// IdentityOf returns the identity that Fulcio gives a token: a GitHub or GitLab workflow's address, an e-mail
// address, or else the token's subject.
func IdentityOf(token string) (events.Identity, error) {
	parts := strings.Split(token, ".")
	var claims document.Object
	if len(parts) == tokenParts {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		claims, _ = document.ParseObject(payload)
	}
	claim := func(name string) string { return document.As[string](claims, name) }
	if claim("iss") == "" {
		return events.Identity{}, errors.New("it is not an OIDC token")
	}
	federatedIssuer := document.As[string](claims, "federated_claims", "connector_id")
	identity := events.Identity{Issuer: cmp.Or(federatedIssuer, claim("iss"))}
	switch {
	case claim("job_workflow_ref") != "":
		identity.Subject = "https://github.com/" + claim("job_workflow_ref")
	case claim("ci_config_ref_uri") != "":
		identity.Subject = "https://" + claim("ci_config_ref_uri")
	default:
		identity.Subject = cmp.Or(claim("email"), claim("sub"))
	}
	return identity, nil
}

// GitHubToken asks GitHub Actions for the running workflow's token.
// The address and the secret are those that it gives a job.
func GitHubToken(ctx context.Context, address, secret string) (string, error) {
	if address == "" {
		return "", fault.Usage.Errorf("this is not a GitHub Actions job that may have a token").
			Hintf(`give the job "permissions: id-token: write"`)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"&audience=sigstore", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", fault.Unavailable.Errorf("GitHub gave no token: %v", err).Hintf("try again")
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxTokenAnswer))
	answer, _ := document.ParseObject(body)
	if token := document.As[string](answer, "value"); token != "" {
		return token, nil
	}
	return "", fault.Unavailable.Errorf("GitHub gave no token: %s", response.Status).Hintf("try again")
}
