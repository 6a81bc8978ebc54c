// Package sdks compares spore's requests with the providers' own Python libraries, which `make python-peers` installs.
package sdks
