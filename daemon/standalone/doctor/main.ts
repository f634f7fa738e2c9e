// Checks the set-up with the client's folder and environment, and prints the findings as JSON. It needs no daemon.
import { messageOf } from '../../../shared/domain/errors.ts';
import { homeOf } from '../../../shared/node/home.ts';
import { CHECKS } from './checks.ts';

const setup = { home: homeOf(process.env), cwd: process.cwd(), env: { ...process.env } as Record<string, string> };

const findings = await Promise.all(
  Object.entries(CHECKS).map(async ([name, check]) => ({
    name,
    ...(await check(setup).catch((error) => ({ status: 'fail', detail: messageOf(error) }))),
  })),
);
process.stdout.write(JSON.stringify(findings), () => process.exit(0));
