package watch

// modern has nothing to do, since this architecture never had the older calls.
func modern(number int32, a [6]uint64) (int32, [6]uint64) { return number, a }
