// Prints each failure in a JSON report of vitest's, in short.
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';

const MAX_CHARS = 700;

for (const { name, message, assertionResults } of JSON.parse(readFileSync(process.argv[2], 'utf8')).testResults) {
  const file = relative('.', name);
  if (message) console.log(`FAILED ${file}\n${message.slice(0, MAX_CHARS)}`);
  for (const { status, fullName, failureMessages } of assertionResults) {
    if (status === 'failed')
      console.log(`FAILED ${file}: ${fullName}\n${failureMessages.join('\n').slice(0, MAX_CHARS)}`);
  }
}
