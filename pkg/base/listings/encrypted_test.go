package listings

import (
	"crypto/rand"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/spore/spore/pkg/base/beneath"
)

// mountEncryptable mounts a new ext4 file system, which only this goroutine sees.
func mountEncryptable(t *testing.T) string {
	runtime.LockOSThread() // for good, so that the mount namespace ends with the test
	if unix.Unshare(unix.CLONE_NEWNS) != nil {
		t.Skip("only root can mount a file system")
	}
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	const script = `test -e /sys/fs/ext4/features/encryption && mkfs.ext4 -q -I 256 -O encrypt "$1" 8M && mount -o loop "$1" "$2"`
	image, root := t.TempDir()+"/image", t.TempDir()
	if said, err := exec.Command("sh", "-c", script, "sh", image, root).CombinedOutput(); err != nil {
		t.Skipf("cannot mount an ext4 image with encryption: %v %s", err, said)
	}
	t.Cleanup(func() { must(t, unix.Unmount(root, unix.MNT_DETACH)) })
	return root
}

func ioctl(t *testing.T, path string, request uintptr, argument unsafe.Pointer) {
	t.Helper()
	dir, err := os.Open(path)
	must(t, err)
	defer dir.Close()
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, dir.Fd(), request, uintptr(argument)); errno != 0 {
		t.Fatal(errno)
	}
}

// Unlocking a directory changes the names in it, and not its change time.
func TestAnUnlockedDirectoryShowsItsRealNames(t *testing.T) {
	root := mountEncryptable(t)
	private := root + "/private"
	var key struct {
		unix.FscryptAddKeyArg
		raw [64]byte
	}
	key.Key_spec.Type, key.Raw_size = unix.FSCRYPT_KEY_SPEC_TYPE_IDENTIFIER, uint32(len(key.raw))
	_, _ = rand.Read(key.raw[:])
	ioctl(t, root, unix.FS_IOC_ADD_ENCRYPTION_KEY, unsafe.Pointer(&key))
	must(t, os.Mkdir(private, 0o700))
	ioctl(t, private, unix.FS_IOC_SET_ENCRYPTION_POLICY, unsafe.Pointer(&unix.FscryptPolicyV2{
		Version: unix.FSCRYPT_POLICY_V2, Master_key_identifier: [16]byte(key.Key_spec.U[:]),
		Contents_encryption_mode: unix.FSCRYPT_MODE_AES_256_XTS, Filenames_encryption_mode: unix.FSCRYPT_MODE_AES_256_CTS,
	}))
	must(t, os.WriteFile(private+"/.env", nil, 0o600))
	ioctl(t, root, unix.FS_IOC_REMOVE_ENCRYPTION_KEY, unsafe.Pointer(&unix.FscryptRemoveKeyArg{Key_spec: key.Key_spec}))

	locked := &Memory{file: "unsaved", loaded: beneath.Now() + int64(time.Minute)}
	_, err := locked.ListAt(unix.AT_FDCWD, root)
	if must(t, err); locked.added != 1 {
		t.Fatal("a plain directory is not remembered")
	}
	_, err = locked.ListAt(unix.AT_FDCWD, private)
	must(t, err)
	ioctl(t, root, unix.FS_IOC_ADD_ENCRYPTION_KEY, unsafe.Pointer(&key))
	unlocked := &Memory{stored: decode(encode(locked.met))}
	if entries, err := unlocked.ListAt(unix.AT_FDCWD, private); err != nil || entries[0].Name != ".env" {
		t.Errorf("it lists %v (%v)", entries, err)
	}
}
