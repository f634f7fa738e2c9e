// The daemon's start and end, and the only place where its parts are wired together.
import { chmodSync, mkdirSync } from 'node:fs';
import { messageOf } from '../shared/domain/errors.ts';
import { rememberBuild } from '../shared/node/build.ts';
import { homeOf } from '../shared/node/home.ts';
import { VERSION } from '../shared/node/package.ts';
import { changeMethods } from './api/changes.ts';
import type { Methods } from './api/client.ts';
import { controlMethods } from './api/control.ts';
import { conversationMethods } from './api/conversation.ts';
import { daemonMethods } from './api/daemon.ts';
import { extensionMethods, mcpMethods } from './api/extensions.ts';
import { launchMethods } from './api/launch.ts';
import { mcpCallerMethods } from './api/mcp-callers.ts';
import { permissionMethods } from './api/permissions.ts';
import { queryMethods } from './api/query.ts';
import { removalMethods } from './api/removal.ts';
import { listen } from './api/server.ts';
import { swarmMethods } from './api/swarm.ts';
import { WebSwitch } from './api/web/switch.ts';
import { RemoteHost } from './cluster/remote-host.ts';
import { loadConfig } from './config/load.ts';
import { agentDriver } from './drivers/agent/driver.ts';
import { externalDriver, externalsThatFit } from './drivers/external/driver.ts';
import { shellDriver } from './drivers/shell/driver.ts';
import { swarmDriver } from './drivers/swarm/driver.ts';
import { BUILTIN_TOOLS, builtinTools } from './features/builtin-tools.ts';
import { checkpointPlugin } from './features/checkpoints/plugin.ts';
import { recoverCheckpoints } from './features/checkpoints/recover.ts';
import { rewritesEnded } from './features/checkpoints/rewrite.ts';
import { conflictPlugin } from './features/conflicts/plugin.ts';
import { dependenciesPlugin, keptDependenciesPlugin } from './features/dependencies/plugin.ts';
import { hookPlugin } from './features/hooks/plugin.ts';
import { createMcp } from './features/mcp/mcp.ts';
import { queueDriver } from './features/merge/queue/driver.ts';
import { networkPlugin } from './features/network/plugin.ts';
import { TelemetrySwitch } from './features/telemetry/switch.ts';
import { clientTools } from './features/tools/client-tools.ts';
import { finishStoredWatches, setAsidePlugin } from './features/set-aside/plugin.ts';
import { removeFinishedWorktrees } from './features/worktrees/clean-up.ts';
import { verifyPlugin } from './features/verify/plugin.ts';
import { workflowDriver } from './features/workflows/driver.ts';
import { worktreePlugin } from './features/worktrees/plugin.ts';
import { Gateway } from './gateway/gateway.ts';
import { DailyCost } from './journal/daily-cost.ts';
import { keepReserve, withReserve } from './journal/full-disk.ts';
import { IdIndex } from './journal/id-index.ts';
import { Registry } from './journal/registry.ts';
import { Store } from './machine/checkpoints/store.ts';
import { ProcessHost } from './machine/hosts/process-host.ts';
import { ThreadHost } from './machine/hosts/thread-host.ts';
import { startJanitor } from './machine/janitor.ts';
import { lockHome, sweepAfter, watchHome } from './machine/lock.ts';
import { openLog } from './machine/log.ts';
import { programsEnded } from './machine/program.ts';
import { closeTrash } from './machine/trash.ts';
import { Requests } from './runtime/requests.ts';
import { Slots } from './runtime/slots.ts';
import { INTERRUPTED, recover } from './runtime/supervise.ts';
import type { Services } from './runtime/turn.ts';

const home = homeOf(process.env);
const isForeground = !process.send;

serve().then(
  (isServing) => {
    if (isServing) report({ type: 'ready' });
    else if (isForeground) console.error(`A daemon already runs for ${home}.`);
    else report({ type: 'taken' });
  },
  (error) => {
    const message = `The daemon cannot start in ${home}: ${messageOf(error)}. Check AGENTD_HOME, its owner and its disk.`;
    if (isForeground) console.error(message);
    report({ type: 'failed', message }, () => process.exit(1));
  },
);

/** Tells the client that started this process, if there is one and it still listens. */
function report(message: object, then: () => void = () => {}): void {
  if (process.send) process.send(message, undefined, undefined, then);
  else then();
}

