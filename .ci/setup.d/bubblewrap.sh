# Overlays need bubblewrap 0.11, which Debian 12 has in its security archive.
bwrap --help 2>/dev/null | grep -- --overlay-src || debian bubblewrap
bwrap --version
