package ledger

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
)

// File is an input file.
type File struct {
	// Path is resolved: absolute and through any links.
	Path string
	Size int64
	// Fingerprint is a hash of the content.
	Fingerprint uint64
	// Stamp, unless it is zero, changes whenever the content may have.
	Stamp uint64
	// Gone marks, in a run's list, a file that was loaded earlier and that the
	// run has taken the place of.
	Gone bool
}

func (f File) sameContent(other File) bool {
	return f.Size == other.Size && f.Fingerprint == other.Fingerprint
}

// A list of files is text, gzipped and in base64, with a line for each:
//
//	SIZE FINGERPRINT STAMP "PATH"
//
// The numbers are hexadecimal, the path is quoted as Go quotes any bytes, and a
// file that is gone has the size -1.
const goneSize = -1

func encodeFiles(files []File) []byte {
	var list bytes.Buffer
	text := base64.NewEncoder(base64.StdEncoding, &list)
	lines, _ := gzip.NewWriterLevel(text, gzip.BestSpeed) // the level is valid
	for _, f := range files {
		if f.Gone {
			f = File{Path: f.Path, Size: goneSize}
		}
		fmt.Fprintf(lines, "%x %x %x %+q\n", f.Size, f.Fingerprint, f.Stamp, f.Path)
	}
	lines.Close()
	text.Close()
	return list.Bytes()
}

// fileDecoder reads lists, one after another, with the same buffers.
type fileDecoder struct {
	gzip   gzip.Reader
	buffer []byte
}

func (d *fileDecoder) decode(list io.Reader, use func(File)) error {
	if err := d.gzip.Reset(base64.NewDecoder(base64.StdEncoding, list)); err != nil {
		return err
	}
	if d.buffer == nil {
		d.buffer = make([]byte, bufio.MaxScanTokenSize)
	}
	lines := bufio.NewScanner(&d.gzip)
	lines.Buffer(d.buffer, 0)
	for lines.Scan() {
		f, err := parseFile(lines.Text())
		if err != nil {
			return err
		}
		use(f)
	}
	return lines.Err()
}

func parseFile(line string) (f File, err error) {
	size, line, _ := strings.Cut(line, " ")
	fingerprint, line, _ := strings.Cut(line, " ")
	stamp, path, _ := strings.Cut(line, " ")
	var faults [4]error
	f.Size, faults[0] = strconv.ParseInt(size, 16, 64)
	f.Fingerprint, faults[1] = strconv.ParseUint(fingerprint, 16, 64)
	f.Stamp, faults[2] = strconv.ParseUint(stamp, 16, 64)
	f.Path, faults[3] = strconv.Unquote(path)
	f.Gone = f.Size == goneSize
	return f, errors.Join(faults[:]...)
}

// under returns text that starts the path of every file, and that JSON can carry.
func under(files []File) string {
	if len(files) == 0 {
		return ""
	}
	first, n := files[0].Path, len(files[0].Path)
	for _, f := range files {
		for !strings.HasPrefix(f.Path, first[:n]) {
			n--
		}
	}
	for !utf8.ValidString(first[:n]) {
		n--
	}
	return first[:n]
}
