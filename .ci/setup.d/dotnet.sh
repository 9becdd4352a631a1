conda dotnet 'dotnet-sdk=8'
rm -f "$TOOLS/bin/dotnet"
cat >"$TOOLS/bin/dotnet" <<SCRIPT
#!/bin/sh
export DOTNET_ROOT="$TOOLS/dotnet/lib/dotnet" DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
exec "\$DOTNET_ROOT/dotnet" "\$@"
SCRIPT
chmod +x "$TOOLS/bin/dotnet"
DOTNET_CLI_TELEMETRY_OPTOUT=1 dotnet --version
