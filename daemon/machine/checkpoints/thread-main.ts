import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { homeOf } from '../../../shared/node/home.ts';
import { type Operations, operationsOn } from './operations.ts';

const operations = operationsOn(homeOf(process.env));

export default async function perform({ name, args }: { name: keyof Operations; args: never[] }): Promise<unknown> {
  try {
    return { result: await (operations[name] as (...args: never[]) => unknown)(...args) };
  } catch (error) {
    // An error would lose its code on the way.
    return { failure: { message: messageOf(error), code: errnoOf(error) } };
  }
}
