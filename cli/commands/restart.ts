import start from './start.ts';
import stop from './stop.ts';

export default async function restart(): Promise<void> {
  await stop();
  await start({});
}
