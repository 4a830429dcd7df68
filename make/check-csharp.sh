#!/usr/bin/env bash
# Usage: check-csharp.sh DOTNET_ROOT [RUNTIME.dll...]
#
# Given Google.Protobuf.dll and Grpc.Core.Api.dll, this compiles the C# stubs. They come only from NuGet, so without
# them it checks what it can: that the stubs parse, and that their declarations have no fault but the missing libraries.
set -euo pipefail
root=$1
shift

references=()
for library in "$root"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll "$@"; do references+=("-reference:$library"); done
compile() {
  DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 "$root/dotnet" "$root"/sdk/*/Roslyn/bincore/csc.dll \
    -nologo -target:library -out:.tools/checked/csharp.dll "${references[@]}" gen/csharp/*.cs
}

if (($#)); then
  compile
  echo "The C# stubs compile."
  exit
fi

# A type, interface or base class of the missing libraries cannot be found.
missing="error CS(0400|0246|0538): .*'(Google|Grpc|ClientBaseConfiguration)['.]"
errors=$(compile || true)
if grep -vE "$missing" <<<"$errors"; then exit 1; fi
echo "The C# stubs parse, and their declarations are sound. Set CSHARP_RUNTIME to compile them in full."
