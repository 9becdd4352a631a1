#!/usr/bin/env bash
# deb.sh PREFIX ARCH VERSION DIR makes a Debian package in DIR of what
# install.sh put in PREFIX.
set -euo pipefail
umask 022
here=$(dirname "$0")
prefix=$1 arch=$2 out=$4

# Spell what git describe says so that dpkg puts it in order:
# v1.2.0-rc1 is 1.2.0~rc1, v1.2.0-3-gabc is 1.2.0+3.gabc, and with no tag it is 0~TIME.abc.
version=$(sed -E 's/^v//; s/-dirty$/+dirty/; s/-([0-9]+)-g/+\1.g/; y/-/~/' <<<"$3")
[[ $version =~ ^[0-9]+\.[0-9] ]] || version=0~${SOURCE_DATE_EPOCH:-$(date +%s)}.$version

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
cp -R "$prefix" "$root/usr"
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
install -D -m 644 "$here/poing.service" "$root/usr/lib/systemd/system/poing.service"
install -D -m 644 "$here/poing.sysusers" "$root/usr/lib/sysusers.d/poing.conf"
install -D -m 644 -t "$root/usr/share/poing" "$here"/poing.{apparmor,schema.json}
install -D -m 644 -t "$root/usr/share/doc/poing" "$here"/../docs/*.md
install -D -m 600 -t "$root/etc/poing" "$here/poing.env"

install -D -m 755 -t "$root/DEBIAN" "$here"/debian/{postinst,prerm,postrm}
echo /etc/poing/poing.env >"$root/DEBIAN/conffiles"
(cd "$root" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
cat - "$here/debian/control" >"$root/DEBIAN/control" <<CONTROL
Package: poing
Version: $version
Architecture: $arch
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
CONTROL
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$out" >/dev/null
