package cloud

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spore/spore/pkg/protocol"
)

// KeyCommand gives the output of a provider's command.
type KeyCommand func(ctx context.Context, provider string) (string, error)

// keyLife is how long a command's output is used. A token that expires sooner is refused by the provider, and then replaced.
const keyLife = 5 * time.Minute

type credential struct {
	token string
	aws   protocol.AWSKey
	until time.Time
}

// Keys holds what each provider's command last printed, so that parallel calls run it once.
type Keys struct{ providers sync.Map }

type keptKey struct {
	sync.Mutex
	*credential
}

// get returns a provider's credential. It runs the command again if the stored credential is old, or is the one that was refused.
func (k *Keys) get(ctx context.Context, provider string, refused *credential, run KeyCommand) (*credential, error) {
	entry, _ := k.providers.LoadOrStore(provider, new(keptKey))
	kept := entry.(*keptKey)
	kept.Lock()
	defer kept.Unlock()
	if kept.credential != nil && kept.credential != refused && time.Now().Before(kept.until) {
		return kept.credential, nil
	}
	output, err := run(ctx, provider)
	var fresh *credential
	if err == nil {
		fresh, err = parseKey(output)
	}
	switch {
	case err == nil, kept.credential == refused:
		kept.credential = fresh
	case kept.credential != nil: // most tokens last far longer than keyLife, so let the provider decide whether the old one is valid
		kept.until, err = time.Now().Add(keyLife), nil
	}
	return kept.credential, err
}

// parseKey takes a bare token, or the JSON of an AWS credential_process. Its error never quotes the output.
func parseKey(output string) (*credential, error) {
	output = strings.TrimSpace(output)
	key := &credential{until: time.Now().Add(keyLife)}
	if fields := gjson.Parse(output); fields.IsObject() {
		key.aws = protocol.AWSKey{ID: fields.Get("AccessKeyId").Str, Secret: fields.Get("SecretAccessKey").Str, Session: fields.Get("SessionToken").Str}
	} else if !strings.ContainsFunc(output, func(r rune) bool { return r <= ' ' || r > '~' }) {
		key.token = strings.Trim(output, `"`)
	}
	if key.token == "" && (key.aws.ID == "" || key.aws.Secret == "") {
		return nil, errors.New("its keyCommand printed neither one token nor AWS credentials")
	}
	return key, nil
}
