package record

import "github.com/spore/spore/pkg/protocol/netrule"

// Traffic sums the rows of the connections view that have the same destination and the same outcome.
type Traffic struct {
	netrule.Target
	// Source is set for calls to a source.
	Source  string `json:"source,omitempty"`
	Allowed bool   `json:"allowed"`
	Private bool   `json:"private,omitempty"`
	// Methods are the HTTP methods that were seen. Opaque says that the requests of some connections could not be seen.
	Methods  []string `json:"methods,omitempty"`
	Opaque   bool     `json:"opaque,omitempty"`
	Count    int64    `json:"count"`
	Sent     int64    `json:"sent"`
	Received int64    `json:"received"`
	// Error is the last error. Allow is the rule that would allow a refused connection.
	Error string `json:"error,omitempty"`
	Allow string `json:"allow,omitempty"`
}

// Traffic sums the connections of one turn, or of all turns if turnNo is zero. Refusals come last.
func (tx Tx) Traffic(turnNo int64) []Traffic { return tx.traffic(turnNo, "") }

// OpenTraffic sums the connections that were allowed because every public host was.
func (tx Tx) OpenTraffic() []Traffic { return tx.traffic(0, "*") }

// RuledAddresses lists the URLs that answers have been delivered to under the network rules.
func (tx Tx) RuledAddresses() (addresses []string) {
	for row := range tx.Rows(`SELECT DISTINCT substr(address, length(?1) + 1) FROM deliveries WHERE state = 'delivered' AND address LIKE ?1 || 'http%'`, Ruled) {
		var address string
		row.Scan(&address)
		addresses = append(addresses, address)
	}
	return addresses
}

func (tx Tx) traffic(turnNo int64, rule string) (all []Traffic) {
	for row := range tx.Rows(`SELECT host, port, iif(via = 'source', rule, NULL) AS source, allowed, max(private),
		json_group_array(DISTINCT method ORDER BY method) FILTER (WHERE method IS NOT NULL), max(method IS NULL),
		count(*), sum(sentBytes), sum(receivedBytes),
		json_group_array(error ORDER BY seq) FILTER (WHERE error IS NOT NULL) ->> '$[#-1]', allowWith
		FROM connections WHERE via != 'port' AND ?1 IN (0, turnNo) AND ?2 IN ('', rule) GROUP BY host, port, source, allowed, allowWith
		ORDER BY allowed DESC, host, port`, turnNo, rule) {
		var t Traffic
		row.Scan(&t.Host, &t.Port, col(&t.Source), &t.Allowed, &t.Private, col(&t.Methods), &t.Opaque,
			&t.Count, &t.Sent, &t.Received, col(&t.Error), col(&t.Allow))
		all = append(all, t)
	}
	return all
}
