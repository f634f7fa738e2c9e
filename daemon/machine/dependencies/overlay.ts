// Mounts overlays in a namespace of their own, so that the machine's list of mounts never has them.
import { mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { trustedProgram } from '../../../shared/node/trusted-programs.ts';
import type { Bubblewrap } from '../sandbox/bubblewrap.ts';
import { Namespaces } from '../sandbox/namespaces.ts';
import { type Deleter, deleteFolders } from '../trash.ts';
import { dependenciesFolderOf, placesOf } from '../dependency-plan.ts';

/** The overlay works with the powers of whoever mounted it, and its own work folder has mode 000. */
const CAPABILITIES = ['CAP_SYS_ADMIN', 'CAP_DAC_OVERRIDE', 'CAP_DAC_READ_SEARCH', 'CAP_FOWNER', 'CAP_CHOWN'];

/**
 * It goes by open folders, since a command could put a link in the place of either. That is also why it does not use
 * bubblewrap's own --overlay, which only the latest versions have. Without `volatile`, unmounting would flush the whole disk.
 */
const MOUNT = `mount=$1 layers=$2; shift 2
enter() { cd -P "$1" && [ "$PWD" = "$1" ] || { echo "$1 is no plain folder" >&2; exit 1; }; }
while [ $# -gt 0 ]; do
  enter "$1"; exec 3<.
  enter "$2"; exec 4<.
  cd "$layers" || exit
  options="lowerdir=/proc/self/fd/3,upperdir=$3,workdir=$4,userxattr,volatile,nosuid,nodev"
  "$mount" --no-mtab --no-canonicalize -t overlay -o "$options" overlay /proc/self/fd/4/. >&2 || exit
  shift 4
done`;

export interface Layer {
  index: number;
  path: string;
  source: string;
}

/** No other mount of these layers may be in use. It needs Linux 5.11, and a file system that can hold an overlay. */
export async function mountLayers(
  deleter: Deleter,
  bubblewrap: Bubblewrap,
  root: string,
  layers: Layer[],
): Promise<Namespaces> {
  const args = [
    trustedProgram('mount', { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' }),
    dependenciesFolderOf(root),
  ];
  const earlier = layers.map(({ index }) => placesOf(root, index).work);
  await deleteFolders(deleter, earlier);
  for (const { index, path, source } of layers) {
    const { upper, work } = placesOf(root, index);
    await mkdir(work);
    args.push(join(source, path), join(root, path), basename(upper), basename(work));
  }
  return Namespaces.create(bubblewrap, { kind: 'mount', capabilities: CAPABILITIES, script: [MOUNT, ...args] });
}
