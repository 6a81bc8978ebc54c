package sandbox

import "github.com/spore/spore/pkg/protocol/rpc"

// MethodText takes the path of a TextMount and a file that holds its Source. It comes before MethodBuild.
const MethodText = "text"

// longText is the size above which a text is quicker to pass as a file than to encode. Encoding a CA bundle would take 20 ms.
const longText = 8 << 10

// sendLongTexts sends each long text as a file, and removes it from the plan.
func (s *Sandbox) sendLongTexts() error {
	for i := range s.plan.Mounts {
		if mount := &s.plan.Mounts[i]; mount.Kind == TextMount && len(mount.Source) > longText {
			if err := s.sendText(mount.Path, mount.Source); err != nil {
				return err
			}
			mount.Source = ""
		}
	}
	return nil
}

func (s *Sandbox) sendText(path, text string) error {
	file, err := rpc.MemoryFile("text")
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	return s.conn.Notify(MethodText, path, file)
}
