package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spore/spore/pkg/config"
	"github.com/spore/spore/testscript/trial"
)

// chooseModel returns a model and the reason for it, or nothing if only a script is left.
func chooseModel(asked string) (model, why string, err error) {
	servers := localServers()
	for _, s := range servers {
		if err := trial.AddServer(s.name, s.url); err != nil {
			return "", "", fmt.Errorf("%s: %w", s.variable, err)
		}
	}
	if asked != "" {
		return asked, "You asked for it.", nil
	}
	c, err := config.Load()
	if err != nil {
		return "", "", err
	}
	for _, provider := range c.Providers() {
		switch model, key := provider.UsualModel(), c.KeyName(provider); {
		case key == "" || provider.Free:
		case c.CheckAddress(provider) != nil:
			fmt.Printf("%s is not used, since %s says that it is for another server.\n", key, provider.AddressName())
		case model == "":
			fmt.Printf("%s is set; to use it, name a model: make run MODEL=%s/ID\n", key, provider.Name)
		default:
			return model, key + " is set, so these two turns are billed to that key.", nil
		}
	}
	if len(servers) == 0 {
		return "", "", nil
	}
	s := servers[0]
	id, err := s.firstModel()
	if err != nil {
		return "", "", fmt.Errorf("%s names a server at %s: %w; start it with a model, or unset the variable", s.variable, s.url, err)
	}
	return s.name + "/" + id, fmt.Sprintf("%s is set, and this is the first model at %s. MODEL=%s/ID chooses another.", s.variable, s.url, s.name), nil
}

type server struct{ name, variable, url string }

// localServers reads the variables that Ollama and llama.cpp themselves are configured by.
func localServers() (servers []server) {
	if host := os.Getenv("OLLAMA_HOST"); host != "" {
		servers = append(servers, server{"ollama", "OLLAMA_HOST", ollamaURL(host)})
	}
	if port := os.Getenv("LLAMA_ARG_PORT"); port != "" {
		address := net.JoinHostPort(cmp.Or(os.Getenv("LLAMA_ARG_HOST"), "127.0.0.1"), port)
		servers = append(servers, server{"llama.cpp", "LLAMA_ARG_PORT", "http://" + address + "/v1"})
	}
	return servers
}

// ollamaURL takes a URL, or a host and a port of which either may be left out.
func ollamaURL(host string) string {
	host = strings.TrimSuffix(strings.TrimSpace(host), "/")
	if !strings.Contains(host, "://") {
		address := url.URL{Host: host}
		host = "http://" + net.JoinHostPort(cmp.Or(address.Hostname(), "127.0.0.1"), cmp.Or(address.Port(), "11434"))
	}
	return host + "/v1"
}

func (s server) firstModel() (string, error) {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get(s.url + "/models")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	var list struct{ Data []struct{ ID string } }
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		return "", err
	}
	if len(list.Data) == 0 {
		return "", errors.New("it has no model")
	}
	return list.Data[0].ID, nil
}
