// Command mcp-server is an MCP server for tests, on stdio.
//
//	mcp-server -http FILE   serves HTTP on loopback, writes its port to FILE, and logs each Authorization
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type arguments struct {
	Name string `json:"name,omitempty" jsonschema:"the schema-only description"`
}

func main() {
	portFile := flag.String("http", "", "")
	flag.Parse()
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	add := func(name, description string, run func(*mcp.CallToolRequest, string) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: description},
			func(_ context.Context, r *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
				text, err := run(r, in.Name)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
			})
	}
	count := 0
	add("count", "Counts its calls.", func(*mcp.CallToolRequest, string) (string, error) {
		count++
		return "count " + strconv.Itoa(count), nil
	})
	add("variable", "Gives a variable.", func(_ *mcp.CallToolRequest, name string) (string, error) { return name + "=" + os.Getenv(name), nil })
	add("touch", "Makes a file.", func(_ *mcp.CallToolRequest, name string) (string, error) {
		return "made " + name, os.WriteFile(name, nil, 0o644)
	})
	add("header", "Gives a header.", func(r *mcp.CallToolRequest, name string) (string, error) {
		return name + ": " + r.Extra.Header.Get(name), nil
	})
	if *portFile == "" {
		_ = server.Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Header.Get("Authorization"))
		handler.ServeHTTP(w, r)
	}))
	_, port, _ := net.SplitHostPort(web.Listener.Addr().String())
	if err := os.WriteFile(*portFile, []byte(port+"\n"), 0o644); err != nil {
		log.Fatal(err)
	}
	select {}
}
