package dictionary_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/memory"
)

func ExampleNumbering() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	state, err := os.MkdirTemp("", "state")
	check(err)
	defer os.RemoveAll(state)
	users, err := dictionary.New(state, "users", dictionary.Resources{Budget: memory.NewBudget(256 << 20), Workers: 2})
	check(err)

	for _, day := range [][]int64{{700, 700}, {700, 12, 700}} {
		numbering := users.NewNumbering()
		recorder := numbering.Recorder() // one for each worker
		check(recorder.Add(&column.Vector{Type: column.Type{Kind: column.Int64}, Words: day}))
		tape := recorder.Cut() // one for each part of the input

		change, err := numbering.Assign(context.Background(), nil)
		check(err)

		var player dictionary.Player
		player.Play(tape)
		ids, err := player.Next(len(day))
		check(err)
		fmt.Println("step", change.After.Number, ids.Words)
		numbering.Close()
	}
	// Output:
	// step 1 [0 0]
	// step 2 [0 1 0]
}
