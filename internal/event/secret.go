package event

import "strings"

// SecretSeparator comes between the name and the fingerprint in a secret's ID.
const SecretSeparator = "#"

// SecretID is how an event records the secret that verified it. A rotation often gives a value another name,
// and the fingerprint then ties the two together. It is too short to stand for the value.
func SecretID(source, account, name, value string) string {
	const fingerprintDigits = 8
	return name + SecretSeparator + NewHash("secret", source, account, value).String()[:fingerprintDigits]
}

// SecretName is the part of a SecretID that people see.
func SecretName(id string) string {
	name, _, _ := strings.Cut(id, SecretSeparator)
	return name
}

// SecretFingerprint is the part of a SecretID that stays when its name changes.
func SecretFingerprint(id string) string {
	_, fingerprint, _ := strings.Cut(id, SecretSeparator)
	return fingerprint
}
