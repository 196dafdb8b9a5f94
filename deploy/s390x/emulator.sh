#!/usr/bin/env bash
# Usage: emulator.sh FOLDER
# Makes FOLDER/python: Debian 12's s390x Python under qemu-user, with the image's dependencies.
# It runs on Debian 12 with Python 3.11, and installs and registers nothing outside FOLDER.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
rm -rf "$1" && mkdir -p "$1" && cd "$1"

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p)
test -n "$mirror" || { echo "apt knows no Debian 12 mirror; has apt-get update run?" >&2; exit 1; }

# Downloads packages for one architecture through an apt state of its own, and unpacks them.
unpack() {
  local architecture=$1 into=$2 state=$PWD/apt-$1
  shift 2
  mkdir -p "$state"/{lists/partial,archives/partial,none} "$into" && touch "$state/status"
  echo "deb [arch=$architecture signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" > "$state/sources.list"
  local apt=(
    apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none"
    -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)"
  )
  "${apt[@]}" update --error-on=any
  "${apt[@]}" install --yes --download-only --no-install-recommends "$@"
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$into"; done
  rm -r "$state"
}

unpack "$(dpkg --print-architecture)" host qemu-user-static
mv host/usr/bin/qemu-s390x-static . && rm -r host
# shellcheck disable=SC2086
unpack s390x root python3 python3-numpy python3-pandas libpython3-dev libstdc++6 ${MORE_PACKAGES:-}
# Absolute links would lead out into the host's files.
find root -type l -lname '/*' -print0 | while read -rd '' link; do
  ln -sfnr "root$(readlink "$link")" "$link"
done
"$here/../dependencies.sh" packages s390x 3.11
python3 -m compileall -qq root/usr/lib/python3.11 root/usr/lib/python3/dist-packages || true

libraries=$PWD/root/usr/lib/s390x-linux-gnu
cat > python <<SCRIPT
#!/bin/sh
exec "$PWD/qemu-s390x-static" -L "$PWD/root" -U OPENBLAS_CORETYPE -E PYTHONNOUSERSITE=1 \\
  -E PYTHONHOME="$PWD/root/usr" -E PYTHONPATH="\${PYTHONPATH:+\$PYTHONPATH:}$PWD/packages" \\
  -E LD_LIBRARY_PATH="$libraries/blas:$libraries/lapack" "$PWD/root/usr/bin/python3.11" "\$@"
SCRIPT
chmod +x python
./python -c "import sys, confluent_kafka, numpy, orjson; assert sys.byteorder == 'big'"
touch complete
