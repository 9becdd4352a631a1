package sandbox

// launcher is a bubblewrap, and the way to get overlays with it.
type launcher struct {
	bwrap    string
	overlays overlayMode
}

type overlayMode int

const (
	noOverlays      overlayMode = iota
	bwrapOverlays               // by its own options, from 0.11 on
	mountedOverlays             // by this program, before it becomes bubblewrap: see mounter_linux.go
)

// overlay is a folder of the host whose changes go to upper.
type overlay struct{ dir, upper string }