async function serve(): Promise<boolean> {
  rememberBuild();
  mkdirSync(home, { recursive: true, mode: 0o700 });
  chmodSync(home, 0o700);
  const lock = withReserve(home, () => lockHome(home));
  if (!lock) return false;

  const { holder } = lock;
  const janitor = startJanitor(home, holder);
  const processes = new ProcessHost({ AGENTD_HOME: home, [holder.markVariable]: 'worker' });
  const log = await openLog(home, isForeground);
  // One agent's fault, or one client's, must not end the others.
  process.on('uncaughtException', (error) => log.error({ err: error }, 'uncaught exception'));
  process.on('unhandledRejection', (error) => log.error({ err: error }, 'unhandled rejection'));

  const closing = new AbortController();
  const telemetry = new TelemetrySwitch();
  const mcp = createMcp({ home, markVariable: holder.markVariable });
  const remote = new RemoteHost(log);
  const services: Services = {
    home,
    log,
    registry: new Registry(new IdIndex(home), log),
    store: new Store(home),
    gateway: new Gateway(home),
    dailyCost: new DailyCost(home, log),
    hosts: { process: processes, thread: new ThreadHost(), remote },
    slots: new Slots(1),
    externalSlots: new Slots(1),
    requests: new Requests(),
    tools: BUILTIN_TOOLS,
    drivers: {
      agent: agentDriver([builtinTools, mcp.tools, clientTools]),
      external: externalDriver,
      swarm: swarmDriver,
      merge: queueDriver,
      workflow: workflowDriver,
      shell: shellDriver,
    },
    // Hooks run in the worktree, so they enter after it and leave before it. Checkpoints are taken under the conflict check's locks.
    plugins: [
      // First, so that it leaves last, when it is known whether the worktree is kept.
      keptDependenciesPlugin,
      worktreePlugin,
      dependenciesPlugin,
      setAsidePlugin,
      networkPlugin,
      conflictPlugin,
      checkpointPlugin,
      // Before the hooks, so that it checks an answer after them, with whatever they have changed.
      verifyPlugin,
      hookPlugin,
    ],
    turns: new Map(),
    markVariable: holder.markVariable,
    closing: closing.signal,
    async configure(config) {
      this.slots.limit = config.limits.maxAgents;
      this.externalSlots.limit = config.limits.maxExternalAgents ?? externalsThatFit();
      this.dailyCost.limit = config.limits.dailyCost;
      processes.warm = config.limits.warmWorkers;
      return telemetry.apply(this, config.telemetry);
    },
  };

  let stopping: Promise<string[]> | undefined;
  async function shutDown(): Promise<string[]> {
    closing.abort();
    const turns = [...services.turns.values()];
    for (const turn of turns) turn.stop(INTERRUPTED);
    await Promise.allSettled(turns.map((turn) => turn.done));
    await rewritesEnded();
    await Promise.allSettled([
      services.store.close(),
      ...Object.values(services.hosts).map((host) => host.close()),
      closeTrash(services),
      programsEnded(),
      mcp.close(),
      services.registry.syncAll(),
      telemetry.close(),
    ]);
    await janitor.dismiss();
    log.info({ interrupted: turns.length }, 'stopped');
    // After the answers that are on their way.
    setImmediate(() => void server.close().finally(() => process.exit(0)));
    return turns.map((turn) => turn.agent.id);
  }
  const stop = () => (stopping ??= shutDown());

  // A broken file is reported by the run that needs it.
  void loadConfig(home, {}).then(
    (config) => services.configure(config),
    () => {},
  );
  await Promise.all(lock.predecessors.map(sweepAfter));
  lock.forgetPredecessors();
  keepReserve(home);
  await finishStoredWatches(services);
  await recoverCheckpoints(services);
  await recover(services);
  void removeFinishedWorktrees(services);
  const web = new WebSwitch(home, log, () => methods);
  const methods: Methods = {
    ...daemonMethods(services, { stop, web, remote }),
    ...launchMethods(services),
    ...queryMethods(services),
    ...swarmMethods(services),
    ...controlMethods(services),
    ...conversationMethods(services),
    ...permissionMethods(services),
    ...changeMethods(services),
    ...removalMethods(services),
    ...extensionMethods(services),
    ...mcpMethods(mcp),
    ...mcpCallerMethods(services),
  };
  await web.restore();
  const server = await listen(home, log, methods);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => void stop());
  watchHome(home, () => void stop());
  log.info({ version: VERSION, home }, 'started');
  return true;
}
