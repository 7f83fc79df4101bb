package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/parallel"
)

// The sample is a week of a shop's page views. Some users come almost every day,
// and most seldom do.
const (
	days  = 7
	users = 600_000
)

var firstDay = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// pages are in order of popularity.
var pages = []string{
	"/", "/search", "/product", "/category", "/cart", "/deals", "/reviews", "/checkout", "/account", "/orders",
	"/wishlist", "/help", "/returns", "/stores", "/gift-cards", "/blog", "/about", "/careers", "/privacy", "/press",
}

type event struct {
	Day    int32  `parquet:"dt,date"`
	Time   int64  `parquet:"ts,timestamp(millisecond),delta"`
	Page   string `parquet:"page,dict"`
	UserID int64  `parquet:"user_id"`
	Device string `parquet:"device,plain"`
}

// day is what the generator knows of a day without reading its file back.
type day struct {
	visited  []bool // by user
	events   int64
	csvBytes int64 // of the columns that the job reads
}

func dateOf(d int) string { return firstDay.AddDate(0, 0, d).Format(time.DateOnly) }

// writeEvents writes a file for each day.
func writeEvents(ctx context.Context, dir string) ([]day, error) {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return nil, err
	}
	week := make([]day, days)
	return week, parallel.Each(ctx, days, runtime.GOMAXPROCS(0), func(d int) error {
		file, err := os.Create(filepath.Join(dir, dateOf(d)+".parquet"))
		if err != nil {
			return err
		}
		writer := parquet.NewGenericWriter[event](file, parquet.Compression(&parquet.Snappy))
		for events := range slices.Chunk(week[d].simulate(d), 1<<14) {
			if _, err = writer.Write(events); err != nil {
				break
			}
		}
		return errors.Join(err, writer.Close(), file.Close())
	})
}

func (d *day) simulate(number int) (events []event) {
	random := rand.New(rand.NewPCG(1, uint64(number)))
	loyalty := rand.New(rand.NewPCG(2, 0)) // the same every day
	page := rand.NewZipf(random, 1.3, 2, uint64(len(pages)-1))
	midnight := firstDay.AddDate(0, 0, number)
	traffic := [days]float64{0.82, 0.80, 0.83, 0.85, 0.92, 1, 0.96}[number]
	d.visited = make([]bool, users)
	for user := range d.visited {
		habit := loyalty.Float64()
		if d.visited[user] = random.Float64() < traffic*habit*habit*habit*habit; !d.visited[user] {
			continue
		}
		device := fmt.Sprintf("%016x", (uint64(user)+1)*0x9e3779b97f4a7c15)
		for range 1 + int(5*random.ExpFloat64()) {
			e := event{Day: int32(midnight.Unix() / column.SecondsPerDay), Page: pages[page.Uint64()], UserID: int64(user), Device: device}
			d.csvBytes += int64(len(time.DateOnly) + len(e.Page) + len(strconv.Itoa(user)) + len(device) + len(",,,\n"))
			events = append(events, e)
		}
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for i := range events {
		events[i].Time = midnight.UnixMilli() + int64(i)*column.SecondsPerDay*1000/int64(len(events))
	}
	d.events = int64(len(events))
	return events
}

// usersIn counts the users who visited on both days, which may be the same.
func usersIn(a, b day) (n int64) {
	for user, visited := range a.visited {
		if visited && b.visited[user] {
			n++
		}
	}
	return n
}
