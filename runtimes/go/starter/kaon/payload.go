package kaon

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"
	"unicode/utf16"
)

// Payload is a body with its type. A handler may return one as its reply.
type Payload struct {
	ContentType string
	Body        []byte
}

// Form is a multipart form.
type Form struct {
	Values url.Values
	Files  map[string][]Upload
}

// Upload is a file from a multipart form.
type Upload struct {
	Payload
	Filename string
}

// Data parses the body by its content type. JSON gives what json.Unmarshal puts in an any, text a
// string, a form url.Values, a multipart form a *Form, and any other type the bytes.
func (p Payload) Data() (data any, err error) {
	mediaType, _, _ := strings.Cut(strings.ToLower(p.ContentType), ";")
	mediaType = strings.TrimSpace(mediaType)
	switch {
	case mediaType == "application/json" || strings.HasSuffix(mediaType, "+json"):
		err = p.unmarshal(&data)
	case mediaType == "application/x-www-form-urlencoded":
		data = ParseQuery(string(p.Body))
	case strings.HasPrefix(mediaType, "text/"):
		data, err = p.text()
	case mediaType == "multipart/form-data":
		data, err = p.form()
	default:
		data = p.Body
	}
	if err != nil {
		return nil, malformed{mediaType, err}
	}
	return data, nil
}

// Decode reads the body as JSON into value, whatever its type. An empty body changes nothing.
func (p Payload) Decode(value any) error {
	err := p.unmarshal(value)
	if _, misuse := err.(*json.InvalidUnmarshalError); err == nil || misuse {
		return err
	}
	return malformed{"JSON", err}
}

type malformed struct {
	format string
	cause  error
}

func (m malformed) Error() string {
	return fmt.Sprintf("the body is not valid %s: %v", m.format, m.cause)
}

func (p Payload) parameter(name string) string {
	_, parameters, _ := mime.ParseMediaType(p.ContentType)
	return parameters[name]
}

func (p Payload) unmarshal(value any) error {
	if len(p.Body) == 0 {
		return nil
	}
	return json.Unmarshal(bytes.TrimPrefix(p.Body, []byte("\uFEFF")), value)
}

func (p Payload) text() (string, error) {
	var text string
	switch charset := strings.ToLower(p.parameter("charset")); charset {
	case "", "utf-8", "utf8", "us-ascii", "ascii":
		text = strings.ToValidUTF8(string(p.Body), "\uFFFD")
	case "iso-8859-1", "latin1", "latin-1", "windows-1252", "cp1252":
		text = decodeWindows1252(p.Body)
	case "utf-16", "utf-16le", "utf-16be":
		text = decodeUTF16(p.Body, charset == "utf-16be")
	default:
		return "", fmt.Errorf("unknown charset %q", charset)
	}
	return strings.TrimPrefix(text, "\uFEFF"), nil
}

// Windows-1252 is Latin-1 but for these, from 0x80.
var windows1252 = []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ")

func decodeWindows1252(body []byte) string {
	var text strings.Builder
	for _, b := range body {
		if b >= 0x80 && b < 0xA0 {
			text.WriteRune(windows1252[b-0x80])
		} else {
			text.WriteRune(rune(b))
		}
	}
	return text.String()
}

func decodeUTF16(body []byte, bigEndian bool) string {
	var order binary.ByteOrder = binary.LittleEndian
	if bigEndian || bytes.HasPrefix(body, []byte{0xFE, 0xFF}) {
		order = binary.BigEndian
	}
	units := make([]uint16, len(body)/2)
	for i := range units {
		units[i] = order.Uint16(body[2*i:])
	}
	return string(utf16.Decode(units))
}

func (p Payload) form() (*Form, error) {
	boundary := p.parameter("boundary")
	if boundary == "" {
		return nil, errors.New("the content type names no boundary")
	}
	form := &Form{url.Values{}, map[string][]Upload{}}
	parts := multipart.NewReader(bytes.NewReader(p.Body), boundary)
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF {
			return form, nil
		}
		if err == nil {
			err = form.add(part)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (f *Form) add(part *multipart.Part) error {
	body, err := io.ReadAll(part)
	if err != nil {
		return errors.New("a part is incomplete")
	}
	_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
	name, named := disposition["name"]
	if !named {
		return errors.New("a part has no name")
	}

	content := Payload{part.Header.Get("Content-Type"), body}
	filename, isFile := disposition["filename"]
	if !isFile {
		text, err := content.text()
		f.Values.Add(name, text)
		return err
	}
	if content.ContentType == "" {
		content.ContentType = "application/octet-stream"
	}
	f.Files[name] = append(f.Files[name], Upload{content, filename})
	return nil
}
