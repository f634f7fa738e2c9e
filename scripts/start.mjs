// `npm start` is the demo, and `npm start -- "task"` is `agentd run "task"`, both in the folder where npm was called.
import { createRequire } from 'node:module';
import './ready.mjs';

const { bin } = createRequire(import.meta.url)('../package.json');

process.chdir(process.env.INIT_CWD ?? '.');
process.argv.splice(2, 0, process.argv.length > 2 ? 'run' : 'demo');
await import(`../${bin.agentd}`);
