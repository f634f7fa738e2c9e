import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '../../shared/domain/errors.ts';
import { nodeArguments, VERSION } from '../../shared/node/package.ts';
import { dim, type Line, toned } from '../../shared/view/text.ts';
import { describeDaemon, runningDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { printJson, printTable } from '../terminal/output.ts';

const CHECKS_TIMEOUT_MS = 60_000;
const TONES = { ok: 'good', warn: 'warn', fail: 'bad' } as const;

interface Check {
  name: string;
  status: keyof typeof TONES;
  detail: string;
  fix?: string;
}

export default async function doctor({ json }: { json?: boolean }): Promise<number> {
  const checks = (await Promise.all([checkSetUp(), checkDaemon()])).flat();
  if (json) printJson(checks);
  else await printTable(checks.flatMap(rowsOf));
  return checks.some(({ status }) => status === 'fail') ? EXIT.failed : EXIT.ok;
}

/** These checks need the daemon's own code, and so run in a process of their own. */
async function checkSetUp(): Promise<Check[]> {
  try {
    const run = promisify(execFile);
    const { stdout } = await run(process.execPath, nodeArguments('doctor'), { timeout: CHECKS_TIMEOUT_MS });
    return JSON.parse(stdout) as Check[];
  } catch (error) {
    return [{ name: 'checks', status: 'fail', detail: messageOf(error), fix: 'Install agentd again.' }];
  }
}

async function checkDaemon(): Promise<Check> {
  const name = 'daemon';
  try {
    const daemon = await runningDaemon();
    if (!daemon) return { name, status: 'ok', detail: 'not running; it starts when a command needs it' };
    const detail = describeDaemon(daemon);
    if (daemon.needsRestart) {
      const cause = 'its files were upgraded, rebuilt or removed after it started, so it runs no agents';
      return { name, status: 'fail', detail: `${detail}\n${cause}`, fix: 'Run "agentd restart".' };
    }
    if (daemon.version === VERSION) return { name, status: 'ok', detail };
    return { name, status: 'warn', detail, fix: `Run "agentd restart" to replace it with version ${VERSION}.` };
  } catch (error) {
    return { name, status: 'fail', detail: messageOf(error) };
  }
}

function rowsOf({ name, status, detail, fix }: Check): Line[][] {
  const [first = '', ...more] = detail.trimEnd().split('\n');
  const advice = fix ? `Fix: ${fix}`.split('\n').map(dim) : [];
  return [[toned(TONES[status], status), name, first], ...[...more, ...advice].map((line) => ['', '', line])];
}
