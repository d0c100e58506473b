package server

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// sdkFixtures adds what a Catalog cannot express straight to a Server's SDK. Requests for them still pass its guards, sessions and middleware.
type sdkFixtures struct{ server *sdk.Server }

// tool adds a tool with no arguments.
func (f sdkFixtures) tool(name, description string, handler sdk.ToolHandler) {
	f.server.AddTool(&sdk.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`)}, handler)
}

func (sdkFixtures) text(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func (sdkFixtures) fixed(content ...sdk.Content) sdk.ToolHandler {
	return func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: content}, nil
	}
}

func (sdkFixtures) pixel() *sdk.ImageContent {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 1, 1))) // a buffer takes any write
	return &sdk.ImageContent{MIMEType: "image/png", Data: encoded.Bytes()}
}

func (sdkFixtures) embedded(uri, mimeType, text string) sdk.Content {
	return &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: uri, MIMEType: mimeType, Text: text}}
}

// addContent adds the tools and the resource whose content is not plain text.
func (f sdkFixtures) addContent() {
	const silence = "RIFF\x26\x00\x00\x00WAVE" +
		"fmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00\x01\x00\x08\x00" + // PCM, mono, 8 kHz, 8 bits
		"data\x02\x00\x00\x00\x80\x80"
	pixel := f.pixel()
	f.tool("test_image_content", "Returns an image.", f.fixed(pixel))
	f.tool("test_audio_content", "Returns audio.", f.fixed(&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte(silence)}))
	f.tool("test_embedded_resource", "Returns a resource.",
		f.fixed(f.embedded("test://embedded-resource", "text/plain", "This is an embedded resource content.")))
	f.tool("test_multiple_content_types", "Returns text, an image and a resource.", f.fixed(
		&sdk.TextContent{Text: "Multiple content types test:"},
		pixel,
		f.embedded("test://mixed-content-resource", "application/json", `{"test":"data","value":123}`),
	))
	f.server.AddResource(&sdk.Resource{URI: "test://static-binary", Name: "static-binary", Description: "An image.", MIMEType: pixel.MIMEType},
		func(_ context.Context, r *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: r.Params.URI, MIMEType: pixel.MIMEType, Blob: pixel.Data}}}, nil
		})
}
