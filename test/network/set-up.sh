# Runs its arguments with a loopback and an /etc/hosts of their own. It must be in new network and mount namespaces.
set -e
[ -z "$(ip -oneline link show up)" ] || { echo 'Run this through `npm run test:network`.' >&2; exit 1; }
ip link set lo up
hosts=$(mktemp)
trap 'rm -f "$hosts"' EXIT
printf '# Made up for tests.\n127.0.0.1 localhost\n::1 localhost\n' > "$hosts"
mount --bind "$hosts" /etc/hosts
"$@"
