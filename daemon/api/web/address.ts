// The page's address outlives the daemon. It is kept in the home, which the sandbox hides and file tools guard.
import { randomBytes } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import * as z from 'zod';
import { parseJson } from '../../../shared/domain/json.ts';
import { webAddressPath } from '../../../shared/node/home.ts';

export const LOOPBACK = '127.0.0.1';

const address = z.object({ port: z.int().min(1).max(65_535), token: z.string().regex(/^[\w-]{43}$/) });
export type Address = z.infer<typeof address>;

export const drawSecret = (): string => randomBytes(32).toString('base64url');

/** A browser sends a fragment to no server, and puts it in no Referer. */
export const urlOf = ({ port, token }: Address): string => `http://${LOOPBACK}:${port}/#token=${token}`;

/** Null when the page is off. A damaged file counts as that, and no error quotes it. */
export async function loadAddress(home: string): Promise<Address | null> {
  const text = await readFile(webAddressPath(home), 'utf8').catch(() => '');
  return address.safeParse(parseJson(text)).data ?? null;
}

export async function saveAddress(home: string, saved: Address): Promise<void> {
  const draft = `${webAddressPath(home)}.new`;
  await writeFile(draft, JSON.stringify(saved), { mode: 0o600 });
  await rename(draft, webAddressPath(home));
}

export const forgetAddress = (home: string): Promise<void> => rm(webAddressPath(home), { force: true });
