package ledger

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/doris-etl/doris-etl/internal/scratch"
)

// Step is a link of a chain.
type Step struct {
	// Number counts from one.
	Number int64
	// Owner is the token of the process that claimed the step.
	Owner string
	// Body is a line of printable text, without its end.
	Body []byte
}

// journal is a file that only grows, by one line at a time:
//
//	CHECKSUM NUMBER OWNER BODY
//
// The checksum is the CRC-32C of the rest of the line, in eight hexadecimal
// digits. A last line without its end is one that is being written, or whose
// writer died, and does not count. So readers need no lock.
type journal struct {
	path string
	file *os.File // nil if there is no file yet
	size int64    // of the whole lines read or written so far
}

// extent is a place in a journal.
type extent struct{ offset, size int64 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(rest []byte) []byte {
	return fmt.Appendf(nil, "%08x", crc32.Checksum(rest, castagnoli))
}

// open opens the file for reading, if it exists. For writing, which takes the
// lock, it makes it.
func (j *journal) open(write bool) (err error) {
	j.close()
	if write {
		j.file, err = os.OpenFile(j.path, os.O_RDWR|os.O_CREATE, 0o600)
	} else if j.file, err = os.Open(j.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// openCopy opens a temporary copy of the lines read so far.
func (j *journal) openCopy() error {
	if err := j.open(false); err != nil {
		return err
	}
	original := *j
	defer original.close()
	var err error
	if j.file, err = scratch.Create(""); err == nil && original.file != nil {
		_, err = io.CopyN(j.file, original.file, j.size)
	}
	return err
}

func (j *journal) close() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
	}
}

// scan passes use each whole line from an offset on, with the offset of the
// line's end. A step's body is valid only during the call.
func (j *journal) scan(offset int64, use func(step Step, end int64) error) error {
	if j.file == nil {
		return nil
	}
	lines := bufio.NewScanner(io.NewSectionReader(j.file, offset, math.MaxInt64-offset))
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	lines.Split(wholeLines)
	for lines.Scan() {
		step, err := parseLine(lines.Bytes())
		if err == nil {
			err = use(step, offset+int64(len(lines.Bytes())))
		}
		if err != nil {
			return fmt.Errorf("%s, at byte %d: %w", j.path, offset, err)
		}
		offset += int64(len(lines.Bytes())) + 1
	}
	return lines.Err()
}

func wholeLines(data []byte, _ bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}

var errDamaged = errors.New("the ledger is damaged; restore the file or, if the ledger is also kept in Doris, delete it")

func parseLine(line []byte) (Step, error) {
	sum, rest, _ := bytes.Cut(line, []byte(" "))
	fields := bytes.SplitN(rest, []byte(" "), 3)
	number, err := strconv.ParseInt(string(fields[0]), 10, 64)
	if err != nil || len(fields) < 3 || !bytes.Equal(sum, checksum(rest)) {
		return Step{}, errDamaged
	}
	return Step{number, string(fields[1]), fields[2]}, nil
}

// append writes steps after the last whole line, and leaves it to a scan to move
// past them. If it fails, it leaves none of them.
func (j *journal) append(durable bool, steps ...Step) error {
	var lines []byte
	for _, step := range steps {
		rest := fmt.Appendf(nil, "%d %s %s", step.Number, step.Owner, step.Body)
		lines = fmt.Appendf(lines, "%s %s\n", checksum(rest), rest)
	}
	_, err := j.file.WriteAt(lines, j.size)
	if err == nil && durable {
		err = j.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("writing the ledger: %w", errors.Join(err, j.trim()))
	}
	return nil
}

// trim drops what follows the last whole line.
func (j *journal) trim() error {
	info, err := j.file.Stat()
	if err == nil && info.Size() > j.size {
		err = j.file.Truncate(j.size)
	}
	return err
}

// syncName makes the journal's name, and those of the folders that may have been
// made for it, outlast a power cut.
func (j *journal) syncName() error {
	if runtime.GOOS == "windows" { // it cannot sync a folder
		return nil
	}
	for dir, made := filepath.Dir(j.path), 3; made > 0; dir, made = filepath.Dir(dir), made-1 {
		folder, err := os.Open(dir)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}
