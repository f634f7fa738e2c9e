/** A script's own variable: by custom, those that the shell and programs obey are in upper case, but for these. */
export const isOwnVariable = (name: string): boolean => /^(_|[a-z]\w*)$/.test(name) && !/^npm_|_proxy$/.test(name);

const HARMLESS_SETTING =
  /^((LC_[A-Z]+|LANG|TZ|COLUMNS|TERM|NO_COLOR|FORCE_COLOR|CI|NODE_ENV|RUST_BACKTRACE)=[\w./:+-]*|(GIT_)?PAGER=(cat)?)$/;

/** Whether `NAME=value` may be given to any program. */
export const isHarmlessSetting = (assignment: string): boolean => HARMLESS_SETTING.test(assignment);
