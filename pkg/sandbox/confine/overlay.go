package confine

import (
	"errors"
	"os"
	"path"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"

	"github.com/spore/spore/pkg/sandbox"
)

// overlayOptions include volatile. Without it, each unmount would wait for all of the disk's unwritten data.
const overlayOptions = ",userxattr,index=off,volatile"

// layersDir is where the layers are while the root is built.
func layersDir(plan *sandbox.Plan) string { return plan.Dir + "/.mounts/layers" }

// overlay covers a host directory, which has been mounted read-only, with the sandbox's layer. If the kernel or the file system
// refuses that, only the layer is mounted there, and a Shortfall says so.
func overlay(plan *sandbox.Plan, mount sandbox.Mount) (shortfalls []sandbox.Shortfall, err error) {
	layer := func(dir string) string { return path.Join(layersDir(plan), dir, mount.Layer) }
	var lower []string
	for _, dir := range plan.Layers.Lower {
		if _, err := os.Lstat(layer(dir)); err == nil {
			lower = append(lower, layer(dir))
		}
	}
	// As the working directory, the host's path needs no quoting.
	if err := unix.Chdir(mount.Path); err != nil {
		return nil, err
	}
	defer func() { _ = unix.Chdir("/") }()
	options := "lowerdir=" + strings.Join(append(lower, "."), ":") + ",upperdir=" + layer(plan.Layers.Upper) + ",workdir=" + layer(plan.Layers.Work)
	refused := unix.Mount("spore", mount.Path, "overlay", inert, options+overlayOptions)
	if refused == nil {
		return nil, nil
	}
	why := "the kernel refused an overlay there (" + refused.Error() + "), so commands see only what they have downloaded themselves"
	return []sandbox.Shortfall{{Path: mount.Path, Why: why}}, unix.Mount(layer(plan.Layers.Upper), mount.Path, "", unix.MS_BIND, "")
}

// removeLayers unmounts the directory of layers. The overlays keep their own references to the layers.
func removeLayers(plan *sandbox.Plan) error {
	return errors.Join(unix.Unmount(layersDir(plan), unix.MNT_DETACH), os.Remove(layersDir(plan)))
}

// dropOverlayRights drops, in every thread, the capability that was needed to make overlays. Each overlay keeps its own copy of
// it.
func dropOverlayRights() error {
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	sets := &[2]unix.CapUserData{}
	if err := unix.Capget(header, &sets[0]); err != nil {
		return doing("drop privileges", err)
	}
	sets[0].Effective &^= 1 << unix.CAP_DAC_OVERRIDE
	sets[0].Permitted &^= 1 << unix.CAP_DAC_OVERRIDE
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET, uintptr(unsafe.Pointer(header)), uintptr(unsafe.Pointer(sets)), 0); errno != 0 {
		return doing("drop privileges", errno)
	}
	return nil
}
