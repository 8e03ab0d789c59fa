// Package hello is an ordinary net/http handler with a dependency.
package hello

import (
	"encoding/json"
	"net/http"

	"github.com/google/uuid"
)

// Handler greets the caller, and gives the name an id that is always the same.
func Handler(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("name")
	if name == "" {
		name = "world"
	}
	id := uuid.NewSHA1(uuid.NameSpaceOID, []byte(name))
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(map[string]any{"hello": name, "id": id})
}
