debian cmake gcc make meson ninja-build
