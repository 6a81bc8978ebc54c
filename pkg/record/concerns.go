package record

// hasConcerns reports whether the record may have something that needs a person's attention and that its Summary does not show.
// It is a single query, since a runner makes a summary after each turn.
func (tx Tx) hasConcerns() (found bool) {
	tx.Row(`SELECT EXISTS (SELECT 1 FROM delivery WHERE `+failing+`)
		OR EXISTS (SELECT 1 FROM proposal WHERE status IN ('failed', 'unknown', 'voided'))
		OR EXISTS (SELECT 1 FROM change WHERE state = 'pending')
		OR EXISTS (SELECT 1 FROM arrival INDEXED BY arrival_dropped WHERE key IS NULL AND outcome = ?)
		OR coalesce((SELECT failed > 0 FROM batch ORDER BY batchNo DESC LIMIT 1), 0)`, Refused).Scan(&found)
	return found
}

// FailingDeliveries returns, for each address, the first delivery that is being tried again and the last that was given up.
func (tx Tx) FailingDeliveries() []Delivery {
	return tx.deliveries(selectDelivery + `WHERE deliveryNo IN (
		SELECT iif(nextAt IS NULL, max(deliveryNo), min(deliveryNo)) FROM delivery
		WHERE ` + failing + ` GROUP BY address, nextAt IS NULL) ORDER BY deliveryNo`)
}

// PendingTurns counts the turns whose changes wait to be accepted or rejected.
func (tx Tx) PendingTurns() (turns int64) {
	tx.Row("SELECT count(DISTINCT turnNo) FROM change WHERE state = 'pending'").Scan(&turns)
	return turns
}
