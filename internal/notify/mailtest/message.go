package mailtest

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"

	"github.com/stretchr/testify/require"
)

// Mail is a message as the server received it.
type Mail struct {
	To        string
	Encrypted bool
	EHLOName  string
	Raw       []byte
}

// DecodedMail holds the headers and the decoded parts of a message.
type DecodedMail struct {
	Header                              mail.Header
	Subject, Text, HTML, UnsubscribeURL string
}

// DecodeMessage decodes the message with the standard library, which shares no code with the sender.
func (m Mail) DecodeMessage(t require.TestingT) DecodedMail {
	message, err := mail.ReadMessage(bytes.NewReader(m.Raw))
	require.NoError(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	require.NoError(t, err)
	mediaType, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	require.Equal(t, "multipart/alternative", mediaType)

	parts := multipart.NewReader(message.Body, params["boundary"])
	readPart := func(contentType string) string {
		part, err := parts.NextPart()
		require.NoError(t, err)
		require.Equal(t, contentType+"; charset=UTF-8", part.Header.Get("Content-Type"))
		body, err := io.ReadAll(part)
		require.NoError(t, err)
		return strings.ReplaceAll(string(body), "\r\n", "\n")
	}
	return DecodedMail{
		Header: message.Header, Subject: subject, Text: readPart("text/plain"), HTML: readPart("text/html"),
		UnsubscribeURL: strings.Trim(message.Header.Get("List-Unsubscribe"), "<>"),
	}
}
