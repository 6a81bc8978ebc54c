package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spore/spore/pkg/base/names"
	"github.com/spore/spore/pkg/fault"
)

const (
	// Conversations holds a directory for each of a spore's conversations except the main one.
	Conversations = "conversations.d"
	// ChoiceFile holds what has been chosen for one conversation, such as its model.
	ChoiceFile = "thread.json"
	// LeadFile marks a conversation that an earlier release stored beside its spore, and names that spore.
	LeadFile = "lead"
	// Main stands for the conversation that a spore's own name means.
	Main = "main"

	// MainOutbox is the Outbox of the main conversation.
	MainOutbox = Data + "/out"

	separator = "@"
)

// Join names a conversation of a spore. An empty conversation is the main one.
func Join(spore, conversation string) string {
	if conversation == "" || conversation == Main {
		return spore
	}
	return spore + separator + conversation
}

// Split is the reverse of Join.
func Split(name string) (spore, conversation string) {
	spore, conversation, _ = strings.Cut(name, separator)
	return spore, conversation
}

// CheckName accepts only the name of a spore, or of one of its conversations.
func CheckName(name string) error {
	spore, conversation, found := strings.Cut(name, separator)
	if err := names.Check(spore); err != nil || !found {
		return err
	}
	return CheckConversation(conversation)
}

// CheckConversation is the rule for a spore's name, except that a digit may come first, as in a pull request's number.
func CheckConversation(name string) error {
	if name == "" || name[0] == '-' || name[0] == '_' || !isNameRune(rune(name[0])) || names.Check("a"+name[1:]) != nil {
		return fault.New(fault.BadName, "%.80q is not a name for a conversation", name).Hint("use a letter or a digit, then letters, digits, - or _, 64 in all at most")
	}
	return nil
}

func isNameRune(r rune) bool { return names.Check("a"+string(r)) == nil }

// ConversationName turns any text into a name for a conversation. Different texts get different names, and none gets Main.
func ConversationName(key string) string {
	if CheckConversation(key) == nil && key != Main {
		return key
	}
	words := strings.TrimLeft(strings.Join(strings.FieldsFunc(key, func(r rune) bool { return !isNameRune(r) }), "-"), "-_")
	digest := sha256.Sum256([]byte(key))
	return strings.TrimPrefix(fmt.Sprintf("%.40s-%x", words, digest[:8]), "-")
}

// Shared returns the workspace whose files this one works on. For a conversation, that is its spore's workspace.
func (w Workspace) Shared() Workspace {
	if spore, conversation := Split(w.Name); conversation != "" {
		return Workspace{Name: spore, Dir: filepath.Dir(filepath.Dir(w.Dir)), Home: w.Home}
	}
	return w
}

// Lead returns the spore that this conversation belongs to. For a spore, it returns the spore itself. It differs from Shared
// only for a conversation of an earlier release, which has its own files.
func (w Workspace) Lead() Workspace {
	if shared := w.Shared(); shared != w {
		return shared
	}
	name, err := os.ReadFile(w.Path(LeadFile))
	if err != nil {
		return w
	}
	lead, err := Find(w.Home, strings.TrimSpace(string(name)))
	if err != nil {
		return w
	}
	return lead
}

// IsConversation is false for a spore's main conversation, which is the spore's own workspace.
func (w Workspace) IsConversation() bool { return w.Lead().Name != w.Name }

// PerConversation reports whether each conversation has its own copy of an entry. All other entries belong to the spore.
func PerConversation(entry string) bool {
	switch entry {
	case Definition, Calls, Attachments, Quarantine:
		return true
	case SettingFile, PermissionFile, Conversations, Caches:
		return false
	}
	return Hidden(entry) // the memory's index too, since it holds old messages besides the shared notes
}

// conversationAt says where a conversation of this spore is, or would be.
func (w Workspace) conversationAt(name string) Workspace {
	return Workspace{Name: Join(w.Name, name), Dir: w.Path(Conversations, name), Home: w.Home}
}

// Conversation finds a conversation of the same spore, by name.
func (w Workspace) Conversation(name string) (Workspace, error) {
	lead := w.Lead()
	if name == "" || name == Main {
		return lead, nil
	}
	if err := CheckConversation(name); err != nil {
		return Workspace{}, err
	}
	found := lead.conversationAt(name)
	err := lookForRecord(found.Dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	if beside, err := Find(w.Home, name); err == nil && beside != lead && beside.Lead() == lead {
		return beside, nil
	}
	return Workspace{}, fault.New(fault.UnknownSpore, "%s has no conversation named %s", lead.Name, name).
		Hint("spore conversations %[1]s lists them, and spore send %[1]s --conversation %[2]s starts it", lead.Name, name)
}

// Nested lists the conversations that lie in this workspace, by name.
func (w Workspace) Nested() (all []Workspace, _ error) {
	if w.Shared() != w {
		return nil, nil
	}
	entries, err := os.ReadDir(w.Path(Conversations))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if found := w.conversationAt(entry.Name()); entry.IsDir() && CheckConversation(entry.Name()) == nil && lookForRecord(found.Dir) == nil {
			all = append(all, found)
		}
	}
	return all, err
}

// ListConversations returns all of a spore's conversations except the main one.
func ListConversations(lead Workspace) ([]Workspace, error) {
	all, err := lead.Nested()
	beside, listErr := List(lead.Home)
	for _, ws := range beside {
		if ws.Name != lead.Name && ws.Lead().Name == lead.Name {
			all = append(all, ws)
		}
	}
	return all, errors.Join(err, listErr)
}

// Outbox is where a conversation leaves the files that go with its answers, as a path in its spore's directory. The main
// conversation's outbox contains all the others.
func (w Workspace) Outbox() string {
	if _, conversation := Split(w.Name); conversation != "" {
		return filepath.Join(MainOutbox, separator+conversation)
	}
	return MainOutbox
}

// IsOutbox reports whether a path is the Outbox of a conversation other than the main one.
func IsOutbox(path string) bool {
	name, found := strings.CutPrefix(path, MainOutbox+"/"+separator)
	return found && CheckConversation(name) == nil
}

// GuestState is where in its home a conversation's third-party agents keep their own history.
func (w Workspace) GuestState() string { return filepath.Join(".agents", w.Name) }

// ListAll is List, with each spore followed by its conversations. A spore that cannot be read does not affect the others.
func ListAll(home string) (all []Workspace, err error) {
	spores, err := List(home)
	for _, ws := range spores {
		nested, _ := ws.Nested() // whoever opens the spore meets the same error
		all = append(append(all, ws), nested...)
	}
	return all, err
}
