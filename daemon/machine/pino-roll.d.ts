declare module 'pino-roll' {
  export default function roll(options: {
    file: string;
    size: string;
    limit: { count: number; removeOtherLogFiles: boolean };
    mkdir: boolean;
    sync: boolean;
    maxLength: number;
  }): Promise<NodeJS.WritableStream>;
}
