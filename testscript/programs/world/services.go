package main

import (
	"bufio"
	"crypto/ed25519"
	"encoding/binary"
	"io"
	"log"
	"net"
	"net/http"
	"os/exec"

	"golang.org/x/crypto/ssh"
)

// serveSSH lets anyone fetch $WORK/repos/public.git.
func serveSSH(conn net.Conn) {
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))))
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		check(err)
		for request := range requests {
			if _ = request.Reply(request.Type == "exec", nil); request.Type == "exec" {
				break
			}
		}
		log.Print("SSH fetch")
		git := exec.Command("git", "upload-pack", work("repos/public.git"))
		git.Stdout = channel
		stdin := must(git.StdinPipe())
		go func() { _, _ = io.Copy(stdin, channel) }()
		check(git.Run())
		_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
		_ = channel.Close()
	}
}

// servePostgres declines encryption, trusts every user, and answers any query with the tag FERNS 42.
func servePostgres(conn net.Conn) {
	read := func() []byte {
		var length uint32
		if binary.Read(conn, binary.BigEndian, &length) != nil {
			return nil
		}
		body, _ := io.ReadAll(io.LimitReader(conn, int64(length)-4))
		return body
	}
	send := func(kind byte, body string) {
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body))), body...))
	}
	for len(read()) == 4 {
		_, _ = io.WriteString(conn, "N")
	}
	send('R', "\x00\x00\x00\x00")
	for kind := []byte{0}; ; send('C', "FERNS 42\x00") {
		send('Z', "I")
		if _, err := conn.Read(kind); err != nil || kind[0] != 'Q' {
			return
		}
		log.Printf("SQL %q", read())
	}
}

// serveProxy is a company's proxy, for CONNECT alone.
func serveProxy(conn net.Conn) {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	log.Print("RELAY ", request.Host)
	upstream := must(net.Dial("tcp", request.Host))
	defer upstream.Close()
	must(io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"))
	go func() { _, _ = io.Copy(conn, upstream) }()
	_, _ = io.Copy(upstream, conn)
}
