//go:build pins

// Package pins keeps requirements in go.mod that no code needs, but that every user's module must inherit.
package pins

// Gorgonia's tensor asks for a genproto from before that module was split. Beside Temporal's gRPC, which imports the
// parts, that makes a user's "go mod tidy" stop at an ambiguous import. A later genproto no longer holds the parts.
import _ "google.golang.org/genproto/protobuf/field_mask"
