#!/usr/bin/env bash
# Usage: redis-image.sh IMAGE ARCHIVE
# Makes an image of this machine's redis-server and its libraries, for a cluster that cannot pull one.
set -euo pipefail
image=$1 archive=$2
server=$(command -v redis-server)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install -D "$server" "$work/root/bin/redis-server"
libraries=$(ldd "$server" | grep -o '/[^ ]*')
for library in $libraries; do install -D "$library" "$work/root/$(realpath -sm "$library")"; done
search=$(dirname $libraries | xargs realpath -sm | sort -u | paste -sd:)
tar -C "$work/root" -cf "$work/layer.tar" .

cat >"$work/config.json" <<END
{"architecture": "$(go env GOHOSTARCH)", "os": "linux", "config": {"Env": ["PATH=/bin", "LD_LIBRARY_PATH=$search"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/layer.tar" | cut -d' ' -f1)"]}}
END
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$image\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
tar -C "$work" -cf "$archive" manifest.json config.json layer.tar
