package audit

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"countersign/internal/core"
)

// What a signature is for, so that one kind cannot pass for another.
const (
	forSeal     = "countersign seal 1\n"
	forEvidence = "countersign evidence 1\n"
	forStamp    = "countersign stamp 1\n"
)

const stampSize = 16

// SigningKey is the public half of an audit key.
type SigningKey struct {
	PublicKey   string `json:"public_key" doc:"Ed25519, in hexadecimal."`
	Fingerprint string `json:"fingerprint"`
}

func keyOf(public string) SigningKey {
	return SigningKey{PublicKey: public, Fingerprint: fingerprint(public)}
}

// fingerprint is the start of the SHA-256 of a public key's bytes.
func fingerprint(public string) string {
	raw, _ := hex.DecodeString(public)
	sum := sha256.Sum256(raw)
	return "SHA256:" + hex.EncodeToString(sum[:16])
}

// A keyring is a key file. Its first private key signs, and all of its keys are trusted.
type keyring struct {
	private []ed25519.PrivateKey
	// stamping has a key derived from each of private.
	stamping [][]byte
	// public begins with those of private.
	public []string
}

func readKeys(path string) (*keyring, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the audit key: %w", err)
	}
	keys := &keyring{}
	var retired []string
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		parse := x509.ParsePKIXPublicKey
		if block.Type == "PRIVATE KEY" {
			parse = x509.ParsePKCS8PrivateKey
		}
		switch key, _ := parse(block.Bytes); key := key.(type) {
		case ed25519.PrivateKey:
			keys.private, keys.stamping = append(keys.private, key), append(keys.stamping, mac(key.Seed(), []byte(forStamp)))
			keys.public = append(keys.public, hex.EncodeToString(key.Public().(ed25519.PublicKey)))
		case ed25519.PublicKey:
			retired = append(retired, hex.EncodeToString(key))
		default:
			return nil, fmt.Errorf("%s holds a %.40q that is not an Ed25519 key", path, block.Type)
		}
	}
	if len(keys.private) == 0 {
		return nil, fmt.Errorf("%s holds no Ed25519 private key in PEM form; restore the file from a backup", path)
	}
	keys.public = append(keys.public, retired...)
	return keys, nil
}

// Rotate puts a new signing key at the top of a key file, which it creates if need be.
// The keys there stay trusted, and so from now on are the public keys in trust.
func Rotate(path string, trust ...string) (SigningKey, error) {
	if _, err := readKeys(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return SigningKey{}, err
	}
	kept, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return SigningKey{}, err
	}
	// None of the three calls on an Ed25519 key can fail.
	public, private, _ := ed25519.GenerateKey(nil)
	der, _ := x509.MarshalPKCS8PrivateKey(private)
	file := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	for _, text := range trust {
		raw, err := hex.DecodeString(strings.TrimSpace(text))
		if err != nil || len(raw) != ed25519.PublicKeySize {
			return SigningKey{}, core.Errorf(core.CodeInvalid, "%.80q is not a public key, which is 64 hexadecimal digits", text)
		}
		der, _ := x509.MarshalPKIXPublicKey(ed25519.PublicKey(raw))
		file = append(file, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})...)
	}
	if err := maybe.WriteFile(path, append(file, kept...), 0o600); err != nil {
		return SigningKey{}, fmt.Errorf("write the audit key: %w", err)
	}
	return keyOf(hex.EncodeToString(public)), nil
}

func (k *keyring) signer() string            { return k.public[0] }
func (k *keyring) trusts(public string) bool { return slices.Contains(k.public, public) }
func (k *keyring) holds(public string) bool {
	return slices.Contains(k.public[:len(k.private)], public)
}

func (k *keyring) list() (keys []SigningKey) {
	for _, public := range k.public {
		keys = append(keys, keyOf(public))
	}
	return keys
}

func (k *keyring) sign(purpose, message string) string {
	return hex.EncodeToString(ed25519.Sign(k.private[0], []byte(purpose+message)))
}

func signedBy(public, purpose, message, signature string) bool {
	key, _ := hex.DecodeString(public)
	raw, _ := hex.DecodeString(signature)
	return len(key) == ed25519.PublicKeySize && hex.EncodeToString(key) == public && hex.EncodeToString(raw) == signature &&
		ed25519.Verify(key, []byte(purpose+message), raw)
}

func (k *keyring) stamp(digest []byte) []byte { return mac(k.stamping[0], digest)[:stampSize] }

func (k *keyring) stamped(digest, stamp []byte) bool {
	return slices.ContainsFunc(k.stamping, func(key []byte) bool { return hmac.Equal(mac(key, digest)[:stampSize], stamp) })
}

func mac(key, message []byte) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write(message)
	return hash.Sum(nil)
}
