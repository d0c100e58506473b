package forge

import (
	"net/url"
	"slices"
	"strings"
)

// location is where a repository is on the web.
type location struct {
	web         *url.URL // the forge's address, with its sub-path if it has one
	owner, name string
}

// locate reads a remote's URL, and the forge's web address if one is given. Its errors repeat neither, since both can hold a password.
func locate(remote, address string) (location, error) {
	parsed, err := parseRemote(strings.TrimSpace(remote))
	if err != nil {
		return location{}, err
	}
	segments := strings.FieldsFunc(parsed.Path, func(r rune) bool { return r == '/' })
	last := len(segments) - 1
	if last < 1 || slices.Contains(segments, "..") || slices.Contains(segments, ".") || segments[last] == ".git" || strings.Contains(parsed.Path, "@") {
		return location{}, refuse("the remote's URL does not end in an owner and a repository")
	}
	at := location{owner: segments[last-1], name: strings.TrimSuffix(segments[last], ".git")}

	switch address = strings.TrimSpace(address); {
	case address != "":
		given, err := url.Parse(address)
		if err != nil || !isHTTP(given) || given.Hostname() == "" || strings.Contains(given.Path, "@") {
			return location{}, refuse("orchestrator.forgeUrl must be a web address, such as https://git.example.com")
		}
		at.web = webAddress(given.Scheme, given.Host, strings.TrimSuffix(strings.TrimRight(given.Path, "/"), "/"+at.owner+"/"+at.name))
	case isHTTP(parsed):
		at.web = webAddress(parsed.Scheme, parsed.Host, strings.Join(append([]string{""}, segments[:last-1]...), "/"))
	default: // the port and the folders of ssh say nothing about the web
		at.web = webAddress("https", strings.TrimSuffix(parsed.Host, ":"+parsed.Port()), "")
	}
	if host := at.web.Hostname(); isGitHubCloud(host) {
		at.web = webAddress("https", cloudHost(host), "")
	}
	return at, nil
}

func parseRemote(remote string) (*url.URL, error) {
	const local = "the remote is a local path, and pull requests need one on GitHub, Gitea or Forgejo"
	if !strings.Contains(remote, "://") {
		// As for git, it is scp-like only if a colon comes before any slash.
		host, path, found := strings.Cut(remote, "]:")
		switch {
		case !found:
			host, path, found = strings.Cut(remote, ":")
		case strings.Count(host, ":") > 1: // an IPv6 address
			host += "]"
		default: // [host:port]
			host = strings.Replace(host, "[", "", 1)
		}
		if !found || strings.Contains(host, "/") {
			return nil, refuse(local)
		}
		remote = "ssh://" + host + "/" + path
	}
	parsed, err := url.Parse(remote)
	switch {
	case strings.HasPrefix(remote, "file://"):
		return nil, refuse(local)
	case err != nil || parsed.Hostname() == "":
		return nil, refuse("the remote's URL cannot be read")
	case !slices.Contains([]string{"https", "http", "ssh", "git+ssh", "ssh+git", "git"}, parsed.Scheme):
		return nil, refuse("the remote's URL must use https, http or ssh")
	}
	return parsed, nil
}

func isHTTP(u *url.URL) bool { return u.Scheme == "https" || u.Scheme == "http" }

// webAddress keeps the port as it was written, since git matches credentials by it.
func webAddress(scheme, host, path string) *url.URL {
	return &url.URL{Scheme: scheme, Host: strings.ToLower(host), Path: path}
}

// origin returns scheme://host[:port] in a form that can be compared.
func origin(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usual)
}

// isGitHubCloud reports whether GitHub itself runs a host.
func isGitHubCloud(host string) bool {
	return cloudHost(host) == "github.com" || strings.HasSuffix(host, ".ghe.com")
}

func cloudHost(host string) string {
	if host == "www.github.com" || host == "ssh.github.com" {
		return "github.com"
	}
	return host
}
