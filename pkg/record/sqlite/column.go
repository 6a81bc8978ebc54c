package sqlite

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"reflect"
	"time"
)

// TimeLayout is how instants are stored: in UTC, so that text order is time order.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// Column converts one Go value on its way into or out of a database. In both directions
// NULL is the zero value, an instant is text, and a slice, map or struct is JSON.
type Column[T any] struct{ value *T }

// Col wraps a query's argument or a Scan's target.
func Col[T any](value *T) Column[T] { return Column[T]{value} }

// Value implements driver.Valuer.
func (c Column[T]) Value() (driver.Value, error) {
	if reflect.ValueOf(c.value).Elem().IsZero() {
		return nil, nil
	}
	if instant, ok := any(c.value).(*time.Time); ok {
		return instant.UTC().Format(TimeLayout), nil
	}
	if !composite[T]() {
		return driver.DefaultParameterConverter.ConvertValue(*c.value)
	}
	text, err := json.Marshal(c.value)
	return string(text), err
}

// Scan implements sql.Scanner.
func (c Column[T]) Scan(source any) (err error) {
	if text, ok := source.(string); ok && composite[T]() {
		if instant, ok := any(c.value).(*time.Time); ok {
			*instant, err = time.Parse(time.RFC3339, text)
			return err
		}
		return json.Unmarshal([]byte(text), c.value)
	}
	var nullable sql.Null[T]
	err = nullable.Scan(source)
	*c.value = nullable.V
	return err
}

func composite[T any]() bool {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Struct, reflect.Slice, reflect.Map, reflect.Pointer:
		return true
	default:
		return false
	}
}
