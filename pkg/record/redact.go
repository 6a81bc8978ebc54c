package record

import (
	"fmt"
	"strings"

	"github.com/spore/spore/pkg/protocol/address"
)

// Addresses lists every address that appears in a message, some work or a delivery.
func (tx Tx) Addresses() (all []string) {
	for row := range tx.Rows(`SELECT replyTo FROM message UNION SELECT replyTo FROM work UNION SELECT address FROM delivery
		UNION SELECT each.value FROM work, json_each(work.ping) AS each`) {
		var route string
		row.Scan(col(&route))
		for _, to := range address.ParseRoute(route).All() {
			all = append(all, strings.TrimPrefix(to, Ruled))
		}
	}
	return all
}

// ReplaceText changes a text wherever the record has it. It is for a copy that is to be shared.
func (tx Tx) ReplaceText(old, with string) {
	var updates []string
	for row := range tx.Rows(`SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND c.type = 'TEXT'`) {
		var table, column string
		row.Scan(&table, &column)
		updates = append(updates, fmt.Sprintf("UPDATE %q SET %[2]q = replace(%[2]q, ?1, ?2) WHERE instr(%[2]q, ?1)", table, column))
	}
	for _, update := range updates {
		tx.Exec(update, old, with)
	}
}
