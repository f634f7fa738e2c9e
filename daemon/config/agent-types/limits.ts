/** Each is far above real use, and bounds what one run can spend on loading. */
export const MAX_FILE_BYTES = 256 * 1024;
export const MAX_TOTAL_BYTES = 32 * 2 ** 20;
export const MAX_YAML_CHARS = 64 * 1024;
export const MAX_FILES = 2000;
export const MAX_FOLDER_ENTRIES = 10_000;
export const MAX_FOLDER_DEPTH = 8;
export const MAX_EXTEND_DEPTH = 16;
export const MAX_LIST_LENGTH = 500;
