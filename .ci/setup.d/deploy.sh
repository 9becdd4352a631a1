# The tools that check the files in deploy/. None is given anything to start or load.
command -v systemd-analyze || debian systemd
conda deploy docker-compose=5.5.1
cd "$TOOLS/deploy"
ln -sf "$(find "$PWD" -type f -name docker-compose | head -n 1)" "$TOOLS/bin/"

echo '{"private": true}' >package.json
npm install --no-audit --no-fund --loglevel=error dockerfile-utils@0.16.3
ln -sf "$PWD/node_modules/.bin/dockerfile-utils" "$TOOLS/bin/"

# The profile needs AppArmor 4, and the image is Debian 13, which has it. So apt gets a
# private list of that release's packages, and they are unpacked here, not installed.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sort -u | head -n 1)
mkdir -p apt/lists/partial apt/none
: >apt/status
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >apt/sources.list
cat >apt-get <<SCRIPT
#!/bin/sh
exec apt-get -o Dir::State="$PWD/apt" -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt" \\
  -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts="$PWD/apt/none" "\$@"
SCRIPT
chmod +x apt-get
./apt-get update -qq
./apt-get download apparmor libc6 libzstd1 bash-completion
for package in *.deb; do dpkg-deb -x "$package" trixie; done
rm ./*.deb
lib=$(dirname "$PWD"/trixie/usr/lib/*/libc.so.6)
cat >apparmor_parser <<SCRIPT
#!/bin/sh
exec "$(echo "$lib"/ld-linux*)" --library-path "$lib" "$PWD/trixie/usr/sbin/apparmor_parser" "\$@"
SCRIPT
chmod +x apparmor_parser
./apparmor_parser --config-file=/dev/null --version
docker-compose version
