package spore_test

import (
	"context"
	"fmt"

	"github.com/spore/spore/pkg/event"
	"github.com/spore/spore/pkg/spore"
)

// A request id makes a send safe to repeat after a crash.
func ExampleHost_Send() {
	defer scratch("q3")()
	ctx := context.Background()

	host, err := spore.Open()
	check(err)
	message := spore.Message{Text: "summarize data/", RequestID: "report-q3"}
	sent, err := host.Send("q3", message)
	check(err)
	result, err := host.Follow(ctx, sent, spore.Observer{})
	check(err)
	fmt.Println(result.Turn.StopReason, result.Turn.Output)

	again, err := host.Send("q3", message)
	check(err)
	fmt.Println(again.Repeated, again.InboxNo == sent.InboxNo)
	// Output:
	// answer Sales rose 4%.
	// true true
}

// A reader that keeps the last Seq that it has seen misses nothing, and sees nothing twice.
func ExampleHost_Watch() {
	defer scratch("q3")()
	ctx := context.Background()
	host, err := spore.Open()
	check(err)
	first, err := host.Ask(ctx, "q3", spore.Message{Text: "sales?"}, spore.Observer{})
	check(err)
	seen := first.Turn.LastSeq
	_, err = host.Send("q3", spore.Message{Text: "costs?"})
	check(err)

	for e, err := range host.Watch(ctx, "q3", spore.WatchOptions{After: seen, Follow: true}) {
		check(err)
		if end, ok := event.As[event.TurnEnd](e); ok {
			fmt.Println("turn", end.TurnNo, "ended:", end.StopReason)
			break
		}
	}
	// Output: turn 2 ended: answer
}

// One loop follows every spore, those made later too.
func ExampleHost_WatchAll() {
	defer scratch("north", "south")()
	ctx := context.Background()
	host, err := spore.Open()
	check(err)
	waiting := map[string]bool{"north": true, "south": true}
	for name := range waiting {
		_, err := host.Send(name, spore.Message{Text: "sales?"})
		check(err)
	}

	for e, err := range host.WatchAll(ctx, spore.WatchAllOptions{Follow: true, Events: []string{"turn_end"}}) {
		check(err)
		fmt.Println(e.Spore, "has answered")
		if delete(waiting, e.Spore); len(waiting) == 0 {
			break
		}
	}
	// Unordered output:
	// north has answered
	// south has answered
}

// To deliver answers elsewhere at least once, store your place only after each has gone.
// For a URL or a Telegram chat, Message.ReplyTo does all this.
func Example_deliver() {
	defer scratch("q3")()
	ctx := context.Background()
	host, err := spore.Open()
	check(err)
	post := func(text string) { fmt.Println("posted:", text) }
	place := map[string]int64{} // a real program keeps this on disk

	deliver := func() {
		for e, err := range host.WatchAll(ctx, spore.WatchAllOptions{After: place, Events: []string{"turn_end"}}) {
			check(err)
			if _, ended := event.As[event.TurnEnd](e); ended {
				for turn, err := range host.Log(e.Spore, spore.LogOptions{Turn: e.TurnID}) {
					check(err)
					post(turn.Output)
				}
			}
			place[e.Spore] = e.Seq
		}
	}

	for _, question := range []string{"sales?", "costs?"} {
		_, err := host.Ask(ctx, "q3", spore.Message{Text: question}, spore.Observer{})
		check(err)
		deliver()
	}
	// Output:
	// posted: Sales rose 4%.
	// posted: Costs fell.
}
